package transcript

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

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

func (c *codex) takeCall(kind string, item gjson.Result) {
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
		poll := c.poll(id, input.Get("session_id").String())
		// The exit code of a command that the agent stopped with Ctrl-C says nothing about it.
		if poll.polled != nil && strings.Contains(input.Get("chars").Str, "\x03") {
			poll.polled.cancel()
		}
	case id == "":
		// A hosted tool, such as a web search, has no result line.
		c.call("", tool, input.Value()).succeedUnseen()
	default:
		c.call(id, tool, codexArguments(input))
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

func codexArguments(input gjson.Result) any {
	value := input.Value()
	if arguments, isObject := value.(map[string]any); isObject && input.Get("command").IsArray() {
		arguments["command"] = commandLine(input.Get("command"))
	}
	return value
}

// commandLine turns ["bash", "-lc", script] into the script, and other words into a line that a shell reads the same.
func commandLine(argv gjson.Result) string {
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
		quoted = append(quoted, quoteWord(word.String()))
	}
	return strings.Join(quoted, " ")
}

func quoteWord(word string) string {
	plain, err := syntax.Quote(word, syntax.LangPOSIX)
	if err == nil {
		return plain
	}
	// Quote refuses line breaks, which single quotes hold as they are.
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (c *codex) takeOutput(item gjson.Result) {
	id := item.Get("call_id").Str
	raw := item.Get("output")
	c.show(raw.Raw)

	if script := c.scripts[id]; script != nil {
		c.takeScriptOutput(script, textOf(raw))
		return
	}
	called := c.calls[id]
	if called == nil || called.ended {
		return
	}

	output := textOf(raw)
	switch {
	case c.copying && strings.HasPrefix(output, "You are the newly spawned agent"):
		// The parent was given another result.
		c.endCopy()
	case called.isPoll:
		takeCodexPoll(called, output)
	case !takeCodexProcess(called, output):
		takeCodexResult(called, output)
	}
}

func takeCodexPoll(poll *call, output string) {
	if isCodexRefusal(output) {
		cmp.Or(poll.polled, poll).refuse("")
		return
	}

	poll.succeedUnseen()
	if poll.polled != nil {
		takeCodexProcess(poll.polled, output)
	}
}

// takeCodexProcess reads a result that tells of a process, as JSON or under a header, and reports whether it was one.
func takeCodexProcess(command *call, result string) bool {
	if strings.HasPrefix(result, "{") {
		code := gjson.Get(result, "metadata.exit_code")
		if code.Exists() {
			command.exit(code.Int(), gjson.Get(result, "output").Str)
		}
		return code.Exists()
	}
	if !hasAnyPrefix(result, "Chunk ID", "Command: ", "Wall time", "Exit code", "Process ") {
		return false
	}

	header, output, found := strings.Cut(result, "\nOutput:")
	if !found {
		output = codexExit.ReplaceAllString(result, "")
	}
	output = strings.TrimPrefix(output, "\n")

	if exit := codexExit.FindStringSubmatch(header); exit != nil {
		// The time in the reply to a poll is that of the poll alone.
		isWhole := !command.ended && !command.inBackground
		command.exit(gjson.Parse(exit[1]).Int(), command.gather(output))
		if wall := codexWallTime.FindStringSubmatch(header); wall != nil && isWhole {
			command.took(secondsOf(gjson.Parse(wall[1]).Float()))
		}
		return true
	}
	if running := codexRunning.FindStringSubmatch(header); running != nil {
		command.detach(running[1])
		command.gather(output)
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
func takeCodexResult(c *call, result string) {
	switch {
	case isStop(result):
		c.stop(result)
	case isCodexRefusal(result):
		c.refuse("")
	case strings.HasPrefix(result, "patch rejected"):
		c.deny()
	case !codexFailure.MatchString(result[:min(len(result), headerBytes)]):
		c.succeed(result)
	case strings.Contains(result, "Rejected(") && strings.Contains(result, "rejected by user"):
		c.refuse("")
	case strings.Contains(result, "Rejected("):
		c.deny()
	default:
		failCodexCall(c, result)
	}
}

// failCodexCall digs a command's own output out of the error in which Codex wraps it.
func failCodexCall(c *call, result string) {
	cause := result
	if _, quoted, found := strings.Cut(result, "CreateProcess { message: "); found {
		cause = gjson.Parse(quoted).Str
	}

	sandboxed := codexSandboxed.FindStringSubmatch(cause)
	if sandboxed == nil {
		c.fail(cmp.Or(cause, result))
		return
	}

	code, err := strconv.ParseInt(sandboxed[1], 10, 64)
	output := gjson.Parse(sandboxed[2]).Str
	if err != nil || code == 0 {
		c.fail(output)
		return
	}
	c.exit(code, output)
}

// endCodexCommand reads the event that reports the end of a command.
func endCodexCommand(command *call, event fields) {
	code := event["exit_code"]
	switch {
	case event["status"].Str == "declined":
		// The call's own result tells whether the user or a rule declined it.
	case code.Type == gjson.Null || code.Int() < 0:
		// It was killed, or it never started.
	default:
		command.exit(code.Int(), event["aggregated_output"].Str)
		command.took(secondsOf(event["duration"].Get("secs").Float() + event["duration"].Get("nanos").Float()/1e9))
	}
}
