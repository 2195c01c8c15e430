package episode

import (
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const (
	// reach is how many steps after a failure are searched for its end.
	reach = 60
	// window is how many calls that do real work may come between a failure and a call of another program, unless its form shows it to be the fix.
	window = 4
)

// follower walks through the calls after a failure.
type follower struct {
	*Episode
	edited bool
	// between holds the calls that did real work, and worked, since the error was last seen.
	between []Attempt
	// acted counts the calls that did real work since the failure, whether they worked or not.
	acted int
}

func (e *Episode) follow() {
	f := &follower{Episode: e}
	for at := e.At + 1; at < min(len(e.Steps), e.At+1+reach); at++ {
		step := e.Steps[at]
		if step.Refused {
			continue
		}

		for place := range step.Calls {
			if f.take(Attempt{&step.Calls[place], at, place}); e.Ending != LeftOpen {
				return
			}
		}
	}
}

func (f *follower) take(a Attempt) {
	isSameCommand := a.Head == f.Failed.Head

	switch {
	case f.isEdit(a):
		f.edited = true
	case a.Result == model.CallUnknown:
	case f.failsAlike(a):
		// Whatever came before did not help.
		if isSameCommand {
			f.between = nil
		}
	case f.Step().MissingFile != "" && !f.namesSameFile(a):
		f.takeOtherFile(a)
	case isSameCommand && f.respelling(a) == "":
		f.takeRetry(a)
	default:
		f.takeOther(a)
	}
}

func (f *follower) isEdit(a Attempt) bool {
	switch {
	case a.Result == model.CallFailed:
		return false
	case a.Role == model.Editing:
		// Putting files aside is how some of git's own errors are mended.
		return a.Words[0] != "git" || f.Failed.Words[0] != "git"
	case a.Role == model.Trying:
		// Agents that have no editor change files with scripts.
		return a.Head != f.Failed.Head && f.Absent() == "" && f.respelling(a) == ""
	default:
		return a.Job == model.FormatJob && f.Failed.Job != model.FormatJob || f.IsFinding() && feature.HandlesFiles(a.Call)
	}
}

func (f *follower) failsAlike(a Attempt) bool {
	return a.Result == model.CallFailed && model.Overlap(f.Steps[a.At].Lines, f.Step().Lines[:1])
}

// ranTests reports whether a call got far enough to report on the code, which the failed one did not.
func (f *follower) ranTests(a Attempt) bool {
	return a.Result == model.CallFailed && f.Steps[a.At].Finding && !f.IsFinding()
}

// works reports whether a call is known to work. A test runner that first reports red tests does, if it passes later.
func (f *follower) works(a Attempt) bool {
	passes := func(later mining.PlacedStep) bool {
		return slices.ContainsFunc(later.Calls, func(c model.Call) bool {
			return c.Result == model.CallWorked && c.Head == a.Head && slices.Equal(c.Variables, a.Variables)
		})
	}
	return a.Result == model.CallWorked || f.ranTests(a) && slices.ContainsFunc(f.Steps[a.At+1:], passes)
}

// takeRetry handles another call of the command that failed.
func (f *follower) takeRetry(a Attempt) {
	if a.Result != model.CallWorked && !f.ranTests(a) {
		return
	}

	var found []*Sighting
	if f.works(a) {
		found = f.changesIn(a)
	}
	found = append(found, f.preparationsFor(a, len(found) > 0)...)

	if f.edited {
		found = model.Filter(found, f.outlastsEdit)
	}

	// The call itself got through, so what was tried in its place was at most a preparation.
	if sameCall(a.Call, f.Failed) || slices.ContainsFunc(found, func(s *Sighting) bool { return s.Link == Answered }) {
		f.Sightings = model.Filter(f.Sightings, func(s *Sighting) bool { return s.Link == Answered && f.Absent() != "" && !sameCall(a.Call, f.Failed) })
	}
	f.Sightings = append(f.Sightings, found...)

	switch {
	case len(found) > 0:
		f.Ending = GotPast
	case f.edited && (keepsOperands(f.Failed, a.Call) || len(feature.Operands(a.Call)) == 0):
		f.Ending = MendedByEdit
	case sameCall(a.Call, f.Failed):
		f.Ending = PassedOnRetry
	}
}

// outlastsEdit reports whether a sighting may explain the end of an error although files were changed meanwhile.
// Unless the error itself asks for the change, it lowers the sighting's link.
func (f *follower) outlastsEdit(s *Sighting) bool {
	switch {
	case s.Shape == Prepared && len(s.SetUp()) > 0:
		return s.Link == Answered
	case s.Shape == Prepared && !s.isInScriptOfRetry():
		return false
	case s.Shape == WithVariable && f.errorNames(s.What), s.Link == Answered && (f.Absent() != "" || s.Shape == Quoted || s.Tool):
		return true
	default:
		s.Link, s.AfterEdit = min(s.Link, Differed), true
		return s.Link == Differed && !f.IsFinding()
	}
}

// takeOther handles a call of another command, which may stand in for the failed one or prepare for it.
func (f *follower) takeOther(a Attempt) {
	if s := f.replacement(a); s != nil && f.works(a) && (!f.edited || f.Absent() != "" || f.outlastsEdit(s)) {
		f.Sightings = append(f.Sightings, s)
	}

	if f.edited && a.Result == model.CallWorked && a.Job != "" && a.Job == f.Failed.Job && f.Absent() == "" {
		f.Ending = MendedByEdit
	}
	f.noteBetween(a)
}

func (f *follower) noteBetween(a Attempt) {
	isSuggested := a.Tool && suggests(f.Step().Remedy, a.Call, f.Failed)
	if (a.Role == model.Looking || a.Role == model.Planning) && !isSuggested {
		return
	}

	if a.Role != model.Setting {
		f.acted++
	}
	if a.Result == model.CallWorked {
		f.between = append(f.between, a)
	}
}

func (f *follower) sighting(a Attempt, shape Shape, what string, link Link) *Sighting {
	// Tests also go red for want of a service or a setting. Then they say so, and the very same call passes once it has that.
	// Or they need another runner, a flag or a variable, which only the calls without it can show.
	isForWant := shape == WithVariable && f.errorNames(what) || feature.NamesCause(f.Step().Lines[0]) && (shape == WithVariable || shape == Prepared)
	switch {
	case !f.IsFinding() || isForWant:
	case link == Answered && (shape == Replaced || shape == WithVariable), shape == WithFlag:
		link = Differed
	default:
		link = Followed
	}
	return &Sighting{Attempt: a, Episode: f.Episode, Shape: shape, What: what, Link: link}
}

// errorNames reports whether the error, or the remedy that it suggests, has a word.
func (f *follower) errorNames(word string) bool {
	has := func(text string) bool { return feature.HasWord(text, word) }
	return has(f.Step().Remedy) || slices.ContainsFunc(f.Step().Lines, has)
}

// answeredIf returns Answered if a condition holds, and else a looser link.
func answeredIf(condition bool, otherwise Link) Link {
	if condition {
		return Answered
	}
	return otherwise
}
