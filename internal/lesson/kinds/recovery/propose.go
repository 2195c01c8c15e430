package recovery

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
)

// This file turns the sightings of one fix into drafts: for which errors it is, and where it holds.

const (
	maxSignatures = 8
	// Only the likeliest few wordings are tried, which keeps a fix that follows many one-off errors cheap.
	triedWordings = 24
	// A fix that was seen in more folders than this holds in all of them.
	mostFolders = 2
)

// wording is one way of knowing an error again, with the sightings whose errors have it.
type wording struct {
	text      string
	sightings []*episode.Sighting
	// rank is lower for a line that tells more, and for a more exact form of that line.
	rank int
}

// claimsFor returns the claim for a fix that the gate serves, else the best one that it holds, else none.
func (m *Miner) claimsFor(sightings []*episode.Sighting) []*claim {
	var served, held []*claim
	covered := map[*episode.Sighting]bool{}

	wordings := wordingsOf(sightings)
	for _, w := range wordings[:min(len(wordings), triedWordings)] {
		open := model.Filter(w.sightings, func(s *episode.Sighting) bool { return !covered[s] })
		if 2*len(open) <= len(w.sightings) {
			continue
		}

		switch c := m.bestClaim(w); c.Outcome {
		case backtest.Serve:
			served = append(served, c)
			for _, s := range c.Sightings {
				covered[s] = true
			}
		case backtest.Hold:
			// An error that is narrowed to one file's name has few occurrences, whatever its fix is worth.
			if w.text == feature.WithoutFileNames(w.text) {
				held = append(held, c)
			}
		}
	}

	if len(served) == 0 {
		return held[:min(len(held), 1)]
	}
	return []*claim{m.joined(served)}
}

// bestClaim tests a fix for one wording, without the task types in which other ways past the error are commoner.
func (m *Miner) bestClaim(w wording) *claim {
	c := m.test(draftOf(w.sightings, []string{w.text}))
	if len(c.draft.TaskTypes) < 2 {
		return c
	}

	byType := model.GroupBy(w.sightings, func(s *episode.Sighting) string { return s.Episode.TaskType })
	isBeaten := map[string]bool{}
	for taskType, sightings := range byType {
		record := m.test(draftOf(sightings, []string{w.text})).Record
		isBeaten[taskType] = record.OtherWays > record.Worked
	}

	kept := model.Filter(w.sightings, func(s *episode.Sighting) bool { return !isBeaten[s.Episode.TaskType] })
	if len(kept) == 0 || len(kept) == len(w.sightings) {
		return c
	}
	return m.test(draftOf(kept, []string{w.text}))
}

// joined makes one claim of those that have one fix for several errors, if the gate serves that too. The first is the commonest.
func (m *Miner) joined(claims []*claim) *claim {
	best := claims[0]
	for _, next := range claims[1:min(len(claims), maxSignatures)] {
		both := m.test(draftOf(slices.Concat(best.Sightings, next.Sightings), slices.Concat(best.draft.When.Errors, next.draft.When.Errors)))
		if both.Outcome == backtest.Serve {
			best = both
		}
	}
	return best
}

// wordingsOf lists the ways in which the errors before some sightings may be known again, the most widely shared first.
func wordingsOf(sightings []*episode.Sighting) []wording {
	const formsOfLine = 100

	common := commonParts(sightings)
	byText := map[string]*wording{}
	for _, s := range sightings {
		for place, line := range linesOf(s) {
			forms := append(feature.Wordings(line), model.Filter(common, func(part string) bool { return strings.Contains(line, part) })...)
			for form, text := range model.Filter(forms, func(text string) bool { return isTellingFor(s, text) }) {
				if byText[text] == nil {
					byText[text] = &wording{text: text, rank: place*formsOfLine + form}
				}
				byText[text].sightings = append(byText[text].sightings, s)
			}
		}
	}

	var wordings []wording
	seen := map[string]int{}
	for _, text := range model.SortedKeys(byText) {
		w := *byText[text]
		w.sightings = slices.Compact(w.sightings)
		seen[text] = episode.Seen(w.sightings, episode.Followed)
		if seen[text] > 1 || episode.Seen(w.sightings, episode.Answered) > 0 {
			wordings = append(wordings, w)
		}
	}

	slices.SortStableFunc(wordings, func(a, b wording) int {
		return cmp.Or(cmp.Compare(seen[b.text], seen[a.text]), cmp.Compare(a.rank, b.rank))
	})
	return wordings
}

// commonParts returns what the errors of the latest sightings have in common, for errors that repeat a bare word of their call.
func commonParts(sightings []*episode.Sighting) []string {
	const compared = 6

	var lines, parts []string
	for _, s := range sightings[max(0, len(sightings)-compared):] {
		lines = append(lines, linesOf(s)...)
	}

	lines = model.Set(lines...)
	for i, line := range lines {
		for _, other := range lines[:i] {
			parts = append(parts, feature.CommonPart(line, other))
		}
	}
	return model.Without(model.Set(parts...), "")
}

// linesOf returns the lines that may be the cause of a sighting's error. If one names what the fix adds, it is the cause.
func linesOf(s *episode.Sighting) []string {
	step := s.Episode.Step()
	if s.Shape == episode.Renamed {
		return []string{feature.MissingFileLine(step.MissingFile)}
	}

	lines := model.Filter(step.Lines, func(line string) bool { return !feature.IsBanner(line) })
	if naming := model.Filter(lines, func(line string) bool { return s.Shape == episode.WithVariable && feature.HasWord(line, s.What) }); len(naming) > 0 {
		return naming
	}
	return lines
}

// isTellingFor reports whether a wording still has the word or the file that its fix is about.
func isTellingFor(s *episode.Sighting, text string) bool {
	switch absent, missing := s.Episode.Absent(), s.Episode.Step().MissingFile; {
	case missing != "" && s.Shape != episode.WithArgument:
		return feature.HasWord(text, path.Base(missing))
	case absent != "" && s.Shape != episode.FewerOperands && s.Shape != episode.Prepared && feature.HasWord(s.Episode.Step().Lines[0], path.Base(absent)):
		return feature.HasWord(text, path.Base(absent))
	default:
		return text != feature.MissingFileLine(missing)
	}
}

// draftOf writes the advice and the scope that some sightings of one fix suggest.
func draftOf(sightings []*episode.Sighting, signatures []string) *model.Lesson {
	example := sightings[0]
	episodes := episode.Episodes(sightings)

	l := &model.Lesson{Kind: Name, Subject: example.Subject()}
	l.Actions = []string{actionOf(sightings)}
	l.TaskTypes = taskTypesOf(episodes)
	l.When.Errors = signatures

	isForAnyCall := episode.AllRespell(sightings) && (example.Episode.IsProgramAbsent() || example.Role == model.Trying)
	if example.ChangesCall() || example.Shape == episode.Replaced && !isForAnyCall {
		l.When.Commands = model.SortedKeys(model.GroupBy(episodes, func(e *episode.Episode) string { return e.Failed.Head }))
	}
	if dependsOnFolder(example) {
		l.When.Folders = foldersOf(episodes)
	}
	return l
}

// taskTypesOf returns the task types of some episodes. Runs with no type give a lesson for any.
func taskTypesOf(episodes []*episode.Episode) []string {
	taskTypes := model.SortedKeys(model.GroupBy(episodes, func(e *episode.Episode) string { return e.TaskType }))
	if slices.Contains(taskTypes, "") {
		return nil
	}
	return taskTypes
}

// dependsOnFolder reports whether a fix may be wrong in another folder. One about a tool, a program's own
// command line or the machine's set-up is not.
func dependsOnFolder(s *episode.Sighting) bool {
	e := s.Episode
	switch {
	case e.Failed.Tool, s.Respells && !feature.NamesScript(s.Call), toolchain.Of(e.Failed.Words[0]).NoJobs, e.Failed.Role != model.Acting:
		return false
	case s.Shape == episode.Prepared:
		return len(s.SetUp()) == 0
	default:
		return s.Shape == episode.Replaced || s.Shape == episode.InFolder || s.Shape == episode.WithFlag || s.Link == episode.Differed
	}
}

func foldersOf(episodes []*episode.Episode) []string {
	folders := model.Without(model.SortedKeys(model.GroupBy(episodes, (*episode.Episode).Folder)), "")
	if len(folders) > mostFolders {
		return nil
	}
	return folders
}
