package recovery

import (
	"maps"
	"slices"

	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// reach is how many steps after a failure are searched for its end.
	reach = 30
	// window is how many calls that do real work may come between a failure and a fix of another program.
	window = 4
)

// ending says how an episode ended.
type ending int

const (
	leftOpen      ending = iota
	mendedByEdit         // files were changed, and then the call worked: the failure was work
	passedOnRetry        // nothing was changed, and the call worked: the failure was chance
	gotPast              // the call worked after a fix
)

// episode is one failure, and what the agent did about it.
type episode struct {
	*mining.Conversation
	at     int
	failed *model.Call
	// absent is the program, tool, flag or other word of the call that the error says is not there.
	absent string
	// missingFile is the file of the call that the error says is not there.
	missingFile string

	ending ending
	fixes  []*fix
}

func (e *episode) step() mining.Step { return e.Steps[e.at] }

// isFinding reports whether the failure is about the code, and not about the call.
func (e *episode) isFinding() bool { return e.step().Finding && e.absent == "" }

// episodesOf follows each failure of a conversation.
func episodesOf(c *mining.Conversation) []*episode {
	var episodes []*episode
	for at, step := range c.Steps {
		failed := step.Culprit()
		if failed == nil || len(step.Lines) == 0 {
			continue
		}

		// A coding agent's editor and planner have rules of their own, which say nothing about the repository.
		if failed.Role == model.Planning || failed.Role == model.Editing && failed.Words[0] != "git" {
			continue
		}

		e := &episode{Conversation: c, at: at, failed: failed}
		e.absent, e.missingFile = whatIsMissing(failed, step.Lines)
		e.follow()
		episodes = append(episodes, e)
	}

	return episodes
}

// attempt is a call that came after a failure.
type attempt struct {
	*model.Call
	// at and place locate it: its step in the conversation, and its call in that step.
	at, place int
}

// follower walks through the calls after a failure.
type follower struct {
	*episode
	edited bool
	// between holds the calls that did real work, and worked, since the error was last seen.
	between []attempt
	acted   int
}

func (e *episode) follow() {
	f := &follower{episode: e}
	for at := e.at + 1; at < min(len(e.Steps), e.at+1+reach); at++ {
		step := e.Steps[at]
		if step.Refused {
			continue
		}

		for place := range step.Calls {
			if f.take(attempt{&step.Calls[place], at, place}); e.ending != leftOpen {
				return
			}
		}
	}
}

func (f *follower) take(a attempt) {
	switch {
	case f.isEdit(a):
		f.edited = true
	case a.Result == model.CallUnknown:
	case f.failsAlike(a):
		// Whatever came before did not help.
		if a.Head == f.failed.Head {
			f.between = nil
		}
	case f.respelling(a) != "" && f.missingFile == "":
		f.takeOther(a)
	case a.Head == f.failed.Head && f.missingFile == "", sameCall(a.Call, f.failed):
		f.takeRetry(a)
	case f.missingFile != "":
		f.takeOtherFile(a)
	default:
		f.takeOther(a)
	}
}

func (f *follower) isEdit(a attempt) bool {
	switch {
	case a.Result == model.CallFailed:
		return false
	case a.Role == model.Editing:
		// Putting files aside is how some of git's own errors are mended.
		return a.Words[0] != "git" || f.failed.Words[0] != "git"
	case a.Role == model.Trying:
		// Agents that have no editor change files with scripts.
		return a.Head != f.failed.Head && f.absent == ""
	default:
		return a.Job == model.FormatJob && f.failed.Job != model.FormatJob || f.isFinding() && feature.HandlesFiles(a.Call)
	}
}

func (f *follower) failsAlike(a attempt) bool {
	return a.Result == model.CallFailed && model.Overlap(f.Steps[a.at].Lines, f.step().Lines[:1])
}

// works reports whether a call is known to work. A test runner that first reports red tests does, if it passes later.
func (f *follower) works(a attempt) bool {
	if a.Result == model.CallWorked {
		return true
	}
	if !f.Steps[a.at].Finding || f.isFinding() {
		return false
	}

	return slices.ContainsFunc(f.Steps[a.at+1:], func(later mining.Step) bool {
		return slices.ContainsFunc(later.Calls, func(c model.Call) bool {
			return c.Result == model.CallWorked && c.Head == a.Head && slices.Equal(c.Variables, a.Variables)
		})
	})
}

// takeRetry handles another call of the command that failed.
func (f *follower) takeRetry(a attempt) {
	ranTests := a.Result == model.CallFailed && f.Steps[a.at].Finding && !f.isFinding()
	if a.Result != model.CallWorked && !ranTests {
		return
	}

	changes := f.changesIn(a)
	preparations := f.preparationsFor(a)
	switch {
	case f.edited && !slices.ContainsFunc(preparations, (*fix).setsUpShell):
		f.ending = mendedByEdit
	case len(preparations) > 0 || len(changes) > 0 && f.works(a):
		// The call itself got through, so what was tried in its place was at most a preparation.
		if sameCall(a.Call, f.failed) {
			f.fixes = nil
		}
		f.fixes = slices.Concat(f.fixes, changes, preparations)
		f.ending = gotPast
	case sameCall(a.Call, f.failed):
		f.fixes = nil
		f.ending = passedOnRetry
	}
}

func (f *follower) takeOtherFile(a attempt) {
	if a.Result != model.CallWorked {
		return
	}

	if feature.NamesFile(a.Call, f.missingFile) && a.Role == model.Looking && f.edited {
		f.ending = mendedByEdit
		return
	}
	if renamed := f.renaming(a); renamed != nil && !f.edited {
		f.fixes = append(f.fixes, renamed)
		f.ending = gotPast
		return
	}
	f.noteBetween(a)
}

// takeOther handles a call of another command, which may stand in for the failed one or prepare for it.
func (f *follower) takeOther(a attempt) {
	if f.edited && a.Result == model.CallWorked && a.Job != "" && a.Job == f.failed.Job && f.absent == "" {
		f.ending = mendedByEdit
		return
	}

	mayStandIn := f.acted < window && (!f.edited || f.absent != "")
	if mayStandIn && f.works(a) {
		if replacement := f.replacement(a); replacement != nil {
			f.fixes = append(f.fixes, replacement)
		}
	}
	f.noteBetween(a)
}

func (f *follower) noteBetween(a attempt) {
	if a.Role == model.Looking || a.Role == model.Planning {
		return
	}

	if a.Role != model.Setting {
		f.acted++
	}
	if a.Result == model.CallWorked {
		f.between = append(f.between, a)
	}
}

func sameCall(a, b *model.Call) bool {
	return slices.Equal(a.Words, b.Words) && slices.Equal(a.Variables, b.Variables) && a.Dir == b.Dir && maps.Equal(a.Arguments, b.Arguments)
}
