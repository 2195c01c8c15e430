package codex

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Most of Codex's models call tools from JavaScript. Exit codes are in events, or in what the script printed.
// The calls that a script spells out become steps at once, so that one which is refused or never ends is still seen.

const jsString = `("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`(?:[^`\\\\]|\\\\(?s:.))*`)"

var (
	scriptCall      = lazyregexp.New(`tools\.(\w+)\(`)
	scriptArgument  = lazyregexp.New(`\b(cmd|command|workdir|sandbox_permissions)["']?\s*:\s*` + jsString + `\s*[,}]`)
	scriptCell      = lazyregexp.New(`^Script running with cell ID (\S+)`)
	scriptPoll      = lazyregexp.New(`^tools\.write_stdin\([^)]*?\bsession_id["']?\s*:\s*(\d+)`)
	scriptPatience  = lazyregexp.New(`\byield_time_ms["']?\s*:\s*(\d+)`)
	scriptTime      = lazyregexp.New(`^Script completed\nWall time ([\d.]+) seconds`)
	scriptInterrupt = lazyregexp.New(`\\(?:u0003|x03)`)
	jsEscapes       = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\"`, `"`, `\'`, `'`, "\\`", "`", `\$`, `$`)
)

// codexScript is one call of the exec tool.
type codexScript struct {
	calls []*transcript.Call
	ended bool
	// only is the script's call if it has no other and catches no error, so that the script's result is that call's.
	only *transcript.Call
	// patience is for how many seconds it says that it waits for that call, and 0 once it has itself gone on in the background.
	patience float64
}

// hasOutlastedItsCall reports whether a script came back before its time was up, which shows that its one command had ended.
func (s *codexScript) hasOutlastedItsCall(output string) bool {
	// A wait that runs out is reported a little short of its length.
	const margin = 0.8

	took := scriptTime.FindStringSubmatch(output)
	return took != nil && gjson.Parse(took[1]).Float() < margin*s.patience
}

func (c *reader) takeScript(id, source string) {
	if c.scripts[id] != nil {
		return
	}
	script := &codexScript{}
	c.scripts[strings.Clone(id)] = script

	sites := scriptCall.FindAllStringSubmatchIndex(source, -1)
	patched := false
	for i, site := range sites {
		end := len(source)
		if i+1 < len(sites) {
			end = sites[i+1][0]
		}

		switch tool := source[site[2]:site[3]]; {
		case tool == "apply_patch" && !patched:
			// A patch is often written before its call, so all of a script's patches make one step.
			patched = true
			script.calls = append(script.calls, c.Call("", tool, jsEscapes.Replace(source)))
		case slices.Contains(transcript.ShellTools, tool):
			if arguments := literalArguments(source[site[1]:end]); commandOf(arguments) != "" {
				script.calls = append(script.calls, c.Call("", tool, arguments))
			}
		}
	}
	c.scripted = append(c.scripted, script.calls...)

	if len(sites) == 1 && !strings.Contains(source, "catch") && !strings.Contains(source, "allSettled") {
		script.only = c.onlyCall(script, source[sites[0][0]:])
		if stated := scriptPatience.FindStringSubmatch(source); stated != nil {
			script.patience = gjson.Parse(stated[1]).Float() / 1000
		}
	}
}

// onlyCall returns the step or the poll that a script's one call makes, or nil if it is neither.
func (c *reader) onlyCall(script *codexScript, source string) *transcript.Call {
	if len(script.calls) == 1 {
		return script.calls[0]
	}

	session := scriptPoll.FindStringSubmatch(source)
	if session == nil {
		return nil
	}

	// The exit code of a command that the agent stopped with Ctrl-C says nothing about it.
	poll := c.Poll("", session[1])
	if poll.Polled != nil && scriptInterrupt.MatchString(source) {
		poll.Polled.Cancel()
	}
	return poll
}

// takeOnlyResult reads what a script printed of its one call. Some rollouts have no event that tells how the call ended.
func takeOnlyResult(only *transcript.Call, printed string, hasEnded bool) {
	command := only
	if only.IsPoll {
		command = only.Polled
	}
	if command == nil || command.Ended {
		return
	}

	// A script prints the whole result, or all but its output and then that, or only the output.
	first, rest, _ := strings.Cut(printed, "\n")
	result := gjson.Parse(first)

	switch {
	case command.Step.Action == "apply_patch":
		// A patch that fails throws.
		command.SucceedUnseen()
	case result.IsObject() && result.Get("wall_time_seconds").Exists():
		output := command.Gather(cmp.Or(result.Get("output").Str, rest))
		if code := result.Get("exit_code"); code.Type == gjson.Number {
			command.Exit(code.Int(), output)
			if !only.IsPoll {
				command.Took(transcript.SecondsOf(result.Get("wall_time_seconds").Float()))
			}
		} else if session := result.Get("session_id"); session.Exists() {
			command.Detach(session.String())
		}
	case only.IsPoll:
		command.Gather(printed)
	case hasEnded && printed != "":
		// Its output alone shows whether it worked.
		command.Succeed(printed)
		command.Step.Result = ""
	default:
		// It may still be running, so the result stays unknown, but the output may show a failure.
		command.Step.Output = capture.KeptOutput(command.Step, printed)
		command.Step.ResultBytes = int64(len(printed))
	}
}

// literalArguments returns the arguments of a shell call that are written out, and not computed.
func literalArguments(source string) map[string]any {
	arguments := map[string]any{}
	for _, match := range scriptArgument.FindAllStringSubmatch(source, -1) {
		name, literal := match[1], match[2]
		computed := literal[0] == '`' && strings.Contains(literal, "${")
		if computed || arguments[name] != nil {
			continue
		}

		if gjson.Valid(literal) {
			arguments[name] = gjson.Parse(literal).Str
		} else {
			arguments[name] = jsEscapes.Replace(literal[1 : len(literal)-1])
		}
	}

	return arguments
}

func commandOf(input any) string {
	arguments, _ := input.(map[string]any)
	cmd, _ := arguments["cmd"].(string)
	command, _ := arguments["command"].(string)
	return cmp.Or(cmd, command)
}

func (c *reader) takeScriptOutput(script *codexScript, output string) {
	if script.ended {
		return
	}
	if cell := scriptCell.FindStringSubmatch(output); cell != nil {
		c.scripts["cell "+cell[1]] = script
		script.patience = 0
		return
	}
	script.ended = true

	if isCodexRefusal(output) {
		c.Interrupt()
		return
	}
	if strings.HasPrefix(output, "Script failed") {
		_, cause, _ := strings.Cut(output, "Script error:")
		c.failScript(script, strings.TrimSpace(cause))
	}
	if script.only != nil && strings.HasPrefix(output, "Script completed") {
		_, printed, _ := strings.Cut(output, "Output:")
		takeOnlyResult(script.only, strings.TrimLeft(printed, "\n"), script.hasOutlastedItsCall(output))
	}

	// What has not ended by now goes on in the background, or was never reached.
	for _, called := range script.calls {
		called.InBackground = true
	}
}

// failScript lays a script's error on the call that threw it, or else on the script.
func (c *reader) failScript(script *codexScript, cause string) {
	var suspects []*transcript.Call
	for _, called := range script.calls {
		tool := called.Step.Action
		blamed := transcript.IsStop(cause) || strings.HasPrefix(cause, tool) || tool == "apply_patch" && strings.HasPrefix(cause, "patch rejected")
		if blamed && !called.Ended {
			suspects = append(suspects, called)
		}
	}

	if len(suspects) > 0 {
		named := slices.IndexFunc(suspects, func(called *transcript.Call) bool { return strings.Contains(cause, commandOf(called.Step.Input)) })
		takeCodexResult(suspects[max(named, 0)], cause)
		return
	}
	if c.Open == nil {
		return
	}

	whole := c.Call("", "exec", nil)
	if transcript.IsStop(cause) || strings.HasPrefix(cause, "exec_command failed") {
		takeCodexResult(whole, cause)
		return
	}
	whole.Fail(cause)
}

// takeCompleted reads the event that ends a command, a patch or an MCP call.
func (c *reader) takeCompleted(event gjson.Result) {
	item := event.Get("item").Map()
	kind := item["type"].Str
	if c.Open == nil || !slices.Contains([]string{"CommandExecution", "FileChange", "McpToolCall"}, kind) {
		return
	}

	// The user can run commands too.
	if item["source"].Str == "user_shell" {
		return
	}

	id := item["id"].Str
	called := c.Calls[id]
	if called == nil {
		called = c.callOfItem(kind, item, event.Get("turn_id").Str)
		c.Calls[strings.Clone(id)] = called
	}

	// A script may compute its patch, and then only the event has the lines.
	if kind == "FileChange" && called.Step.AddedLines == nil {
		called.Step.AddedLines = addedByChanges(item["changes"])
	}

	status := item["status"].Str
	switch {
	case called.IsPoll:
	case kind == "CommandExecution":
		endCodexCommand(called, item)
	case status == "failed":
		called.Fail(cmp.Or(item["stderr"].Str, item["error"].Get("message").Str, transcript.TextOf(item["result"])))
	case status == "completed":
		called.Succeed(transcript.TextOf(item["result"]))
	}
}

// addedByChanges reads the changes that an event lists by file: a new file's content, or a diff without a header.
func addedByChanges(changes gjson.Result) (additions []wire.Addition) {
	for file, change := range changes.ForEach {
		name := cmp.Or(change.Get("move_path").Str, file.Str)
		if change.Get("type").Str == "add" {
			additions = append(additions, capture.AddedLines("write", map[string]any{"path": name, "content": change.Get("content").Str})...)
		} else {
			additions = append(additions, capture.AddedLines("patch", "+++ b/"+name+"\n"+change.Get("unified_diff").Str)...)
		}
	}
	return additions
}

// callOfItem finds the step that a script spelled out for an event, or adds one to the turn in which it began.
func (c *reader) callOfItem(kind string, item transcript.Fields, turnID string) *transcript.Call {
	tool, input := c.describeItem(kind, item)
	command := commandOf(transcript.Brief(tool, input))

	c.scripted = slices.DeleteFunc(c.scripted, func(called *transcript.Call) bool { return called.Ended })
	var match *transcript.Call
	for _, called := range c.scripted {
		samePatch := kind == "FileChange" && called.Step.Action == tool && !called.InBackground
		sameCommand := kind == "CommandExecution" && command != "" && commandOf(called.Step.Input) == command

		// The first such call of the running script is the one, and failing that the latest of an earlier script.
		if (samePatch || sameCommand) && (match == nil || match.InBackground) {
			match = called
		}
	}

	if match != nil {
		return match
	}

	present := c.Open
	c.Open = cmp.Or(c.turnsByID[turnID], present)
	called := c.Call("", tool, input)
	c.Open = present
	return called
}

func (c *reader) describeItem(kind string, item transcript.Fields) (tool string, input any) {
	switch kind {
	case "FileChange":
		return "apply_patch", map[string]any{"files": item["changes"].Get("@keys").Value()}
	case "McpToolCall":
		return "mcp__" + item["server"].Str + "__" + item["tool"].Str, item["arguments"].Value()
	}

	arguments := map[string]any{"cmd": transcript.CommandLine(item["command"])}
	if dir := localPath(item["cwd"].Str); dir != c.Dir {
		arguments["workdir"] = dir
	}
	return "exec_command", arguments
}

// localPath reads a folder that is given as a path or as a file URL.
func localPath(location string) string {
	parsed, err := url.Parse(location)
	if err != nil || parsed.Scheme != "file" {
		return location
	}
	return parsed.Path
}
