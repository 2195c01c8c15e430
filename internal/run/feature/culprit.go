package feature

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// resultsOf says how each command of a step ended.
func resultsOf(step wire.Step, commands []shell.Command) []model.CallResult {
	results := make([]model.CallResult, len(commands))
	ran := step.Result != wire.StepRefused && step.Result != wire.StepUnknown && step.Result != wire.StepStopped

	if step.Error == "" || step.Result == wire.StepRefused {
		outputWasClean := step.Result == wire.StepWorked
		for i, command := range commands {
			if !ran || command.Masked && (command.Unseen && !isVouchedFor(step, command, commands) || !outputWasClean) {
				results[i] = model.CallUnknown
			}
		}
		return results
	}

	// What came before the culprit worked, unless its failure would not have stopped the script.
	failed := culprit(step.Error, commands)
	for i, command := range commands {
		switch {
		case i == failed:
			results[i] = model.CallFailed
		case i > failed, command.Masked && !commands[failed].Masked:
			results[i] = model.CallUnknown
		}
	}

	return results
}

// isVouchedFor reports whether a filter let through the word that a command passed. It must be the only one of its script that could say so.
func isVouchedFor(step wire.Step, command shell.Command, all []shell.Command) bool {
	acts := func(c shell.Command) bool { return roleOfCommand(c, headOf(c.Words)) == model.Acting }
	output, _ := outputOf(step)
	return acts(command) && len(model.Filter(all, acts)) == 1 && showsPass(output)
}

// culprit picks the command that an error is about: the one that the error names best, else the last that does real work.
func culprit(failure string, commands []shell.Command) int {
	if len(commands) < 2 {
		return 0
	}

	lines, _ := readError(failure)
	telling := strings.ToLower(strings.Join(lines, "\n"))
	if first := firstNamed(commands, failure); first >= 0 {
		return first
	}

	best, bestScore := 0, -1
	for i, command := range commands {
		if score := blame(command, failure, telling); score >= bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

// firstNamed returns the command that an error of one line repeats first, or -1. Such a script was refused before any of it ran.
func firstNamed(commands []shell.Command, failure string) int {
	const shortest = 6

	named, earliest := -1, len(failure)
	for i, command := range commands {
		if at := strings.Index(failure, strings.Join(command.Words, " ")); at >= 0 && at < earliest && len(command.Words) > 1 && len(strings.Join(command.Words, " ")) >= shortest {
			named, earliest = i, at
		}
	}

	if strings.Contains(strings.TrimSpace(failure), "\n") {
		return -1
	}
	return named
}

// blame scores how likely a command is to have caused a failure with the given telling lines.
func blame(command shell.Command, failure, telling string) int {
	const startsPipe, doesWork, isMentioned, speaks, isMissing = 1, 4, 2, 8, 16

	program := path.Base(command.Words[0])
	head := headOf(command.Words)

	score := 0
	if role := roleOfCommand(command, head); role == model.Acting || role == model.Trying || role == model.Editing && program == "git" {
		score += doesWork
	}
	if last := head[strings.LastIndex(head, " ")+1:]; len(last) > 2 && score > 0 && strings.Contains(telling, path.Base(last)) {
		score += isMentioned
	}
	if strings.HasPrefix(telling, program+":") || !command.Piped && quotesOperand(command, failure) {
		score += speaks
	}
	if !command.Piped && toolchain.Of(command.Words[0]).Purpose != toolchain.Look {
		score += startsPipe
	}

	if isMissingFrom(command, failure) {
		score += isMissing
	}
	return score
}

// quotesOperand reports whether the first line of an error repeats one of a command's longer arguments.
func quotesOperand(command shell.Command, failure string) bool {
	const shortest = 6

	first, _, _ := strings.Cut(strings.TrimSpace(exitLine.ReplaceAllString(failure, "")), "\n")
	words := slices.Concat(command.Words[1:], ListItems(command.Words))
	return isWordedAsError(first) && slices.ContainsFunc(words, func(word string) bool { return len(word) >= shortest && HasWord(first, shell.Unquote(word)) })
}

var exitLine = lazyregexp.New(`^Exit code -?\d+`)

// isMissingFrom reports whether an error says that a command's program, or one that it is started through, does not exist.
func isMissingFrom(command shell.Command, failure string) bool {
	return slices.ContainsFunc(slices.Concat(command.Wrappers, command.Words[:1]), func(program string) bool { return IsMissingProgram(program, failure) })
}

// IsMissingProgram reports whether an error is a shell's word that it has no such program.
func IsMissingProgram(program, failure string) bool {
	program = path.Base(program)
	for _, message := range []string{program + ": command not found", program + ": not found", "command not found: " + program, program + "' is not recognized"} {
		before, after, found := strings.Cut(failure, message)
		if found && (before == "" || !isWordByte(before[len(before)-1])) && (after == "" || !isWordByte(after[0])) {
			return true
		}
	}
	return false
}

func isWordByte(b byte) bool {
	return b == '_' || b == '-' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}
