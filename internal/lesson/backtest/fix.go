package backtest

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// leastConversations is in how many separate conversations a fix must have worked.
const leastConversations = 2

// FixTest is the verdict on a lesson about an error, together with what it rests on.
type FixTest struct {
	Verdict
	// Episodes are the failures after which the lesson would have been told.
	Episodes []*episode.Episode
	// Sightings are the times that its fix got past one of them.
	Sightings []*episode.Sighting

	gate   *Gate
	lesson *model.Lesson
}

// TestFix judges a lesson that is told after an error. One without an action is a warning that something does not exist.
func (g *Gate) TestFix(l *model.Lesson) *FixTest {
	t := g.gather(l)

	switch {
	case slices.ContainsFunc(l.When.Errors, feature.IsBanner):
		t.decide(Reject, "its error is a line that is printed whatever went wrong")
	case len(t.Episodes) == 0:
		t.decide(Reject, "no stored run has its error")
	case len(l.Actions) == 0:
		t.judgeWarning()
	default:
		t.judgeFix()
	}

	if t.Passes() && t.hasCeased() {
		t.decide(Over, "the error has stopped: the calls that used to fail now work")
	}
	return t
}

// gather finds a lesson's failures, and counts how each conversation got past them.
func (g *Gate) gather(l *model.Lesson) *FixTest {
	t := &FixTest{gate: g, lesson: l, Episodes: g.EpisodesOf(l)}
	for _, e := range t.Episodes {
		if at := slices.IndexFunc(e.Sightings, func(s *episode.Sighting) bool { return s.IsFixOf(l) }); at >= 0 {
			t.Sightings = append(t.Sightings, e.Sightings[at])
		}
	}

	otherWays := t.withoutFix(func(e *episode.Episode) bool {
		isAlike := len(t.Sightings) > 0 && slices.ContainsFunc(e.Sightings, t.Sightings[0].IsSpellingOf)
		return !isAlike && (e.Ending != episode.LeftOpen || episode.Seen(e.Sightings, episode.Answered) > 0)
	})
	t.Record = &wire.TrackRecord{Occasions: episode.Conversations(t.Episodes), Worked: episode.Seen(t.Sightings, episode.Followed), OtherWays: otherWays}
	return t
}

// withoutFix counts the conversations that have a certain episode, and in which the fix was never seen.
func (t *FixTest) withoutFix(is func(*episode.Episode) bool) int {
	fixed := model.GroupBy(t.Sightings, func(s *episode.Sighting) string { return s.Episode.Unit })
	return episode.Conversations(model.Filter(t.Episodes, func(e *episode.Episode) bool { return fixed[e.Unit] == nil && is(e) }))
}

func (t *FixTest) counted(n int) string { return model.Count(n, t.Episodes[0].Noun()) }

func (t *FixTest) judgeFix() {
	worked := t.Record.Worked
	workOrChance := t.withoutFix(func(e *episode.Episode) bool {
		return e.Ending == episode.MendedByEdit || e.Ending == episode.PassedOnRetry
	})

	switch {
	case worked == 0:
		t.decide(Reject, "no stored run got past the error in this way")
	case !slices.ContainsFunc(t.Sightings, t.isSpelledBy):
		t.decide(Reject, "%s is not a command that was seen to work", mining.Code(t.lesson.Actions[0]))
	case workOrChance >= worked:
		t.decide(Reject, "an edit or a plain retry got past the error as often")
	case t.failedDespiteFix() >= worked:
		t.decide(Reject, "the error came as often with the fix in place")
	case t.Record.OtherWays > 2*worked:
		t.decide(Reject, "most got past the error in other ways")
	default:
		t.findStops()
		t.judgeSupport()
	}
}

// judgeSupport decides on a fix that history does not contradict.
func (t *FixTest) judgeSupport() {
	isTied := t.isTiedToError()
	isWordedAsError := slices.ContainsFunc(t.Sightings, func(s *episode.Sighting) bool { return !s.Episode.Step().Unexplained })

	// Only the calls that failed without it can vouch for a change that came with an edit, after red tests, or in a step of its own.
	plainChanges := model.Filter(t.Sightings, func(s *episode.Sighting) bool {
		return !s.AfterEdit && !s.Episode.IsFinding() && s.Shape != episode.Prepared && s.Shape != episode.Renamed && !s.SetsValue
	})
	mayBeTied := episode.Seen(t.Sightings, episode.Answered) > 0 || episode.Seen(plainChanges, episode.Differed) >= leastConversations

	switch {
	case !isWordedAsError && len(t.Triggers) == 0:
		t.decide(Reject, "its error is a scrap of output that names no cause")
	case t.Record.Occasions < leastConversations:
		t.decide(Reject, "the error has not come back")
	case !isTied && !mayBeTied:
		t.decide(Reject, "nothing shows that what came next was the fix")
	case t.Record.Worked < leastConversations:
		t.decide(Hold, "the fix was seen in only %s", t.counted(t.Record.Worked))
	case t.Record.Worked <= t.Record.OtherWays:
		t.decide(Hold, "%s got past the error in other ways", t.counted(t.Record.OtherWays))
	case !isTied:
		t.decide(Hold, "the error does not point to this change, and the call often works without it")
	case slices.ContainsFunc(feature.CallsOf(t.lesson.Actions[0]), func(call model.Call) bool { return feature.ActsOutside(&call) }) && !t.Sightings[0].Tool:
		t.decide(Hold, "its command acts outside this machine")
	}
}

// isSpelledBy reports whether the lesson's action is the call of a sighting, but for its placeholders.
func (t *FixTest) isSpelledBy(s *episode.Sighting) bool {
	action := t.lesson.Actions[0]
	switch {
	case s.Shape == episode.Renamed:
		return action == s.What
	case s.Respells && feature.WithoutPlaceholders(action) == s.What:
		return true
	default:
		return feature.IsSpelled(s.Call, action)
	}
}

// failedDespiteFix counts the conversations in which a call had the fix already, or came right after it, and failed all the same.
func (t *FixTest) failedDespiteFix() int {
	example := t.Sightings[0]
	mark := example.Mark()
	if mark == "" {
		return 0
	}

	return episode.Conversations(model.Filter(t.Episodes, func(e *episode.Episode) bool {
		place := slices.IndexFunc(e.Step().Calls, func(call model.Call) bool { return call.Result == model.CallFailed })
		cameAfter := example.Shape == episode.Prepared && len(example.SetUp()) == 0 && e.At > 0 &&
			slices.ContainsFunc(e.Steps[e.At-1].Calls, func(call model.Call) bool { return call.Head == example.Head && call.Result == model.CallWorked })
		return cameAfter || slices.Contains(withMarks(&use{e.Failed, e.Conversation, e.At, place}).soFar, mark)
	}))
}

// isTiedToError reports whether the sightings together show that the fix mends the error, and did not just come after it.
func (t *FixTest) isTiedToError() bool {
	example := t.Sightings[0]
	worked := t.Record.Worked

	// An argument that few agents added was one that their tasks happened to have.
	isAskedFor := example.IsSuggested() || example.ChangesForm() || feature.SharesWord(example.What, strings.Join(t.lesson.When.Errors, " "))
	if example.Shape == episode.WithArgument && !isAskedFor && 3*worked <= t.Record.Occasions {
		return false
	}

	if episode.Seen(t.Sightings, episode.Answered) > 0 || episode.Seen(t.Sightings, episode.Differed) > 0 && len(t.Triggers) > 0 {
		return true
	}

	// A step that is done first leaves no trace in the call, so that the call works as often as it fails.
	if example.Shape == episode.Prepared && episode.Seen(t.Sightings, episode.Differed) >= leastConversations && t.isPeculiar() {
		return true
	}

	// A run that ended with the error says nothing about what comes next.
	worked = episode.Seen(model.Filter(t.Sightings, func(s *episode.Sighting) bool { return !s.AfterEdit }), episode.Followed)
	wentOn := episode.Conversations(model.Filter(t.Episodes, func(e *episode.Episode) bool { return e.At < len(e.Steps)-1 }))
	return worked >= t.gate.MinSupport && 2*worked >= wentOn && t.isPeculiar()
}

// isPeculiar reports whether a fix is run mostly where its error has occurred, unlike a routine that follows anything.
func (t *FixTest) isPeculiar() bool {
	example := t.Sightings[0]
	failed := example.Episode.Failed

	isOtherCall := example.Shape == episode.Replaced || example.Shape == episode.Prepared
	looksUp := example.Tool && failed.Tool && episode.IsLookUp(example.Head)
	if !isOtherCall || looksUp || example.Job != "" && example.Job == failed.Job {
		return !example.Episode.IsFinding()
	}

	hit := model.GroupBy(t.Episodes, func(e *episode.Episode) string { return e.Unit })
	elsewhere := func(head string) map[string]bool {
		return unitsOf(model.Filter(t.gate.usesOf(t.lesson, feature.HeadMark(head)), func(u *use) bool {
			return hit[u.conversation.Unit] == nil && !wasAdvised(u.Call, u.step().Run)
		}))
	}

	// A routine is run where the failed command worked, too.
	unaffected, used := elsewhere(failed.Head), elsewhere(example.Head)
	routine := model.Filter(model.SortedKeys(used), func(unit string) bool { return unaffected[unit] })
	return len(used) <= t.Record.Worked/2 && 2*len(routine) <= len(unaffected)
}

// judgeWarning passes a warning only if its program, tool or script does not exist. It stops no call, since it has no fix.
func (t *FixTest) judgeWarning() {
	namesNothing := func(e *episode.Episode) bool { return e.Absent() == "" }
	reliable := t.reliableTriggers()

	switch {
	case slices.ContainsFunc(t.Episodes, namesNothing):
		t.decide(Reject, "it has no fix, and its error does not say that something is absent")
	case t.Record.Occasions < t.gate.MinSupport:
		t.decide(Reject, "only %s hit the error", t.counted(t.Record.Occasions))
	case 2*t.Record.OtherWays >= t.Record.Occasions:
		t.decide(Reject, "most got past the error")
	case len(reliable) == 0 && !t.hasCeased():
		t.decide(Reject, "such calls often work")
	}
}
