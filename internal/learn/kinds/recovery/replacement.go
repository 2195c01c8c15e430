package recovery

import (
	"maps"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

// replacement returns the fix if a call that worked may stand in for the failed one.
func (f *follower) replacement(a attempt) *fix {
	if slices.ContainsFunc(f.fixes, func(x *fix) bool { return x.strong }) {
		return nil
	}

	var plausible, strong bool
	switch {
	case f.failed.Tool && a.Tool:
		plausible, strong = f.toolStandsIn(a)
	case f.failed.Tool:
		// A skill or a helper that does not exist is done by hand: its name is the command's.
		strong = f.absent != "" && a.Role == model.Acting && hasWord(a.Head, f.absent)
	case a.Tool:
		// The agent's own tool reads or searches in place of an absent program.
		isNext := a.at == f.at+1
		strong = isNext && f.isProgramAbsent() && a.Role == f.failed.Role && model.Overlap(feature.Files(a.Call), feature.Files(f.failed))
	default:
		plausible, strong = f.commandStandsIn(a)
	}

	if !plausible && !strong {
		return nil
	}

	// A search does not do another tool's job. It finds what that tool needs.
	if a.Tool && !strong && lookUp.MatchString(a.Head) && verbOf(a.Head) != verbOf(f.failed.Head) {
		return f.sighting(a, prepared, a.Head, false)
	}

	x := f.sighting(a, replaced, a.Head, strong)
	if spelling := f.respelling(a); spelling != "" {
		x.what, x.respells = spelling, true
	}
	return x
}

// respelling returns the words that stand in for an absent program or for a script's interpreter, if a call differs from the failed one in nothing else.
func (f *follower) respelling(a attempt) string {
	arguments := f.failed.Words[1:]
	isOtherInterpreter := a.Head == f.failed.Head && len(arguments) > 0 && !f.isFinding()
	if !f.isProgramAbsent() && !isOtherInterpreter || a.Tool || a.Words[0] == f.failed.Words[0] || !endsWith(a.Words, arguments) {
		return ""
	}

	start := a.Words[:len(a.Words)-len(arguments)]
	if start[len(start)-1] != f.absent && (len(arguments) == 0 || slices.ContainsFunc(start, feature.IsFlag)) {
		return ""
	}
	return strings.Join(start, " ")
}

func (f *follower) commandStandsIn(a attempt) (plausible, strong bool) {
	failed := f.failed
	sharesOperand := model.Overlap(weightyOperands(failed), weightyOperands(a.Call))
	sameArguments := len(failed.Words) > 1 && endsWith(a.Words, failed.Words[1:])
	wraps := endsWith(a.Words, failed.Words) && a.Job != model.InstallJob && !strings.Contains(a.Head, " install") && !strings.Contains(a.Head, " add")

	switch {
	case failed.Role != model.Acting:
		// A look or a scratch script has a lesson only where its program is absent.
		return false, f.isProgramAbsent() && a.Role == failed.Role && (sharesOperand || sameArguments)
	case a.Role != model.Acting:
		return f.acted == 0 && a.Role == model.Editing && !f.isFinding(), false
	case wraps, sameArguments && (f.absent != "" || len(failed.Words) > 2 || a.Head == failed.Head):
		return true, !feature.HandlesFiles(a.Call)
	case a.Job != "" && a.Job == failed.Job:
		return true, f.absent != "" || sharesOperand
	case sharesOperand && !feature.HandlesFiles(a.Call):
		return true, f.absent != "" || f.acted == 0 && a.Job != "" && failed.Job != ""
	default:
		return f.acted == 0 && len(a.Words) > 1 && !f.isFinding(), false
	}
}

func verbOf(tool string) string {
	verb, _, _ := strings.Cut(ownName(tool), "_")
	return verb
}

func endsWith(words, end []string) bool {
	return len(words) > len(end) && slices.Equal(words[len(words)-len(end):], end)
}

func weightyOperands(call *model.Call) []string {
	return model.Filter(feature.Operands(call), func(operand string) bool { return len(operand) > 2 && operand != model.Elided })
}

func (f *follower) toolStandsIn(a attempt) (plausible, strong bool) {
	if a.Role != model.Acting || f.failed.Role != model.Acting {
		return false, false
	}

	// The arguments that both calls have, with the same value.
	shared := 0
	for name, value := range f.failed.Arguments {
		if a.Arguments[name] == value {
			shared++
		}
	}
	sameArguments := maps.Equal(a.Arguments, f.failed.Arguments) && f.absent != "" || shared >= 2 && 2*shared > len(f.failed.Arguments)
	alikeName := ownName(a.Head) == ownName(f.failed.Head)

	switch {
	case alikeName, sameArguments && !lookUp.MatchString(a.Head):
		return true, true
	case f.acted == 0 && f.absent == "":
		return f.bearsOnError(a), false
	default:
		return false, false
	}
}
