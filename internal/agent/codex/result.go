package codex

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	codexExit     = lazyregexp.New(`(?m)^(?:Exit code:?|Process exited with code) (-?\d+)$`)
	codexWallTime = lazyregexp.New(`(?m)^Wall time: ([\d.]+) seconds$`)
	codexRunning  = lazyregexp.New(`(?m)^Process running with session ID (\d+)$`)
	codexRefusal  = lazyregexp.New(`(?i)^[^\n]{0,120}(?:rejected by (?:the )?user|aborted by user)|^aborted$|^Wall time:? .*\naborted by user`)
	codexFailure  = lazyregexp.New(`^(?i:error:|[\w ]{1,40} failed\b|failed to |unsupported (?:custom tool )?call|execution error)`)
	// codexSandboxed finds the exit code and the output in the debug form of a sandbox's denial.
	codexSandboxed = lazyregexp.New(`exit_code: (-?\d+),(?s:.*?)aggregated_output: StreamOutput \{ text: ("(?:[^"\\]|\\.)*")`)
)

// headerBytes is how much of a result's start can tell of a refusal or a failure.
const headerBytes = 300

func (c *reader) takeCall(kind string, item gjson.Result) {
	id := item.Get("call_id").Str
	tool := cmp.Or(item.Get("name").Str, strings.TrimSuffix(kind, "_call"))
	if namespace := item.Get("namespace").Str; strings.HasPrefix(namespace, "mcp__") {
		tool = strings.TrimSuffix(namespace, "__") + "__" + tool
	}
	input := codexInput(item)

	switch {
	case tool == "exec" && input.Type == gjson.String:
		c.takeScript(id, input.Str)
	case tool == "wait" && input.Get("cell_id").Exists():
		c.scripts[id] = cmp.Or(c.scripts["cell "+input.Get("cell_id").String()], &codexScript{})
	case tool == "write_stdin":
		poll := c.Poll(id, input.Get("session_id").String())
		// The exit code of a command that the agent stopped with Ctrl-C says nothing about it.
		if poll.Polled != nil && strings.Contains(input.Get("chars").Str, "\x03") {
			poll.Polled.Cancel()
		}
	case id == "":
		// A hosted tool, such as a web search, has no result line.
		c.Call("", tool, input.Value()).SucceedUnseen()
	default:
		c.Call(id, tool, transcript.Arguments(input))
	}
}

// codexInput finds a call's arguments, which a function has as JSON within a string.
func codexInput(item gjson.Result) gjson.Result {
	for _, key := range []string{"arguments", "input", "action"} {
		input := item.Get(key)
		if strings.HasPrefix(input.Str, "{") && gjson.Valid(input.Str) {
			return gjson.Parse(input.Str)
		}
		if input.Exists() {
			return input
		}
	}
	return gjson.Result{}
}

func (c *reader) takeOutput(item gjson.Result) {
	id := item.Get("call_id").Str
	raw := item.Get("output")
	c.Show(raw.Raw)

	if script := c.scripts[id]; script != nil {
		c.takeScriptOutput(script, transcript.TextOf(raw))
		return
	}
	called := c.Calls[id]
	if called == nil || called.Ended {
		return
	}

	output := transcript.TextOf(raw)
	switch {
	case c.copying && strings.HasPrefix(output, "You are the newly spawned agent"):
		// The parent was given another result.
		c.endCopy()
	case called.IsPoll:
		takeCodexPoll(called, output)
	case !takeCodexProcess(called, output):
		takeCodexResult(called, output)
	}
}

func takeCodexPoll(poll *transcript.Call, output string) {
	if isCodexRefusal(output) {
		cmp.Or(poll.Polled, poll).Refuse("")
		return
	}

	poll.SucceedUnseen()
	if poll.Polled != nil {
		takeCodexProcess(poll.Polled, output)
	}
}

// takeCodexProcess reads a result that tells of a process, as JSON or under a header, and reports whether it was one.
func takeCodexProcess(command *transcript.Call, result string) bool {
	if strings.HasPrefix(result, "{") {
		code := gjson.Get(result, "metadata.exit_code")
		if code.Exists() {
			command.Exit(code.Int(), gjson.Get(result, "output").Str)
		}
		return code.Exists()
	}
	if !transcript.HasAnyPrefix(result, "Chunk ID", "Command: ", "Wall time", "Exit code", "Process ") {
		return false
	}

	header, output, found := strings.Cut(result, "\nOutput:")
	if !found {
		output = codexExit.ReplaceAllString(result, "")
	}
	output = strings.TrimPrefix(output, "\n")

	if exit := codexExit.FindStringSubmatch(header); exit != nil {
		// The time in the reply to a poll is that of the poll alone.
		isWhole := !command.Ended && !command.InBackground
		command.Exit(gjson.Parse(exit[1]).Int(), command.Gather(output))
		if wall := codexWallTime.FindStringSubmatch(header); wall != nil && isWhole {
			command.Took(transcript.SecondsOf(gjson.Parse(wall[1]).Float()))
		}
		return true
	}
	if running := codexRunning.FindStringSubmatch(header); running != nil {
		command.Detach(running[1])
		command.Gather(output)
		return true
	}
	return false
}

func isCodexRefusal(result string) bool {
	header := result[:min(len(result), headerBytes)]
	mayBe := strings.Contains(header, " by ") || header == "aborted"
	return mayBe && codexRefusal.MatchString(header)
}

// takeCodexResult reads a result that has no exit code of its own.
func takeCodexResult(c *transcript.Call, result string) {
	switch {
	case transcript.IsStop(result):
		c.Stop(result)
	case isCodexRefusal(result):
		c.Refuse("")
	case strings.HasPrefix(result, "patch rejected"):
		c.Deny()
	case !codexFailure.MatchString(result[:min(len(result), headerBytes)]):
		c.Succeed(result)
	case strings.Contains(result, "Rejected(") && strings.Contains(result, "rejected by user"):
		c.Refuse("")
	case strings.Contains(result, "Rejected("):
		c.Deny()
	default:
		failCodexCall(c, result)
	}
}

// failCodexCall digs a command's own output out of the error in which Codex wraps it.
func failCodexCall(c *transcript.Call, result string) {
	cause := result
	if _, quoted, found := strings.Cut(result, "CreateProcess { message: "); found {
		cause = gjson.Parse(quoted).Str
	}

	sandboxed := codexSandboxed.FindStringSubmatch(cause)
	if sandboxed == nil {
		c.Fail(cmp.Or(cause, result))
		return
	}

	code, err := strconv.ParseInt(sandboxed[1], 10, 64)
	output := gjson.Parse(sandboxed[2]).Str
	if err != nil || code == 0 {
		c.Fail(output)
		return
	}
	c.Exit(code, output)
}

// endCodexCommand reads the event that reports the end of a command.
func endCodexCommand(command *transcript.Call, event transcript.Fields) {
	code := event["exit_code"]
	switch {
	case event["status"].Str == "declined":
		// The call's own result tells whether the user or a rule declined it.
	case code.Type == gjson.Null || code.Int() < 0:
		// It was killed, or it never started.
	default:
		command.Exit(code.Int(), event["aggregated_output"].Str)
		command.Took(transcript.SecondsOf(event["duration"].Get("secs").Float() + event["duration"].Get("nanos").Float()/1e9))
	}
}
