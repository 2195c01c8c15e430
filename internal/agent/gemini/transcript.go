package gemini

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	geminiWorkspace  = lazyregexp.New(`Workspace Directories:\*\*\s+- (.+)|I'm currently working in the directory: (.+)`)
	geminiBackground = lazyregexp.New(`^Command (?:moved to background \(|is running in background\. )PID: (\d+)`)
	geminiProcess    = lazyregexp.New(`(?s)^(\d+)\] EXITED: .*\(Exit Code: (\d+)\)`)
)

func ownsRecord(record transcript.Fields) bool {
	return record["projectHash"].Exists() && record["sessionId"].Exists() || record["type"].Str == "gemini"
}

func originOf(opening iter.Seq[gjson.Result], path string) transcript.Origin {
	for header := range opening {
		return originOfChat(header, path)
	}
	return transcript.Origin{}
}

// originOfChat finds a subagent's parent in the name of the folder that its chat lies in.
func originOfChat(header gjson.Result, path string) transcript.Origin {
	origin := transcript.Origin{Conversation: header.Get("sessionId").Str}

	folder := filepath.Dir(path)
	if header.Get("kind").Str == "subagent" && filepath.Base(filepath.Dir(folder)) == "chats" {
		origin.Parent = filepath.Base(folder)
	}
	return origin
}

type geminiMessage struct {
	line      int
	record    gjson.Result
	isRewound bool
}

type reader struct {
	transcript.LogReader
	*transcript.Thread

	header   gjson.Result
	messages []geminiMessage
	// positions finds a message by its id, since a later line with that id is its new state.
	positions map[string]int
}

// Read returns the turns of a Gemini CLI chat, which is JSON Lines or, from older versions, one document.
func Read(r io.Reader, path string) []*transcript.Turn {
	g := &reader{LogReader: transcript.LogReader{Agent: name}, positions: map[string]int{}}
	g.Thread = transcript.NewThread(&g.LogReader)
	g.Each(r, g.collect)

	origin := originOfChat(g.header, path)
	g.Conversation = origin.Conversation
	g.Task = cmp.Or(origin.Parent, origin.Conversation)
	g.Side = g.header.Get("kind").Str == "subagent"
	g.Dir = cmp.Or(g.projectRoot(path), g.header.Get("directories.0").Str)

	for _, message := range g.messages {
		g.Line = message.line
		before := g.Open
		g.take(message.record)

		if message.isRewound && g.Open != before {
			g.Open.Rewind()
		}
	}
	return g.Finish()
}

// collect keeps the last state of each message. Those that were rewound or masked stay, as the work was still done.
func (g *reader) collect(record gjson.Result) {
	switch {
	case record.Get("id").Exists():
		g.update(record)
	case record.Get("sessionId").Exists():
		if !g.header.Exists() {
			g.header = record
		}
		for _, message := range record.Get("messages").Array() {
			g.update(message)
		}
	case record.Get("$set").Exists():
		// A rewritten history has lost detail, so it only adds the messages that are new.
		for _, message := range record.Get("$set.messages").Array() {
			if _, known := g.positions[message.Get("id").String()]; !known {
				g.update(message)
			}
		}
	case record.Get("$rewindTo").Exists():
		g.rewindTo(record.Get("$rewindTo").String())
	case !record.Get("$patch").Exists():
		g.NoteForeign()
	}
}

// rewindTo marks a message and all that came after it.
func (g *reader) rewindTo(id string) {
	first, known := g.positions[id]
	if !known {
		return
	}

	for i := first; i < len(g.messages); i++ {
		g.messages[i].isRewound = true
	}
}

func (g *reader) update(record gjson.Result) {
	id := record.Get("id").String()
	if position, known := g.positions[id]; known && id != "" {
		g.messages[position].record = record
		return
	}

	g.positions[id] = len(g.messages)
	g.messages = append(g.messages, geminiMessage{line: g.Line, record: record})
}

// projectRoot reads the note that Gemini CLI keeps beside a project's chats.
func (g *reader) projectRoot(path string) string {
	chats := filepath.Dir(path)
	if g.Side && filepath.Base(chats) != "chats" {
		chats = filepath.Dir(chats)
	}
	if filepath.Base(chats) != "chats" {
		return ""
	}

	root, err := os.ReadFile(filepath.Join(filepath.Dir(chats), ".project_root"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		g.Reject(err)
	}
	return strings.TrimSpace(string(root))
}

func (g *reader) take(message gjson.Result) {
	id := g.turnID(message)
	at := transcript.TimeOf(message.Get("timestamp"))

	switch message.Get("type").Str {
	case "user":
		content := message.Get("content")
		if prompt := g.promptOf(message); prompt != "" {
			g.Hear(prompt)
			g.Begin(id, prompt, at)
		} else {
			g.takeSteering(content)
		}
		g.Show(content.Raw)
	case "gemini":
		if g.Open == nil {
			g.Resume(id, at)
		}
		g.Answer(at)
		g.Say(transcript.TextOf(message.Get("content")))
		g.Open.Charge(geminiCharge(message))

		for _, call := range message.Get("toolCalls").Array() {
			g.takeCall(call, at)
		}
	case "info":
		if strings.HasPrefix(transcript.TextOf(message.Get("content")), "Request cancelled") {
			g.Interrupt()
		}
	case "error", "warning":
	default:
		g.NoteForeign()
	}
}

// turnID is made from a real UUID alone, since a chat that is saved and resumed repeats its messages.
func (g *reader) turnID(message gjson.Result) string {
	id := message.Get("id").String()
	if len(id) == transcript.UUIDLength {
		return model.Hash(id)
	}
	return model.Hash(g.Conversation, cmp.Or(id, strconv.Itoa(len(g.Turns))))
}

// promptOf returns what the user wrote in a message, which is nothing in one that Gemini CLI wrote in their name.
func (g *reader) promptOf(message gjson.Result) string {
	content := message.Get("content")
	if content.Get("#(functionResponse)").Exists() {
		return ""
	}

	text := cmp.Or(transcript.TextOf(message.Get("displayContent")), transcript.TextOf(content))
	if transcript.HasAnyPrefix(text, "<session_context>", "This is the Gemini CLI.") {
		if workspace := geminiWorkspace.FindStringSubmatch(text); workspace != nil {
			g.Dir = cmp.Or(g.Dir, strings.TrimSpace(workspace[1]+workspace[2]))
		}
		return ""
	}
	if transcript.HasAnyPrefix(text, "System: ", "<state_snapshot>") || text == "Please continue." || transcript.IsSendBack(text) {
		return ""
	}

	text, _, _ = strings.Cut(text, "--- Content from referenced files ---")
	return transcript.WithoutElements(text, "hook_context")
}

// takeSteering reads the words that the user typed during a turn, which Gemini CLI sends along with its calls' results.
func (g *reader) takeSteering(content gjson.Result) {
	for _, part := range content.Array() {
		if text := part.Get("text").Str; strings.HasPrefix(text, "User steering update:") {
			g.Remark(transcript.Element(text, "user_input"))
		}
	}
}

// takeCall reads a call of the message that was written at a time. The call's own time is that of its end.
func (g *reader) takeCall(record gjson.Result, asked time.Time) {
	g.At = transcript.TimeOf(record.Get("timestamp"))
	tool := record.Get("name").Str
	response := record.Get("result.0.functionResponse.response")
	g.Show(response.Raw)

	output := geminiOutput(transcript.TextOf(response.Get("output")))

	switch tool {
	case "read_background_output":
		if command := g.Background[record.Get("args.pid").String()]; command != nil && output != "" {
			_, printed, _ := strings.Cut(output, "\n")
			command.LookUp(printed)
		}
		return
	case "list_background_processes":
		g.takeProcessList(output)
		return
	}

	c := g.Call("", tool, record.Get("args").Value())
	c.Began = asked
	failure := cmp.Or(transcript.TextOf(response.Get("error")), output, record.Get("resultDisplay").Str)

	switch status := record.Get("status").Str; {
	case status == "cancelled" && strings.Contains(failure, "User cancelled operation") && g.Objection != nil:
		// It was queued behind the call that the user refused.
		c.Cancel()
	case status == "cancelled":
		c.Refuse("")
	case status == "error" && transcript.IsStop(failure):
		c.Stop(failure)
	case status == "error" && (strings.Contains(failure, "denied by policy") || strings.HasPrefix(failure, "Tool execution blocked")):
		c.Deny()
	case tool == "run_shell_command" && output != "":
		takeGeminiCommand(c, output)
	case status == "error":
		c.Fail(failure)
	case status == "success":
		c.Succeed(output)
	}
}

// geminiOutput takes away what Gemini CLI wraps around a tool's output.
func geminiOutput(text string) string {
	text = strings.TrimPrefix(transcript.WithoutElements(text, "hook_context"), "<untrusted_context>")
	return strings.TrimSpace(strings.TrimSuffix(text, "</untrusted_context>"))
}

// takeGeminiCommand reads a shell result, whose status is a success whatever the exit code.
func takeGeminiCommand(c *transcript.Call, result string) {
	if started := geminiBackground.FindStringSubmatch(result); started != nil {
		c.Detach(started[1])
		return
	}
	if strings.HasPrefix(result, "Command was cancelled by user") {
		c.Refuse("")
		return
	}
	if strings.HasPrefix(result, "Command was automatically cancelled") {
		c.Fail(result)
		return
	}

	output, fields := cutGeminiFields(result)
	code, err := strconv.ParseInt(fields["Exit Code"], 10, 64)
	switch {
	case err == nil:
		c.Exit(code, output)
	case fields["Signal"] != "":
		c.Cancel()
	default:
		c.Succeed(output)
	}
}

// cutGeminiFields parts a command's output from the fields that follow it. Older versions also put some before it.
func cutGeminiFields(result string) (output string, fields map[string]string) {
	fields = map[string]string{}
	for _, name := range []string{"Process Group PGID", "Background PIDs", "Signal", "Exit Code"} {
		start := strings.LastIndexByte(result, '\n') + 1
		value, found := strings.CutPrefix(result[start:], name+": ")
		if !found {
			continue
		}

		result = strings.TrimSuffix(result[:start], "\n")
		if value != "(none)" {
			fields[name] = value
		}
	}

	if strings.HasPrefix(result, "Command: ") {
		if _, rest, found := strings.Cut(result, "\nOutput: "); found {
			result = rest
		}
	}
	result = strings.TrimPrefix(result, "Output: ")
	result = strings.TrimSuffix(result, "\nError: (none)")
	return strings.TrimPrefix(result, "(empty)"), fields
}

func (g *reader) takeProcessList(list string) {
	for entry := range strings.SplitSeq(list, "- [PID ") {
		process := geminiProcess.FindStringSubmatch(entry)
		if process != nil && g.Background[process[1]] != nil {
			g.Background[process[1]].ExitUnseen(gjson.Parse(process[2]).Int())
		}
	}
}

// geminiCharge reads a message of Gemini CLI, whose input includes the cached tokens and whose output leaves out the thoughts.
func geminiCharge(message gjson.Result) *transcript.Charge {
	tokens := message.Get("tokens").Map()

	r := transcript.Request{Model: strings.Clone(message.Get("model").Str)}
	r.CacheRead = transcript.Count(tokens["cached"])
	r.Input = max(0, transcript.Count(tokens["input"])-r.CacheRead) + transcript.Count(tokens["tool"])
	r.Output = transcript.Count(tokens["output"]) + transcript.Count(tokens["thoughts"])
	return &transcript.Charge{Requests: []transcript.Request{r}, Stated: transcript.Count(tokens["total"])}
}
