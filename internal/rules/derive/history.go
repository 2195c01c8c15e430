package derive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	// Two files change together if the one was edited in minTogether conversations, and the other in at least togetherShare of those.
	minTogether, togetherShare = 8, 0.9
	// A file that is edited in more than commonShare of the other conversations too says nothing about the first.
	commonShare = 0.15
	// The user must have asked for a command in minAsked conversations, and in askedShare of those with a commit.
	minAsked, askedShare = 3, 0.05
	// shownRuns is how many runs a proposal cites.
	shownRuns = 20
)

// Proposal is a rule that history suggests.
type Proposal struct {
	Description, Reason string
	Check               wire.Check
	RunIDs              []string
}

// FromHistory returns the proposals, the best supported first.
func FromHistory(conversations []trail.Conversation, habits Habits) []Proposal {
	return slices.Concat(askedBeforeCommits(conversations, habits), changedTogether(conversations, habits))
}

// testOrNotes matches the files that change along with others as a matter of course.
var testOrNotes = lazyregexp.New(`(?i)(?:^|[/_.-])(?:tests?|specs?)(?:[/_.-]|$)|(?:^|/)\.|\.lock$|-lock\.|\.sum$`)

func changedTogether(conversations []trail.Conversation, habits Habits) (proposals []Proposal) {
	type pair struct{ file, other string }

	together, working := map[pair]int{}, 0
	for _, c := range conversations {
		files := filesEditedIn(c)
		working += min(1, len(files))

		files = model.Filter(files, func(file string) bool { return habits.edited[file] >= minTogether && !testOrNotes.MatchString(file) })
		for _, file := range files {
			for _, other := range model.Without(files, file) {
				together[pair{file, other}]++
			}
		}
	}

	var pairs []pair
	for p, n := range together {
		alone := habits.edited[p.other] - n
		if float64(n) >= togetherShare*float64(habits.edited[p.file]) && float64(alone) <= commonShare*float64(working-habits.edited[p.file]) {
			pairs = append(pairs, p)
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(together[b]-together[a], cmp.Compare(a.file, b.file), cmp.Compare(a.other, b.other))
	})

	// One proposal for a file is enough.
	var named []string
	for _, p := range pairs {
		c, isKept := whenKept(conversations, wire.Require{Paths: []string{p.file}, Edit: []string{p.other}})
		if !isKept || slices.Contains(named, p.file) {
			continue
		}

		named = append(named, p.file, p.other)
		proposals = append(proposals, Proposal{
			Description: fmt.Sprintf("When you change %s, change %s too.", mining.Code(p.file), mining.Code(p.other)), Check: c,
			Reason: fmt.Sprintf("history suggests it: of %s that changed the one, %d changed the other", model.Count(habits.edited[p.file], "conversation"), together[p]),
			RunIDs: runsThatEdited(conversations, p.file),
		})
	}
	return proposals
}

// whenKept gives a requirement the earliest deadline by which nearly all conversations have met it. It reports whether there is one.
func whenKept(conversations []trail.Conversation, require wire.Require) (wire.Check, bool) {
	const keptShare = 0.8

	for _, require.Before = range []wire.Deadline{wire.BeforeFinish, wire.BeforeCommit} {
		c, err := check.Compile(wire.Check{Require: &require}, "")
		if err != nil {
			break
		}

		result := check.Backtest([]*check.Check{c}, conversations, nil)
		if result.Occasions >= minTogether/2 && float64(result.Occasions-len(result.BrokenIn)) >= keptShare*float64(result.Occasions) {
			return c.Check, true
		}
	}
	return wire.Check{}, false
}

func runsThatEdited(conversations []trail.Conversation, file string) (ids []string) {
	for _, c := range conversations {
		if at := slices.IndexFunc(c.Deeds, func(deed trail.Placed) bool { return deed.File == file }); at >= 0 && len(ids) < shownRuns {
			ids = append(ids, c.Deeds[at].Run.RunID)
		}
	}
	return ids
}

func askedBeforeCommits(conversations []trail.Conversation, habits Habits) (proposals []Proposal) {
	runsOf, counts := map[string][]string{}, map[string]int{}
	committing := 0
	for _, c := range conversations {
		if slices.ContainsFunc(c.Deeds, func(deed trail.Placed) bool { return check.Reaches(&deed.Deed, wire.BeforeCommit) }) {
			committing++
		}
		for command, runID := range askedIn(c) {
			runsOf[command] = append(runsOf[command], runID)
			counts[command]++
		}
	}

	for _, command := range commonest(counts, len(counts)) {
		words := strings.Fields(command)
		if counts[command] >= minAsked && float64(counts[command]) >= askedShare*float64(committing) {
			proposals = append(proposals, Proposal{
				Description: fmt.Sprintf("Run %s before you commit.", mining.Code(command)),
				Reason:      fmt.Sprintf("history suggests it: in %s you had to ask for this before a commit", model.Count(counts[command], "conversation")),
				Check:       wire.Check{Require: &wire.Require{Paths: habits.code(words[0]), Command: requiredPattern(words), Before: wire.BeforeCommit}},
				RunIDs:      runsOf[command][:min(counts[command], shownRuns)],
			})
		}
	}
	return proposals
}

// askedIn returns the commands that the agent ran on its earlier edits only once it was asked to, and that a commit then followed. Each has the run of that request.
func askedIn(c trail.Conversation) map[string]string {
	checking := []model.Job{model.TestJob, model.LintJob, model.FormatJob, model.TypeCheckJob}
	asked, waiting := map[string]string{}, map[string]string{}

	// undone has, for each job that has not been done since an edit, the run of that edit.
	undone := map[model.Job]*trail.Trail{}
	for _, deed := range c.Deeds {
		switch {
		case deed.Kind == trail.Edit && isSource(deed.File):
			for _, job := range checking {
				undone[job] = cmp.Or(undone[job], deed.Run)
			}

		case deed.Job != "":
			if edited := undone[deed.Job]; edited != nil && edited != deed.Run && slices.Contains(deed.Run.AskedFor, deed.Job) {
				waiting[headOf(deed.Spellings[0])] = deed.Run.RunID
			}
			delete(undone, deed.Job)

		case !deed.Failed && check.Reaches(&deed.Deed, wire.BeforeCommit):
			maps.Copy(asked, waiting)
		}
	}
	return asked
}
