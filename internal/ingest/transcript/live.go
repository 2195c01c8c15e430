package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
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
	return wire.Step{Action: l.Tool, Input: brief(l.Tool, codexArguments(l.Input))}
}

func (l LiveCall) endedBy(end func(*call)) wire.Step {
	t := newThread(&logReader{})
	t.resume("", timeOf(gjson.Result{}))

	c := t.call("", l.Tool, codexArguments(l.Input))
	end(c)

	// The hook asks only about a failure, so the rest need not travel with its question.
	judged := feature.Judged(c.step)
	return wire.Step{Action: judged.Action, Input: judged.Input, Error: judged.Error, Result: judged.Result}
}

// Exited returns the step of a call that ended with an exit code. Code 0 may still turn out to be a failure.
func (l LiveCall) Exited(code int64, output string) wire.Step {
	return l.endedBy(func(c *call) { c.exit(code, output) })
}

// Failed returns the step of a call that its agent reports as failed.
func (l LiveCall) Failed(cause string) wire.Step {
	return l.endedBy(func(c *call) { c.fail(cause) })
}

// GeminiResult returns the step of a call that Gemini CLI has run.
func (l LiveCall) GeminiResult(response gjson.Result) wire.Step {
	output := geminiOutput(textOf(response.Get("llmContent")))

	return l.endedBy(func(c *call) {
		switch {
		case response.Get("error").IsObject():
			c.fail(response.Get("error.message").Str)
		case l.Tool == "run_shell_command":
			takeGeminiCommand(c, output)
		default:
			c.succeed(output)
		}
	})
}

// GeminiExit parts a shell result into the command's own output and its exit code, which is 0 if the result names none.
func GeminiExit(result string) (output string, code int64) {
	output, fields := cutGeminiFields(geminiOutput(result))
	if code, err := strconv.ParseInt(fields["Exit Code"], 10, 64); err == nil {
		return output, code
	}
	return output, 0
}

// OpencodeResult returns the step of a call that opencode has run.
func (l LiveCall) OpencodeResult(output string, metadata gjson.Result) wire.Step {
	return l.endedBy(func(c *call) { takeOpencodeOutput(c, output, metadata) })
}

// CodexExitCode finds a command's exit code in the end of a rollout, since Codex does not give it to hooks.
func CodexExitCode(tail []byte, callID string) (code int64, found bool) {
	for line := range bytes.Lines(tail) {
		if callID == "" || !bytes.Contains(line, []byte(callID)) {
			continue
		}

		payload := gjson.GetBytes(line, "payload")
		for _, path := range []string{"item.exit_code", "exit_code"} {
			if code := payload.Get(path); code.Type == gjson.Number {
				return code.Int(), true
			}
		}
	}
	return 0, false
}

// GeminiPrompt returns what the user wrote, without what hooks have added to it.
func GeminiPrompt(prompt string) string { return withoutElements(prompt, "hook_context") }

// CodexRewindMark is in the line that a rollout gets when its user takes turns back.
const CodexRewindMark = `"thread_rolled_back"`

// CodexOutline keeps only the lines of a rollout that the ids of its later turns depend on. It is far quicker than reading them all.
func CodexOutline(r io.Reader) ([]byte, error) {
	const headBytes = 512
	marks := []string{`"session_meta"`, `"turn_context"`, `"task_started"`, `"agent_message"`, `"role":"user"`, CodexRewindMark}

	var outline []byte
	for in := bufio.NewReaderSize(r, 1<<20); ; {
		line, err := in.ReadBytes('\n')

		head := strings.ReplaceAll(string(line[:min(len(line), headBytes)]), " ", "")
		for _, mark := range marks {
			if strings.Contains(head, mark) {
				outline = append(outline, line...)
				break
			}
		}

		if errors.Is(err, io.EOF) {
			return outline, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// GeminiSummaryMark opens the summary that replaces a chat's history.
const GeminiSummaryMark = "<state_snapshot>"

// GeminiCompactions counts the summaries that have replaced a chat's history.
func GeminiCompactions(chat []byte) int {
	// A rewritten history repeats the last summary, so they are told apart by their text.
	seen := map[string]bool{}
	for line := range bytes.Lines(chat) {
		if !bytes.Contains(line, []byte(GeminiSummaryMark)) {
			continue
		}

		record := gjson.ParseBytes(line)
		for _, message := range append(record.Get("$set.messages").Array(), record) {
			if text := textOf(message.Get("content")); message.Get("type").Str == "user" && strings.Contains(text, GeminiSummaryMark) {
				seen[text] = true
			}
		}
	}

	return len(seen)
}
