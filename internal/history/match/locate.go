package match

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/trail"
)

const (
	// maxExcerpt is in bytes.
	maxExcerpt = 200
)

// Text returns the place in a run that has most of some words, and has them in their order if any does.
func Text(record *model.Record, words []string) wire.RunMatch {
	phrase := " " + strings.Join(words, " ") + " "
	scoreOf := func(text string) int {
		own := Words(text)
		score := 2 * (len(words) - len(model.Without(words, own...)))
		if strings.Contains(" "+strings.Join(own, " ")+" ", phrase) {
			score += len(words)
		}
		return score
	}

	var best wire.RunMatch
	bestScore := -1
	for _, place := range placesOf(record) {
		// Of equals, an error says the most, since it comes with its fix.
		score := scoreOf(place.Text)
		if score > bestScore || score == bestScore && score > 0 && place.In == "error" && best.In != "error" {
			best, bestScore = place, score
		}
	}

	if lines := strings.Split(best.Text, "\n"); len(best.Text) > maxExcerpt || best.In == "error" {
		best.Text = slices.MaxFunc(lines, func(a, b string) int { return scoreOf(a) - scoreOf(b) })
	}
	best.Text = around(model.OneLine(best.Text), words)
	if best.In == "error" && best.Step > 0 {
		best.Fix = fixOf(feature.Derive(record), best.Step-1)
	}
	return best
}

// around cuts a long line so that the longest of some words is in it.
func around(line string, words []string) string {
	if len(words) > 0 && len(line) > maxExcerpt {
		longest := slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })
		if at := min(strings.Index(strings.ToLower(line), longest), len(line)); at > maxExcerpt/2 {
			line = model.Elided + strings.ToValidUTF8(line[at-maxExcerpt/3:], "")
		}
	}
	return model.Shorten(line, maxExcerpt)
}

// File returns the first step that edited a file or, failing that, read it. It reports whether there is one.
func File(record *model.Record, file string) (found wire.RunMatch, isFound bool) {
	t := trail.Of(record)
	is := func(other string) bool { return other == file || strings.HasSuffix(other, "/"+file) }

	for _, deed := range t.Deeds {
		if name, _ := t.Name(deed.File); deed.Kind == trail.Edit && !deed.Failed && is(deed.File) {
			return wire.RunMatch{In: "edit", Step: deed.Step, Text: name}, true
		}
	}
	for i, step := range record.Steps {
		read := trail.FilesRead(step, feature.ScriptCommands(step), t.Dir)
		if at := slices.IndexFunc(read, is); at >= 0 {
			name, _ := t.Name(read[at])
			return wire.RunMatch{In: "read", Step: i + 1, Text: name}, true
		}
	}
	return found, false
}
