package episode

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file finds what a retry changed in the call that failed.

// mostChangedFlags is how many flags a retry may add, or drop, before it is another call altogether.
const mostChangedFlags = 2

var (
	tooManyOperands = lazyregexp.New(`(?i)unexpected (?:positional )?argument|accepts (?:at most )?\S+ arg|too many arg|extra operand|unrecognized arguments`)
	isRequired      = lazyregexp.New(`(?i)\brequired\b`)
	unmatchedGlob   = lazyregexp.New(`(?i)no matches found|^no match\b`)
)

func (f *follower) changesIn(a Attempt) []*Sighting {
	if f.Failed.Tool {
		return f.changedArguments(a)
	}
	if answer := f.answerToRejection(a); answer != nil {
		return []*Sighting{answer}
	}
	if toolchain.Of(a.Words[0]).Purpose == toolchain.Look {
		return nil
	}

	var changes []*Sighting
	for _, variable := range model.Without(a.Variables, f.Failed.Variables...) {
		name, _, _ := strings.Cut(variable, "=")
		changes = append(changes, f.sighting(a, WithVariable, name, f.linkOfVariable(a, name)))
	}
	if f.Failed.Role == model.Trying {
		return changes
	}

	if folder := f.Steps[a.At].FolderOf(a.Call); folder != f.Folder() && folder != "." && folder != "" {
		changes = append(changes, f.sighting(a, InFolder, folder, answeredIf(slices.Equal(a.Words, f.Failed.Words), Differed)))
	}
	return append(changes, f.changedFlags(a)...)
}

// answerToRejection returns the change that an error about the command line itself asks for, if a retry made it.
func (f *follower) answerToRejection(a Attempt) *Sighting {
	has := func(call *model.Call, mark string) bool { return slices.Contains(feature.Marks(call), mark) }
	line := f.Step().Lines[0]

	switch absent := f.Absent(); {
	case unmatchedGlob.MatchString(line) && has(f.Failed, feature.UnquotedPatternMark) && !has(a.Call, feature.UnquotedPatternMark):
		if strings.ContainsAny(a.String(), "?*[") {
			return f.sighting(a, Quoted, "", Answered)
		}
	case tooManyOperands.MatchString(line) && !feature.IsFlag(absent) && len(feature.Operands(f.Failed)) > 1:
		if !has(a.Call, feature.OperandsInARowMark) && !slices.Equal(a.Words, f.Failed.Words) {
			return f.sighting(a, FewerOperands, "", Answered)
		}
	case f.IsWrapperAbsent():
		if !slices.Contains(a.Wrappers, absent) {
			return f.sighting(a, Unwrapped, absent, Answered)
		}
	case absent != "" && !f.IsProgramAbsent() && !slices.Contains(feature.OwnWords(a.Call), absent):
		return f.sighting(a, WithoutWord, absent, Answered)
	default:
		return f.swappedOperand(a)
	}
	return nil
}

// swappedOperand returns a sighting if a retry has another operand in place of the one that the error's cause names.
func (f *follower) swappedOperand(a Attempt) *Sighting {
	dropped, added := model.Without(f.Failed.Words, a.Words...), model.Without(a.Words, f.Failed.Words...)
	if len(dropped) != 1 || len(added) != 1 || feature.IsFlag(dropped[0]) || feature.IsFlag(added[0]) || f.IsFinding() || f.Step().Unexplained {
		return nil
	}

	if toolchain.Of(a.Words[0]).Purpose == toolchain.Look || !feature.HasWord(f.Step().Lines[0], dropped[0]) {
		return nil
	}
	return f.sighting(a, WithoutWord, dropped[0], Differed)
}

// linkOfVariable ties a variable to an error most closely if the error names it, or names none of the others that were set with it.
func (f *follower) linkOfVariable(a Attempt, name string) Link {
	isNamed := func(variable string) bool {
		other, _, _ := strings.Cut(variable, "=")
		return f.errorNames(other)
	}
	return answeredIf(f.errorNames(name) || keepsOperands(f.Failed, a.Call) && !slices.ContainsFunc(a.Variables, isNamed), Followed)
}

func (f *follower) changedFlags(a Attempt) []*Sighting {
	// A flag that changes what is printed, or which tests run, mends nothing.
	program := toolchain.Of(a.Words[0])
	matters := func(flag string) bool { return !program.QuietFlags[flag] && !program.SelectFlags[flag] && flag != "--" }
	added := model.Filter(model.Set(model.Without(feature.Flags(a.Call), feature.Flags(f.Failed)...)...), matters)
	dropped := model.Filter(model.Set(model.Without(feature.Flags(f.Failed), feature.Flags(a.Call)...)...), matters)

	var changes []*Sighting
	isSameCall := keepsOperands(f.Failed, a.Call) && len(added) <= mostChangedFlags
	for _, flag := range added {
		isNamed := f.errorNames(flag) || isSameCall && feature.SharesWord(flag+" "+f.newValueOf(flag, a), strings.Join(f.Step().Lines, " "))
		if isNamed || isSameCall {
			changes = append(changes, f.sighting(a, WithFlag, flag, answeredIf(isNamed, Differed)))
		}
	}

	// A flag takes its value with it when it goes, so some of the operands may be gone too. With fewer flags, a look asks for something else.
	isSameCall = (keepsOperands(f.Failed, a.Call) || model.Overlap(feature.Operands(f.Failed), feature.Operands(a.Call))) && len(dropped) <= mostChangedFlags
	for _, flag := range dropped {
		if isNamed := feature.HasWord(f.Step().Lines[0], flag); isSameCall && (isNamed || f.Failed.Role != model.Looking) {
			changes = append(changes, f.sighting(a, WithoutWord, flag, answeredIf(isNamed, Differed)))
		}
	}
	return changes
}

// newValueOf returns the word after a retry's flag, unless that is a path or one of the failed call's own operands.
func (f *follower) newValueOf(flag string, a Attempt) string {
	at := slices.Index(a.Words, flag)
	if at < 0 || at+1 == len(a.Words) || strings.Contains(a.Words[at+1], "/") || slices.Contains(feature.Operands(f.Failed), a.Words[at+1]) {
		return ""
	}
	return a.Words[at+1]
}

// keepsOperands reports whether a retry has all operands of the failed call. With others it is another call, and might have worked as it was.
func keepsOperands(failed, retry *model.Call) bool {
	return len(model.Without(feature.Operands(failed), feature.Operands(retry)...)) == 0
}

// changedArguments returns the changes to a tool's call that are not just the task's own values.
func (f *follower) changedArguments(a Attempt) []*Sighting {
	failed := f.Failed
	if failed.Arguments[""] != "" {
		return nil
	}
	for name, value := range failed.Arguments {
		if absent := f.Absent(); (name == absent || value == absent) && a.Arguments[name] == "" {
			return []*Sighting{f.sighting(a, WithoutWord, absent, Answered)}
		}
	}

	changed := model.Filter(model.SortedKeys(a.Arguments), func(name string) bool {
		return a.Arguments[name] != failed.Arguments[name] || a.Forms[name] != failed.Forms[name]
	})

	var changes []*Sighting
	for _, name := range changed {
		if s := f.changeOfArgument(a, name, len(changed) == 1 && len(f.between) == 0); s != nil {
			changes = append(changes, s)
		}
	}
	return changes
}

// changeOfArgument returns a sighting if the error asks for an argument's change, or if nothing else was done.
func (f *follower) changeOfArgument(a Attempt, name string, isOnlyChange bool) *Sighting {
	before, after := f.Failed.Arguments[name], a.Arguments[name]
	isOwnTool := f.Failed.Role != model.Acting
	s := f.sighting(a, WithArgument, name, Answered)

	switch {
	case before == "":
		isAskedFor := f.errorNames(name) && (!isOwnTool || isRequired.MatchString(strings.Join(f.Step().Lines, " ")))
		if isAskedFor || !isOwnTool && (isOnlyChange || f.errorNames(after)) {
			return s
		}
	case s.ChangesForm():
		return s
	case before == f.Absent() && strings.Contains(after, before):
		s.SetsValue = true
		return s
	case isOwnTool, f.Step().MissingFile != "":
	case feature.HasWord(f.Step().Lines[0], after):
		return s
	case isOnlyChange && !strings.ContainsAny(after, " "+model.Elided):
		s.SetsValue, s.Link = true, Differed
		return s
	}
	return nil
}
