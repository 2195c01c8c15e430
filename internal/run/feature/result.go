package feature

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	maxExcerptLines = 12
	maxExcerptLine  = 400
)

// These match whole lines of output from their start, so that source code and search results that quote an error do not.
var (
	// A verdict is a program's own word that it failed.
	verdictLine = lazyregexp.New(`^(?:--- FAIL|FAIL(?:ED|URE)?\b|BUILD FAIL|not ok\b|Traceback \(|panic: |fatal: |exit status [1-9]|Exit [Cc]ode:? [1-9]|` +
		`npm (?:ERR!|error) |ERR_[A-Z_]+\b|ELIFECYCLE\b|g?make(?:\[\d+\])?: \*\*\*|test result: FAILED|ERROR task failed|` +
		`(?:=+ |Tests?:? +|Test Files +|Found |✖ )?(?:\d+ \w+, )*[1-9]\d* (?:failed|failing|failures?|errors?|problems?|issues?:)(?:\W|$))`)
	// A complaint is an error message, which a program that then goes on to succeed may print too.
	complaintLine = lazyregexp.New(`^(?:(?:\w+ )?(?:error|Error|ERROR|FATAL|Fatal)(?: TS\d+| ?\[\w+\])?[:!] |(?:E +)?[\w.]*(?:Error|Exception): |[Uu]nknown (?:\w+ )?(?:flag|option|command|field|argument)|` +
		`[\w./ ()~-]+:.*(?i:command not found|: not found$|no such file or directory|permission denied|operation not permitted|no module named|no matches found|` +
		`(?:illegal|invalid|unrecognized) option))`)
	// A diagnostic has a file and a line, as a search result does.
	diagnosticLine = lazyregexp.New(`^[\w./@-]+\.\w+(?::\d+:\d+:|:\d+: (?:fatal )?error|\(\d+,\d+\): error) ?`)
	passLine       = lazyregexp.New(`^(?:ok\s|PASS$|OK\b|BUILD SUCCESS|test result: ok|(?:=+ |Tests?:? +)?\d+ (?:passed|passing)\b|# fail 0|0 fail$|` +
		`(?:\d+ \w+, )+0 failures(?:, 0 errors)?\b|All checks passed|\w*(?i:exit)\w*[=:] ?0$)`)

	// toolComplaint is how a tool that has no exit code answers when it fails.
	toolComplaint = lazyregexp.New(`^(?:(?i:error|exception|failed|failure)\b ?[:(\[-]|\w*(?:Error|Exception): |Traceback \(|` +
		`\{.*"(?:error" ?: ?(?:"[^"]|\{"|true)|is_?[eE]rror" ?: ?true|(?:ok|success)" ?: ?false|status" ?: ?"(?:error|failed)"))`)

	// hints are in every line that the patterns above can match, and are far cheaper to look for.
	hints = []string{
		"rror", "RROR", "ERR", "FAIL", "fail", "xception", "atal", "FATAL", "panic", "Traceback", "ELIFE", "***", "problem", "issue",
		"not ", "o such", "denied", "o module", " option", "no matches", "nknown", "ok", "OK", "PASS", "pass", "SUCCESS", "XIT", "xit",
	}
)

// Judged returns a stored step with what its output shows: Error for a failure, or the result "worked" for a clean output.
// Any code that asks whether a stored step failed calls this first.
func Judged(step wire.Step) wire.Step {
	output, seen := outputOf(step)
	if seen && step.Error == "" && (step.Result == "" || step.Result == wire.StepExitedZero) {
		Settle(&step, output)
	}

	// Without an exit code, an output can show that a command failed, but not that it worked.
	if seen && step.Error == "" && step.Result == wire.StepUnknown {
		if judged := Judged(wire.Step{Action: step.Action, Input: step.Input, Output: step.Output}); judged.Error != "" {
			step.Error, step.Result = judged.Error, ""
		}
	}
	return step
}

// PrintsFiles reports whether a step's output may be the text of files that it read or searched, which is not stored.
func PrintsFiles(step wire.Step) bool {
	script, isScript := scriptOf(step, argumentsOf(step.Input))
	if !isScript {
		return roleOfTool(step.Action, nil) != model.Acting
	}

	commands := shell.Parse(model.Shorten(script, maxScriptBytes))
	return slices.ContainsFunc(commands, func(c shell.Command) bool {
		return !c.Piped && len(c.Writes) == 0 && printsOtherText(c) && roleOfCommand(c, headOf(c.Words)) == model.Looking
	})
}

// Settle reads the output of a call that was reported as a success, and notes in the step what really happened.
// It sets Error if the output shows a failure, and Result if the call's exit code says nothing. It keeps no other output.
func Settle(step *wire.Step, output string) {
	script, isScript := scriptOf(*step, argumentsOf(step.Input))
	if !isScript {
		if roleOfTool(step.Action, nil) == model.Acting {
			step.Error = toolFailure(output)
		}
		return
	}

	// A recorder that sends an output may not have looked at the exit code. A coding agent's transcript has.
	exitCodeKnown := step.Output == nil || step.Result == wire.StepExitedZero
	if exitCodeKnown && !strings.ContainsAny(script, "|;&\n") {
		return
	}

	commands := shell.Parse(model.Shorten(script, maxScriptBytes))
	suspects := model.Filter(commands, func(c shell.Command) bool { return c.Masked || !exitCodeKnown })
	if len(suspects) == 0 {
		return
	}

	step.Error = scriptFailure(suspects, commands, output)
	if step.Error == "" {
		step.Result = wire.StepWorked
	}
}

func toolFailure(output string) string {
	start := strings.Join(strings.Fields(model.Shorten(output, maxExcerptLine)), " ")
	if !toolComplaint.MatchString(start) {
		return ""
	}
	return model.Shorten(strings.TrimSpace(output), maxExcerptLine)
}

// scriptFailure returns the lines of an output which show that one of the suspects failed.
func scriptFailure(suspects, all []shell.Command, output string) string {
	lines := excerptLines(output)

	doesWork := func(c shell.Command) bool { return roleOfCommand(c, headOf(c.Words)) != model.Looking }
	if !slices.ContainsFunc(suspects, doesWork) {
		// Whatever else such a script prints is the text that it was asked for.
		return strings.Join(ownComplaints(suspects, lines), "\n")
	}

	printsFiles := slices.ContainsFunc(all, func(c shell.Command) bool { return !c.Piped && printsOtherText(c) })
	return strings.Join(failureLines(lines, printsFiles), "\n")
}

// ownComplaints returns the lines in which one of the commands itself complains.
func ownComplaints(commands []shell.Command, lines []string) []string {
	return model.Filter(lines, func(line string) bool {
		return slices.ContainsFunc(commands, func(c shell.Command) bool { return complainsOf(c, line) })
	})
}

// failureLines returns the verdicts of failure and the complaints. A diagnostic is no complaint where it may be a printed file's text.
func failureLines(lines []string, printsFiles bool) []string {
	var shown []string
	var failed, passed bool
	for _, line := range lines {
		switch bare := withoutTaskName(line); {
		case verdictLine.MatchString(bare):
			failed = true
			shown = append(shown, line)
		case complaintLine.MatchString(bare), diagnosticLine.MatchString(bare) && !printsFiles:
			shown = append(shown, line)
		case passLine.MatchString(bare):
			passed = true
		}
	}

	// A pass outweighs complaints, but not a verdict of failure.
	if passed && !failed {
		return nil
	}
	return shown
}

func printsOtherText(c shell.Command) bool {
	return slices.Contains([]string{"grep", "rg", "cat", "sed", "nl", "head", "tail", "awk", "git"}, c.Words[0])
}

func complainsOf(c shell.Command, line string) bool {
	call := &model.Call{Words: c.Words}
	isRejected := toolchain.Of(c.Words[0]).Purpose != toolchain.Look && complaintLine.MatchString(line) && rejectedWord(call, []string{line}) != ""
	return isRejected || isMissingFrom(c, line) || strings.HasPrefix(line, c.Words[0]+": ") && complaintLine.MatchString(line)
}

// showsPass reports whether an output has a program's own word that all went well.
func showsPass(output string) bool {
	return slices.ContainsFunc(excerptLines(output), func(line string) bool { return passLine.MatchString(withoutTaskName(line)) })
}

// Excerpt returns the lines of an output that Settle needs, which for most outputs is none.
func Excerpt(output string) string {
	if failure := toolFailure(output); failure != "" && len(strings.TrimSpace(output)) <= maxExcerptLine || strings.HasPrefix(failure, "{") {
		return failure
	}

	lines := excerptLines(output)
	if !slices.ContainsFunc(lines, func(line string) bool { return !passLine.MatchString(withoutTaskName(line)) }) {
		return ""
	}
	return strings.Join(lines, "\n")
}

// FirstFailure returns where the first line of an output begins that speaks of a failure, or -1. An exit code says too little to count.
func FirstFailure(output string) int {
	at := 0
	for line := range strings.Lines(output) {
		if mayTell(line) {
			bare := withoutTaskName(cleanLine(model.Shorten(line, maxExcerptLine)))
			if speaksOfFailure(bare) && !strings.HasPrefix(strings.ToLower(bare), "exit ") {
				return at
			}
		}
		at += len(line)
	}
	return -1
}

func speaksOfFailure(line string) bool {
	return verdictLine.MatchString(line) || complaintLine.MatchString(line) || diagnosticLine.MatchString(line)
}

// excerptLines returns the first and last lines of an output that speak of failure, and the last that speaks of success.
func excerptLines(output string) []string {
	var lines []string
	lastPass := ""
	for line := range strings.Lines(output) {
		if !mayTell(line) {
			continue
		}

		line = cleanLine(model.Shorten(line, maxExcerptLine))
		switch bare := withoutTaskName(line); {
		case speaksOfFailure(bare):
			lines = append(lines, line)
		case passLine.MatchString(bare):
			lastPass = line
		}
	}

	if extra := len(lines) - maxExcerptLines; extra > 0 {
		lines = slices.Delete(lines, maxExcerptLines/2, maxExcerptLines/2+extra)
	}
	if lastPass != "" {
		lines = append(lines, lastPass)
	}
	return lines
}

func mayTell(line string) bool {
	// Deeply indented lines are source code or a test's own log.
	if strings.HasPrefix(line, "\t") || strings.HasPrefix(line, "        ") {
		return false
	}
	return hasPosition(line) || hasHint(line)
}

// hintsByStart lets one pass over a line look for all hints.
var hintsByStart = func() (index [256][]string) {
	for _, hint := range hints {
		index[hint[0]] = append(index[hint[0]], hint)
	}
	return index
}()

func hasHint(line string) bool {
	for i := range len(line) - 1 {
		for _, hint := range hintsByStart[line[i]] {
			if line[i+1] == hint[1] && strings.HasPrefix(line[i:], hint) {
				return true
			}
		}
	}
	return false
}

// hasPosition reports whether a line's first two colons are each followed by a digit, as in main.go:12:3.
func hasPosition(line string) bool {
	for range 2 {
		_, rest, found := strings.Cut(line, ":")
		if !found || rest == "" || rest[0] < '0' || rest[0] > '9' {
			return false
		}
		line = rest
	}
	return true
}
