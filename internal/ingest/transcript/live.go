package transcript

import (
	"cmp"
	"path"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// This file reads a conversation while it goes on, for the hooks. They get the same steps and ids as a later import.

// LiveCall is a tool call as a hook is told of it.
type LiveCall struct {
	Tool  string
	Input gjson.Result
}

// Step returns the call before it has a result.
func (l LiveCall) Step() wire.Step {
	return wire.Step{Action: l.Tool, Input: Brief(l.Tool, Arguments(l.Input))}
}

// EndedBy returns the call's step after end has given it a result.
func (l LiveCall) EndedBy(end func(*Call)) wire.Step {
	t := NewThread(&LogReader{})
	t.Resume("", TimeOf(gjson.Result{}))

	c := t.Call("", l.Tool, Arguments(l.Input))
	end(c)

	// The hook asks only about a failure, so the rest need not travel with its question.
	judged := feature.Judged(c.Step)
	return wire.Step{Action: judged.Action, Input: judged.Input, Error: judged.Error, Result: judged.Result}
}

// Exited returns the step of a call that ended with an exit code. Code 0 may still turn out to be a failure.
func (l LiveCall) Exited(code int64, output string) wire.Step {
	return l.EndedBy(func(c *Call) { c.Exit(code, output) })
}

// Failed returns the step of a call that its agent reports as failed.
func (l LiveCall) Failed(cause string) wire.Step {
	return l.EndedBy(func(c *Call) { c.Fail(cause) })
}

// Arguments returns a call's arguments. A command that is given as a list of words becomes one line.
func Arguments(input gjson.Result) any {
	value := input.Value()
	if arguments, isObject := value.(map[string]any); isObject && input.Get("command").IsArray() {
		arguments["command"] = CommandLine(input.Get("command"))
	}
	return value
}

// CommandLine turns ["bash", "-lc", script] into the script, and other words into a line that a shell reads the same.
func CommandLine(argv gjson.Result) string {
	words := argv.Array()
	if len(words) == 1 {
		return words[0].Str
	}
	if len(words) == 3 && (words[1].Str == "-lc" || words[1].Str == "-c" && strings.HasSuffix(path.Base(words[0].Str), "sh")) {
		return words[2].Str
	}
	if len(words) > 2 && words[len(words)-2].Str == "-Command" {
		return words[len(words)-1].Str
	}

	var quoted []string
	for _, word := range words {
		quoted = append(quoted, QuoteWord(word.String()))
	}
	return strings.Join(quoted, " ")
}

// QuoteWord quotes a word for a shell, if it needs that.
func QuoteWord(word string) string {
	plain, err := syntax.Quote(word, syntax.LangPOSIX)
	if err == nil {
		return plain
	}
	// Quote refuses line breaks, which single quotes hold as they are.
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// StepOf makes a step of a tool call that was seen whole, and keeps as little of it as a step from a log has.
// The output of a call that failed is its error.
func StepOf(tool string, input any, output string, failed bool) wire.Step {
	step := wire.Step{Action: tool, Input: Brief(tool, input), AddedLines: capture.AddedLines(tool, input), ResultBytes: int64(len(output))}
	if failed {
		step.Error = strings.Clone(Clip(capture.WithoutSource(tool, cmp.Or(strings.TrimSpace(output), "failed"))))
	} else {
		Succeed(&step, output)
	}
	return step
}

// Succeed notes in a step that its call was reported as a success, and keeps what is stored of the output.
// That output may still show a failure, as it does behind a pipe. feature.Judged reads it when the step is used.
func Succeed(step *wire.Step, output string) {
	kept := capture.KeptOutput(*step, output)

	if _, isCommand := capture.CommandOf(*step); isCommand {
		step.Result = wire.StepExitedZero
		step.Output = kept
	} else if kept != "" {
		step.Output = kept
	}
}
