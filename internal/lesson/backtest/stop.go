package backtest

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// This file finds the calls that a lesson may stop.

const (
	// Of the latest judgedCalls that a trigger describes, a share of leastFailing must have failed with the lesson's error.
	judgedCalls, leastFailing = 20, 0.9
	// A mark that the error says nothing about must have been on the failed call in unexplainedConversations.
	unexplainedConversations = 5
	maxTriggers              = 8
)

// marked is a call with what is needed to try triggers on it.
type marked struct {
	*use
	// soFar also has the heads of the earlier calls of its script.
	marks, soFar []string
	// hit is set if it failed with the lesson's error.
	hit bool
}

func withMarks(u *use) marked {
	m := marked{use: u, marks: feature.Marks(u.Call)}
	m.soFar = slices.Clip(m.marks)
	for _, earlier := range u.step().Calls[:u.place] {
		m.soFar = append(m.soFar, feature.HeadMark(earlier.Head))
	}
	return m
}

// tried is a trigger with the latest calls that it describes.
type tried struct {
	model.Trigger
	calls []marked
}

// try counts a conversation's failures as one, since an agent that is stuck repeats itself. Each call that worked counts.
func try(trigger model.Trigger, calls []marked) tried {
	t := tried{Trigger: trigger}
	hasFailed := map[string]bool{}
	for _, call := range slices.Backward(calls) {
		if len(t.calls) == judgedCalls {
			break
		}
		if unit := call.conversation.Unit; feature.Fits(trigger, call.marks, call.soFar) && (!call.hit || !hasFailed[unit]) {
			t.calls = append(t.calls, call)
			hasFailed[unit] = hasFailed[unit] || call.hit
		}
	}
	return t
}

func hits(calls []marked) []marked {
	return model.Filter(calls, func(call marked) bool { return call.hit })
}

func conversationsOf(calls []marked) int {
	return len(model.GroupBy(calls, func(call marked) string { return call.conversation.Unit }))
}

func (t tried) isReliable() bool {
	failed := hits(t.calls)
	return conversationsOf(failed) >= leastConversations && float64(len(failed)) >= leastFailing*float64(len(t.calls))
}

// StopsFor returns the calls before which a fix that a person wrote may be told. Without a stored failure, it keeps those that it has.
func (g *Gate) StopsFor(l *model.Lesson) []model.Trigger {
	t := g.gather(l)
	if len(t.Episodes) == 0 {
		return l.When.Triggers
	}

	t.findStops()
	return t.Triggers
}

// findStops fills in the triggers and their figures. None of them may describe the fix itself.
func (t *FixTest) findStops() {
	reliable := model.Filter(t.reliableTriggers(), func(candidate tried) bool {
		return !slices.ContainsFunc(t.Sightings, func(s *episode.Sighting) bool {
			fix := withMarks(&use{s.Call, s.Episode.Conversation, s.At, s.Place})
			return feature.Fits(candidate.Trigger, fix.marks, fix.soFar)
		})
	})

	stopped := map[*model.Call]bool{}
	for _, trigger := range reliable[:min(len(reliable), maxTriggers)] {
		trigger.WorksElsewhere = t.worksElsewhere(trigger.Trigger)
		t.Triggers = append(t.Triggers, trigger.Trigger)
		for _, call := range trigger.calls {
			stopped[call.Call] = call.hit
		}
	}

	t.Record.Calls = len(stopped)
	for _, failed := range stopped {
		if failed {
			t.Record.FailedCalls++
		}
	}
}

// worksElsewhere reports whether a trigger is reliable only in its lesson's folders.
func (t *FixTest) worksElsewhere(trigger model.Trigger) bool {
	if len(t.lesson.When.Folders) == 0 {
		return false
	}

	anywhere := *t.lesson
	anywhere.When.Folders = nil
	return !try(trigger, t.gate.callsOf(&anywhere, trigger.Has[0])).isReliable()
}

// callsOf returns the calls with a mark that either hit a lesson's error or ran. Another error says nothing about this one.
func (g *Gate) callsOf(l *model.Lesson, mark string) []marked {
	var calls []marked
	for _, u := range g.usesOf(l, mark) {
		if hit := u.Result == model.CallFailed && feature.FailsWith(*u.step().Step, l.When.Errors); hit || u.ran() {
			call := withMarks(u)
			call.hit = hit
			calls = append(calls, call)
		}
	}
	return calls
}

// reliableTriggers returns descriptions of the calls that nearly always fail with the lesson's error, the commonest first.
func (t *FixTest) reliableTriggers() []tried {
	var reliable []tried
	for _, m := range t.mistakes() {
		if plain := try(m.Trigger, m.calls); plain.isReliable() {
			reliable = append(reliable, plain)
		} else {
			reliable = append(reliable, t.narrowed(m)...)
		}
	}

	slices.SortStableFunc(reliable, func(a, b tried) int { return len(b.calls) - len(a.calls) })
	return reliable
}

// mistakes returns a trigger for each kind of call that hit the error, with all calls of that kind.
func (t *FixTest) mistakes() []tried {
	var all []tried
	for _, e := range t.Episodes {
		trigger, indexed := t.describe(e)
		if !slices.ContainsFunc(all, func(other tried) bool { return other.String() == trigger.String() }) {
			all = append(all, tried{trigger, t.gate.callsOf(t.lesson, indexed)})
		}
	}
	return all
}

// describe returns a trigger for the calls that are like a failed one as far as its error and its fix say, and the mark that finds them.
func (t *FixTest) describe(e *episode.Episode) (trigger model.Trigger, indexed string) {
	var fix episode.Sighting
	if len(t.Sightings) > 0 {
		fix = *t.Sightings[0]
		trigger.Lacks = fix.Mark()
	} else if len(t.lesson.Actions) > 0 {
		trigger.Lacks = markOfAdvice(t.lesson.Actions[0], e.Failed)
	}

	switch missing := e.Step().MissingFile; {
	case missing != "" && (fix.Shape == episode.Renamed || fix.Shape == ""):
		trigger.Has = []string{feature.FileMark(feature.KnownAs(missing))}
		return trigger, feature.FileMark(path.Base(missing))
	case e.IsWrapperAbsent():
		trigger.Has = []string{feature.ProgramMark(e.Absent())}
	case e.IsProgramAbsent() && !e.Failed.Tool && len(t.lesson.When.Commands) == 0, e.Failed.Role == model.Trying:
		trigger.Has = []string{feature.ProgramMark(e.Failed.Words[0])}
	default:
		trigger.Has = model.Without([]string{feature.HeadMark(e.Failed.Head), markOfMistake(e, &fix)}, "")
	}
	return trigger, trigger.Has[0]
}

// markOfMistake returns the mark of what the error rejects, or of what the fix takes away. It is "" if there is no such thing.
func markOfMistake(e *episode.Episode, fix *episode.Sighting) string {
	word := e.Absent()
	if fix.Shape == episode.WithoutWord {
		word = fix.What
	}

	switch {
	case fix.Shape == episode.FewerOperands:
		return feature.OperandsInARowMark
	case fix.Shape == episode.Quoted:
		return feature.UnquotedPatternMark
	case fix.Respells && fix.Head == e.Failed.Head:
		return feature.ProgramMark(e.Failed.Words[0])
	case fix.Shape == episode.WithArgument && e.Failed.Arguments[fix.What] != "" && fix.ChangesForm():
		return feature.ArgumentMark(fix.What)
	case word == "", feature.HasWord(e.Failed.Head, word):
		return ""
	case e.Failed.Arguments[word] != "":
		return feature.ArgumentMark(word)
	}

	for _, name := range model.SortedKeys(e.Failed.Arguments) {
		if e.Failed.Arguments[name] == word {
			return feature.ValueMark(name, word)
		}
	}
	return feature.WordMark(word)
}

// markOfAdvice picks what an advised command has and the failed one lacks.
func markOfAdvice(action string, failed *model.Call) string {
	calls := feature.CallsOf(action)
	if len(calls) == 0 {
		return ""
	}

	if added := model.Without(feature.Marks(&calls[len(calls)-1]), feature.Marks(failed)...); len(added) > 0 {
		return added[0]
	}
	return ""
}

// narrowed returns the reliable triggers that one more mark makes of an unreliable one.
func (t *FixTest) narrowed(m tried) []tried {
	var reliable []tried
	open := hits(m.calls)
	for _, mark := range model.Without(commonMarks(open), m.Has...) {
		covered := model.Filter(open, func(call marked) bool { return slices.Contains(call.marks, mark) })
		if conversationsOf(covered) < t.conversationsNeededFor(mark) {
			continue
		}

		if narrow := try(model.Trigger{Has: append(slices.Clone(m.Has), mark), Lacks: m.Lacks}, m.calls); narrow.isReliable() {
			reliable = append(reliable, narrow)
			open = model.Filter(open, func(call marked) bool { return !slices.Contains(call.marks, mark) })
		}
	}
	return reliable
}

// conversationsNeededFor says how often a mark must have been on the failed call. Among many marks, some fit a few failures by chance.
func (t *FixTest) conversationsNeededFor(mark string) int {
	errors := strings.Join(t.lesson.When.Errors, " ")
	argument, isArgument := feature.ArgumentOf(mark)
	changesArgument := len(t.Sightings) > 0 && t.Sightings[0].Shape == episode.WithArgument

	switch {
	case isArgument && strings.Contains(mark, "=") && strings.ContainsAny(mark, "0123456789"):
		// Two tasks may well be about the same order or the same date.
		return unexplainedConversations
	case isArgument && changesArgument && argument == t.Sightings[0].What, isArgument && (argument == "" || feature.SharesWord(argument, errors)):
		return leastConversations
	case t.Episodes[0].Failed.Tool:
		// A tool's other arguments are the task's own.
		return math.MaxInt
	case feature.IsVariableMark(mark), feature.HasWord(errors, feature.LiteralOf(mark)):
		return leastConversations
	default:
		return unexplainedConversations
	}
}

// commonMarks returns the marks that several of the failed calls have, the commonest first.
func commonMarks(failed []marked) []string {
	const most = 40

	counts := map[string]int{}
	for _, call := range failed {
		for _, mark := range model.Set(call.marks...) {
			counts[mark]++
		}
	}

	// Of two marks that are as common, the longer says more, and so stops fewer other calls.
	common := model.Filter(model.SortedKeys(counts), func(mark string) bool { return counts[mark] >= leastConversations })
	slices.SortStableFunc(common, func(a, b string) int {
		if counts[a] != counts[b] {
			return counts[b] - counts[a]
		}
		return len(b) - len(a)
	})
	return common[:min(len(common), most)]
}
