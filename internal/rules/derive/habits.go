// Package derive makes checks from the words of a rule, from a language model's reading of it, and from history.
package derive

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/check"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Habits is what the stored runs show of a repository. It tells which files a rule means by "code" or by "the schema".
type Habits struct {
	// edited and ran count conversations, by file and by the first words of a command that does an everyday job.
	edited, ran map[string]int
	// ways counts, for each job, the calls of each command that did it.
	ways          map[model.Job]map[string]int
	conversations []trail.Conversation
}

// HabitsOf reads conversations.
func HabitsOf(conversations []trail.Conversation) Habits {
	h := Habits{edited: map[string]int{}, ran: map[string]int{}, ways: map[model.Job]map[string]int{}, conversations: conversations}
	for _, c := range conversations {
		for _, file := range filesEditedIn(c) {
			h.edited[file]++
		}

		var commands []string
		for _, deed := range c.Deeds {
			if deed.Job != "" && !deed.Failed {
				commands = append(commands, headOf(deed.Spellings[0]))
				h.countWay(deed.Job, wayOf(deed.Deed))
			}
		}
		for _, command := range model.Set(commands...) {
			h.ran[command]++
		}
	}
	return h
}

func (h Habits) countWay(job model.Job, way string) {
	if h.ways[job] == nil {
		h.ways[job] = map[string]int{}
	}
	if way != "" {
		h.ways[job][way]++
	}
}

func filesEditedIn(c trail.Conversation) (files []string) {
	for _, deed := range c.Deeds {
		if deed.Kind == trail.Edit && !deed.Failed {
			files = append(files, deed.File)
		}
	}
	return model.Set(files...)
}

// commonest returns the keys with the highest counts.
func commonest(counts map[string]int, most int) []string {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return keys[:min(len(keys), most)]
}

// code returns the globs of the source files that a program works on. For one such as make, those are the files of the repository's main languages.
func (h Habits) code(program string) (globs []string) {
	// A language is a main one if it has this share of the edits to source files.
	const mainShare = 0.15

	byExtension, all := map[string]int{}, 0
	for file, n := range h.edited {
		if isSource(file) {
			byExtension[path.Ext(file)] += n
			all += n
		}
	}

	own := languageOf(program)
	for _, l := range languages {
		extensions := strings.Fields(l.extensions)
		used := model.Filter(extensions, func(extension string) bool { return byExtension[extension] > 0 })
		edits := 0
		for _, extension := range used {
			edits += byExtension[extension]
		}

		switch {
		case l == own && edits == 0:
			used = extensions
		case l != own && (own != nil || float64(edits) < mainShare*float64(all)):
			continue
		}
		for _, extension := range used {
			globs = append(globs, "**/*"+extension)
		}
	}
	return globs
}

var (
	word  = lazyregexp.New(`[a-z0-9]+`)
	prose = lazyregexp.New(`\.(?:mdx?|txt|rst)$`)
)

// singular is good enough to match a folder's name with the words for it.
func singular(text string) string {
	words := word.FindAllString(strings.ToLower(text), -1)
	for i := range words {
		if stem, isPlural := strings.CutSuffix(words[i], "ies"); isPlural {
			words[i] = stem + "y"
		}
		words[i] = strings.TrimSuffix(words[i], "s")
	}
	return strings.Join(words, " ")
}

// named returns the folder or file that has a topic, such as "integration test", for its name. Of several, one must have nearly all the edits.
func (h Habits) named(topic string) []string {
	const clearShare = 0.8
	topic = singular(topic)

	edits, all := map[string]int{}, 0
	for file, n := range h.edited {
		parts := strings.Split(strings.TrimSuffix(file, path.Ext(file)), "/")
		switch at := slices.IndexFunc(parts, func(part string) bool { return singular(part) == topic }); {
		case at < 0 || prose.MatchString(file):
			continue
		case at < len(parts)-1:
			file = path.Join(parts[:at+1]...) + "/**"
		}
		edits[file] += n
		all += n
	}

	if best := commonest(edits, 1); len(best) == 1 && float64(edits[best[0]]) >= clearShare*float64(all) {
		return best
	}
	return nil
}

// bearsOut reports whether some conversation kept a check, if any had the occasion. One that nobody ever kept is about the wrong files.
func (h Habits) bearsOut(guess wire.Check) bool {
	c, err := check.Compile(guess, "")
	if err != nil {
		return false
	}

	result := check.Backtest([]*check.Check{c}, h.conversations, nil)
	return result.Occasions == 0 || len(result.BrokenIn) < result.Occasions
}

// located replaces each path that was never edited with the one edited file that ends in it, since people leave out the folders above.
func (h Habits) located(globs []string) []string {
	for i, glob := range globs {
		endsInIt := model.Filter(slices.Collect(maps.Keys(h.edited)), func(file string) bool { return strings.HasSuffix("/"+file, "/"+glob) })
		if len(endsInIt) == 1 {
			globs[i] = endsInIt[0]
		}
	}
	return globs
}

// codeUnder keeps the globs of source files inside a rule's scope.
func codeUnder(scope, globs []string) (narrowed []string) {
	if len(scope) == 0 {
		return globs
	}

	for _, limit := range scope {
		folder, isFolder := strings.CutSuffix(limit, "/**")
		if !isFolder || len(globs) == 0 {
			narrowed = append(narrowed, limit)
			continue
		}
		for _, glob := range globs {
			narrowed = append(narrowed, folder+"/"+glob)
		}
	}
	return narrowed
}
