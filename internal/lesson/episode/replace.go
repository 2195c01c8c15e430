package episode

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file finds the calls that may have stood in for the one that failed.

// offersStandIn is how a remedy says to make another call in place of the failed one, and not before it.
var offersStandIn = lazyregexp.New(`(?i)\b(?:use|did you mean|instead)\b`)

// replacement returns a sighting if a call that worked may stand in for the failed one.
func (f *follower) replacement(a Attempt) *Sighting {
	isSettled := slices.ContainsFunc(f.Sightings, func(s *Sighting) bool { return s.Link == Answered })
	if isSettled {
		return nil
	}

	if f.dropsLauncher(a) {
		return f.sighting(a, Unwrapped, f.Failed.Words[0], Answered)
	}

	link, standsIn := f.standsIn(a)
	isSoon := f.acted < window && f.Steps[a.At].Run == f.Step().Run
	if !standsIn || !isSoon && (link != Answered || f.IsFinding() || a.Tool) {
		return nil
	}

	// A search does not do another tool's job. It finds what that tool needs.
	if a.Tool && link != Answered && IsLookUp(a.Head) && verbOf(a.Head) != verbOf(f.Failed.Head) {
		return f.sighting(a, Prepared, a.Head, Followed)
	}

	// A command that was given a shell of its own may work only there.
	if setUp, found := f.setUpBefore(a); found {
		return f.sighting(setUp, Prepared, nameOf(setUp.Call), link)
	}

	s := f.sighting(a, Replaced, a.Head, link)
	if spelling := f.respelling(a); spelling != "" {
		s.What, s.Respells = spelling, true
	}
	return s
}

// dropsLauncher reports whether a call is the failed one without its first word, a program that would not start the rest.
func (f *follower) dropsLauncher(a Attempt) bool {
	return !a.Tool && !f.Failed.Tool && len(a.Words) > 1 && slices.Equal(a.Words, f.Failed.Words[1:]) && f.Absent() == a.Words[0]
}

// setUpBefore returns the last command of a call's own script that changed the shell, if the failed script had none like it.
func (f *follower) setUpBefore(a Attempt) (setUp Attempt, found bool) {
	for _, earlier := range f.between {
		if earlier.At == a.At && earlier.Role == model.Setting && !f.wasInFailedScript(earlier) {
			setUp, found = earlier, true
		}
	}
	return setUp, found
}

// standsIn reports whether a call may do what the failed one was to do, and how clearly its form shows that.
func (f *follower) standsIn(a Attempt) (Link, bool) {
	remedy := f.Step().Remedy
	switch {
	case suggests(remedy, a.Call, f.Failed) && offersStandIn.MatchString(remedy) && !strings.Contains(remedy, " before ") && a.Role == model.Acting:
		return Answered, true
	case f.Failed.Tool && a.Tool:
		return f.toolStandsIn(a)
	case f.Failed.Tool:
		// A skill or a helper that does not exist is done by hand: its name is the command's.
		return Answered, f.Absent() != "" && a.Role == model.Acting && feature.HasWord(a.Head, f.Absent())
	case a.Tool:
		// The agent's own tool reads or searches in place of an absent program.
		isNext := a.At == f.At+1
		return Answered, isNext && f.IsProgramAbsent() && a.Role == f.Failed.Role && model.Overlap(feature.Files(a.Call), feature.Files(f.Failed))
	case installs(a.Call) && !installs(f.Failed), feature.HandlesFiles(a.Call):
		return Followed, false
	case f.Failed.Role != model.Acting:
		return Answered, f.lookStandsIn(a)
	default:
		return f.commandStandsIn(a)
	}
}

// installs reports whether a command adds packages. It may name the program that was missing, but does not do its job.
func installs(call *model.Call) bool {
	return call.Job == model.InstallJob || call.Words[0] != "git" && model.Overlap(strings.Fields(call.Head)[1:], []string{"install", "add"})
}

// respelling returns the words that stand in for an absent program or for a script's interpreter, if a call differs from the failed one in nothing else.
func (f *follower) respelling(a Attempt) string {
	if f.Failed.Role == model.Trying && a.Role == model.Trying {
		return f.otherInterpreter(a)
	}

	arguments := f.Failed.Words[1:]
	isOtherInterpreter := a.Head == f.Failed.Head && len(arguments) > 0
	if !f.IsProgramAbsent() && !isOtherInterpreter || a.Tool || a.Words[0] == f.Failed.Words[0] {
		return ""
	}

	// An agent that is told that there is no `python` often writes its next script anew, for `python3`.
	if f.IsProgramAbsent() && strings.TrimRight(a.Words[0], "0123456789.") == strings.TrimRight(f.Absent(), "0123456789.") {
		return a.Words[0]
	}
	if !endsWith(a.Words, arguments) {
		return ""
	}

	start := a.Words[:len(a.Words)-len(arguments)]
	if start[len(start)-1] != f.Absent() && (len(arguments) == 0 || slices.ContainsFunc(start, feature.IsFlag) || !f.doesLikeWork(a)) {
		return ""
	}
	return strings.Join(start, " ")
}

var noSuchModule = lazyregexp.New(`(?i)no module named|cannot find (?:module|package)|cannot load such file`)

// otherInterpreter returns the words that start a scratch script, if the failed one's interpreter is absent or lacks a module.
func (f *follower) otherInterpreter(a Attempt) string {
	interpreter := func(call *model.Call) string {
		end := slices.IndexFunc(call.Words, func(word string) bool { return toolchain.Of(word).Purpose == toolchain.Interpret })
		return strings.Join(call.Words[:end+1], " ")
	}

	if interpreter(a.Call) == interpreter(f.Failed) || !f.IsProgramAbsent() && !noSuchModule.MatchString(f.Step().Lines[0]) {
		return ""
	}
	return interpreter(a.Call)
}

func (f *follower) commandStandsIn(a Attempt) (Link, bool) {
	failed := f.Failed
	isRejected, isNext := f.Absent() != "", f.acted == 0
	sharesOperand := model.Overlap(weightyOperands(failed), weightyOperands(a.Call))
	sameArguments := len(failed.Words) > 1 && endsWith(a.Words, failed.Words[1:])
	sameJob := a.Job != "" && a.Job == failed.Job || installs(a.Call) && installs(failed)

	switch {
	case f.IsProgramAbsent() && f.respelling(a) != "" && a.Role != model.Looking:
		return Answered, true
	case a.Role != model.Acting:
		return Followed, isNext && a.Role == model.Editing && !f.IsFinding()
	case endsWith(a.Words, failed.Words), (sameJob || sharesOperand) && f.bringsWhatErrorNames(a) && !isOtherTool(a.Call, failed):
		return Answered, true
	case !sameJob && !f.doesLikeWork(a):
		return Followed, isNext && len(a.Words) > 1 && !f.IsFinding()
	case sameArguments && (isRejected || len(failed.Words) > 2 || a.Head == failed.Head), sameJob && sharesOperand, (sameJob || sharesOperand) && isRejected:
		return Answered, true
	case isNext && (sameJob || sharesOperand && a.Job != "" || isRejected && a.Words[0] == failed.Words[0]):
		return Differed, true
	default:
		return Followed, sameJob || sharesOperand || isNext && len(a.Words) > 1 && !f.IsFinding()
	}
}

// doesLikeWork reports whether a command could be for the same thing as the failed one. Many commands are given the same
// file in turn, as a linter is and then `git add`.
func (f *follower) doesLikeWork(a Attempt) bool {
	isRelated := a.Words[0] == f.Failed.Words[0] || feature.SharesWord(a.Head, path.Base(f.Failed.Words[0]))
	return isRelated || a.Job == f.Failed.Job && !isOtherTool(a.Call, f.Failed)
}

// isOtherTool reports whether a call is of a program with a purpose of its own, such as git, and the failed one is not.
func isOtherTool(call, failed *model.Call) bool {
	return toolchain.Of(call.Words[0]).NoJobs && !feature.SharesWord(call.Words[0], failed.Words[0]) && call.Words[0] != failed.Words[0]
}

// bringsWhatErrorNames reports whether a call has a word of the error's cause that the failed call lacked.
func (f *follower) bringsWhatErrorNames(a Attempt) bool {
	return feature.SharesWord(strings.Join(model.Without(a.Words, f.Failed.Words...), " "), f.Step().Lines[0])
}

// lookStandsIn reports whether a look or a scratch script did what a failed one was for. Agents look around after any
// failure, so little short of an absent program shows that.
func (f *follower) lookStandsIn(a Attempt) bool {
	failed := f.Failed
	sameArguments := len(failed.Words) > 1 && endsWith(a.Words, failed.Words[1:])

	switch {
	case a.Role != failed.Role:
		return f.IsProgramAbsent() && f.respelling(a) != "" && a.Role == model.Acting
	case f.respelling(a) != "":
		return true
	case f.IsProgramAbsent():
		return sameArguments || model.Overlap(weightyOperands(failed), weightyOperands(a.Call))
	default:
		return a.Words[0] == failed.Words[0] && sharesLongNumber(failed, a.Call) && f.bringsWhatErrorNames(a)
	}
}

// sharesLongNumber reports whether a call has the id that a failed one asked about, such as that of a job.
func sharesLongNumber(failed, other *model.Call) bool {
	return model.Overlap(longNumber.FindAllString(failed.String(), -1), longNumber.FindAllString(other.String(), -1))
}

var longNumber = lazyregexp.New(`\b\d{6,}\b`)

func (f *follower) toolStandsIn(a Attempt) (Link, bool) {
	if a.Role != model.Acting || f.Failed.Role != model.Acting {
		return Followed, false
	}

	// These are the arguments that both calls have, with the same value.
	shared := 0
	for name, value := range f.Failed.Arguments {
		if a.Arguments[name] == value {
			shared++
		}
	}

	sameArguments := maps.Equal(a.Arguments, f.Failed.Arguments) && f.Absent() != "" || shared >= 2 && 2*shared > len(f.Failed.Arguments)
	alikeName := feature.OwnName(a.Head) == feature.OwnName(f.Failed.Head)
	isNext := f.acted == 0 && f.Absent() == "" && f.bearsOnError(a)
	looksOtherwise := isNext && verbOf(a.Head) == verbOf(f.Failed.Head)
	isClear := alikeName || looksOtherwise || sameArguments && !IsLookUp(a.Head)
	return answeredIf(isClear, Followed), isClear || isNext
}

func verbOf(tool string) string {
	verb, _, _ := strings.Cut(feature.OwnName(tool), "_")
	return verb
}

func endsWith(words, end []string) bool {
	return len(words) > len(end) && slices.Equal(words[len(words)-len(end):], end)
}

func weightyOperands(call *model.Call) []string {
	return model.Filter(feature.Operands(call), func(operand string) bool { return len(operand) > 2 && operand != model.Elided })
}
