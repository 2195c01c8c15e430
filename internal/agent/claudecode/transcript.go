package claudecode

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

var claudeLineTypes = []string{
	"user", "assistant", "summary", "file-history-snapshot", "queue-operation", "permission-mode", "last-prompt", "ai-title", "custom-title",
}

// claudeAdditions are the tags in which Claude Code adds text to a message of the user.
var claudeAdditions = []string{"system-reminder", "user-prompt-submit-hook", "ide_opened_file", "ide_selection"}

func ownsRecord(record transcript.Fields) bool {
	hasKey := func(key string) bool { return record[key].Exists() }
	return slices.Contains(claudeLineTypes, record["type"].Str) || slices.ContainsFunc([]string{"parentUuid", "leafUuid", "isSidechain"}, hasKey)
}

// originOf knows a fork by its first prompt, which keeps its uuid and its time under the fork's session id.
func originOf(opening iter.Seq[gjson.Result], _ string) (origin transcript.Origin) {
	for record := range opening {
		line := parseClaudeLine(record)
		if origin.Began.IsZero() {
			origin.Began = line.at
		}
		if line.kind != "user" {
			continue
		}

		if !line.isSidechain && len(line.uuid) == transcript.UUIDLength {
			origin.Conversation = line.session
			origin.Parent = line.forkedFrom
			origin.Opening = model.Hash(line.uuid, line.at.String())
		}
		break
	}
	return origin
}

// claudeLine holds the fields of a line that are read. The large ones are left unparsed.
type claudeLine struct {
	kind, uuid, session, agent, dir string
	parent, forkedFrom, denial      string
	permissionMode, parentCall      string
	at                              time.Time
	isSidechain                     bool
	// isInjected marks what Claude Code wrote in the user's name.
	isInjected                         bool
	message, content, attachment, data gjson.Result
}

// parseClaudeLine passes over the line once, where a lookup for each field would pass over it many times.
func parseClaudeLine(record gjson.Result) (line claudeLine) {
	for key, value := range record.ForEach {
		switch key.Str {
		case "type":
			line.kind = value.Str
		case "uuid":
			line.uuid = value.Str
		case "parentUuid":
			line.parent = value.Str
		case "sessionId":
			line.session = value.Str
		case "agentId":
			line.agent = value.Str
		case "cwd":
			line.dir = value.Str
		case "forkedFrom":
			line.forkedFrom = value.Get("sessionId").Str
		case "toolDenialKind":
			line.denial = value.Str
		case "permissionMode":
			line.permissionMode = value.Str
		case "parentToolUseID":
			line.parentCall = value.Str
		case "timestamp":
			line.at = transcript.TimeOf(value)
		case "isSidechain":
			line.isSidechain = value.Bool()
		case "isMeta", "isCompactSummary":
			line.isInjected = line.isInjected || value.Bool()
		case "message":
			line.message = value
		case "content":
			line.content = value
		case "attachment":
			line.attachment = value
		case "data":
			line.data = value
		}
	}
	return line
}

type reader struct {
	transcript.LogReader
	// threads holds the main thread, under "", and each subagent's.
	threads map[string]*claudeThread
	// root is the first session in the log. A resumed conversation goes on under another id.
	root string
	// seen holds the lines that were read, since resuming and compacting write some again.
	seen map[string]bool
	// prompts numbers the turns of a log whose lines have no uuid.
	prompts int
	// queue holds the messages that wait for the agent.
	queue []string
	tree  claudeTree
}

type claudeThread struct {
	*transcript.Thread
	// counted holds the tokens of each API message. Every block of a message has a line, which repeats its usage.
	counted map[string]*transcript.Charge
	// early holds results by their call's id, as that of a quick call may be written before the call.
	early map[string]claudeResult
	// unmatched counts, for queued words, how many more of their attachments than of their removals were read.
	unmatched map[string]int
	// beforeCommand is the turn that was open when the user typed a slash command.
	beforeCommand *transcript.Turn
}

// Read returns the turns of a Claude Code transcript.
func Read(r io.Reader, _ string) []*transcript.Turn {
	c := &reader{LogReader: transcript.LogReader{Agent: name}, threads: map[string]*claudeThread{}, seen: map[string]bool{}}
	c.tree = claudeTree{turnOf: map[string]*transcript.Turn{}, earlier: map[*transcript.Turn]*transcript.Turn{}}
	c.Each(r, c.take)

	c.tree.markRewound()
	return c.Finish()
}

func (c *reader) take(record gjson.Result) {
	line := parseClaudeLine(record)
	c.At = line.at
	before := c.mainTurn()
	if line.permissionMode != "" {
		c.NeverAsks = line.permissionMode == "bypassPermissions" || line.permissionMode == "dontAsk"
	}

	switch line.kind {
	case "user", "assistant":
		c.takeMessage(&line)
	case "progress":
		c.takeProgress(&line)
		c.takeElapsed(&line)
	case "attachment", "system":
		t := c.threadOf(&line)
		t.Show(line.attachment.Raw)
		t.Show(line.content.Raw)
		if line.attachment.Get("type").Str == "queued_command" {
			t.takeQueued(line.attachment)
		}
	case "queue-operation":
		c.takeQueueOperation(record.Get("operation").Str, line.content)
	case "declined-call":
		c.takeDeclined(&line, record.Get("call"))
	}

	c.tree.place(&line, before, c.mainTurn())
}

// mainTurn returns the open turn of the main thread, or nil.
func (c *reader) mainTurn() *transcript.Turn {
	if main := c.threads[""]; main != nil {
		return main.Open
	}
	return nil
}

// takeProgress reads a subagent's message, which older transcripts have only inside their parent's lines.
func (c *reader) takeProgress(outer *claudeLine) {
	inner := parseClaudeLine(outer.data.Get("message"))
	if inner.kind != "user" && inner.kind != "assistant" {
		return
	}

	inner.isSidechain = true
	inner.agent = outer.data.Get("agentId").Str
	inner.session = outer.session
	inner.dir = outer.dir
	c.At = inner.at
	c.takeMessage(&inner)
}

// takeElapsed reads how long a command has been running, which tells when it began after the wait for its approval.
func (c *reader) takeElapsed(line *claudeLine) {
	if line.data.Get("type").Str != "bash_progress" || line.at.IsZero() {
		return
	}

	if command := c.threadOf(line).Calls[line.parentCall]; command != nil {
		command.StartedAt(line.at.Add(-transcript.SecondsOf(line.data.Get("elapsedTimeSeconds").Float())))
	}
}

// takeDeclined reads the note of a refusal, which is written before the call's result and sometimes without one.
func (c *reader) takeDeclined(line *claudeLine, declined gjson.Result) {
	id := declined.Get("id").Str
	t := c.threadOf(line)
	for _, other := range c.threads {
		if other.Calls[id] != nil {
			t = other
		}
	}

	if t.Open == nil || id == "" {
		return
	}

	if t.Calls[id] == nil {
		t.Answer(transcript.TimeOf(declined.Get("at")))
		t.takeCall(id, declined.Get("name").Str, declined.Get("input"))
	}
	takeClaudeError(t.Calls[id], declined.Get("message").Str, "declined")
}

func (c *reader) threadOf(line *claudeLine) *claudeThread {
	key := ""
	if line.isSidechain {
		key = "side " + line.agent
	}

	t := c.threads[key]
	if t == nil {
		t = &claudeThread{Thread: transcript.NewThread(&c.LogReader), counted: map[string]*transcript.Charge{}, early: map[string]claudeResult{}, unmatched: map[string]int{}}
		t.Side = line.isSidechain
		c.threads[key] = t
	}
	return t
}

func (c *reader) takeMessage(line *claudeLine) {
	if line.message.Exists() && line.message.Type != gjson.Null && !line.message.IsObject() {
		c.Reject(fmt.Errorf("the line's message is of the wrong type (%s)", strings.ToLower(line.message.Type.String())))
		return
	}

	content := line.message.Get("content")
	if !content.Exists() {
		c.NoteForeign()
		return
	}
	if c.isRepeated(line) {
		return
	}

	t := c.threadOf(line)
	if line.kind == "user" {
		c.takeUser(t, line, content)
		t.Show(content.Raw)
		return
	}

	// Claude Code answers in the model's name when it resumes a conversation, or when the API fails.
	modelName := line.message.Get("model").Str
	if modelName == "<synthetic>" {
		return
	}
	if t.Open == nil {
		t.Resume(c.nextTurn(t, line), line.at)
	}
	t.countTokens(line.message.Get("id").Str, claudeCharge(modelName, line.message.Get("usage")))
	t.takeAnswer(line, content)
}

func (c *reader) isRepeated(line *claudeLine) bool {
	if line.uuid == "" {
		return false
	}

	key := line.kind + line.uuid + strconv.FormatInt(line.at.UnixMicro(), 10)
	repeated := c.seen[key]
	c.seen[key] = true
	return repeated
}

// nextTurn tells a thread where the turn that starts at a line takes place, and returns the turn's id.
func (c *reader) nextTurn(t *claudeThread, line *claudeLine) string {
	c.prompts++
	c.root = cmp.Or(c.root, line.forkedFrom, line.session)

	t.Task = c.root
	t.Dir = cmp.Or(line.dir, t.Dir)
	t.Conversation = line.session
	if line.isSidechain {
		t.Conversation = cmp.Or(line.agent, line.uuid)
	}

	// A real UUID stands alone, since a fork repeats earlier turns under a new session id.
	if len(line.uuid) == transcript.UUIDLength {
		return model.Hash(line.uuid, line.at.String())
	}
	return model.Hash(line.session, line.agent, cmp.Or(line.uuid, strconv.Itoa(c.prompts)), line.at.String())
}

func (t *claudeThread) takeAnswer(line *claudeLine, content gjson.Result) {
	t.Answer(line.at)
	t.Dir = cmp.Or(line.dir, t.Dir)
	t.Say(content.Str)

	for _, block := range content.Array() {
		kind := block.Get("type").Str
		if kind == "text" {
			t.Say(block.Get("text").Str)
		}
		if kind != "tool_use" {
			continue
		}

		id := block.Get("id").Str
		t.takeCall(id, block.Get("name").Str, block.Get("input"))
		if result, written := t.early[id]; written {
			delete(t.early, id)
			t.takeResult(result)
		}
	}
}

// countTokens keeps the largest usage that the lines of an API message give, since the first ones are written before its end.
func (t *claudeThread) countTokens(id string, used *transcript.Charge) {
	if known := t.counted[id]; known != nil {
		if used.Total() > known.Total() {
			known.Requests = used.Requests
		}
		return
	}

	t.Open.Charge(used)
	if id != "" {
		t.counted[strings.Clone(id)] = used
	}
}

func (c *reader) takeUser(t *claudeThread, line *claudeLine, content gjson.Result) {
	var texts []string
	var hasResult, hasImage bool
	for _, block := range content.Array() {
		if !block.IsObject() {
			texts = append(texts, block.Str)
			continue
		}

		switch block.Get("type").Str {
		case "tool_result":
			hasResult = true
			t.takeResult(parseClaudeResult(block, line.denial))
		case "image":
			hasImage = true
		default:
			texts = append(texts, transcript.TextOf(block.Get("text")))
		}
	}

	prompt := t.promptOf(texts)
	if hasResult || line.isInjected {
		return
	}
	if prompt != "" || hasImage {
		c.takePrompt(t, line, prompt)
	}
}

// promptOf returns what the user wrote in a message, and acts on what Claude Code wrote there.
func (t *claudeThread) promptOf(texts []string) string {
	var written []string
	for _, text := range texts {
		if strings.HasPrefix(text, "<system-reminder>") {
			t.takeNotifications(text)
		}
		text = transcript.WithoutElements(text, claudeAdditions...)

		switch {
		case strings.HasPrefix(text, "[Request interrupted by user"):
			t.Interrupt()
		case transcript.HasAnyPrefix(text, "<local-command-stdout>", "<local-command-stderr>"):
			t.endLocalCommand()
		case transcript.HasAnyPrefix(text, "<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>", "Caveat: The messages below", "<system-reminder>"):
		case text != "":
			written = append(written, text)
		}
	}

	return strings.Join(written, "\n")
}

func (c *reader) takePrompt(t *claudeThread, line *claudeLine, prompt string) {
	// A notification takes a number too, so that the turns after it keep their ids.
	id := c.nextTurn(t, line)

	switch {
	case transcript.IsNotification(prompt):
		t.takeNotifications(prompt)
	case transcript.HasAnyPrefix(prompt, "<command-name>", "<command-message>"):
		name := cmp.Or(transcript.Element(prompt, "command-name"), transcript.Element(prompt, "command-message"))
		t.beforeCommand = t.Open
		t.Begin(id, strings.TrimSpace(name+" "+transcript.Element(prompt, "command-args")), line.at)
	case prompt == "Warmup":
		t.Begin(id, prompt, line.at).Discarded = true
	default:
		t.Hear(prompt)
		t.beforeCommand = nil
		clear(t.unmatched)
		t.Begin(id, prompt, line.at)
	}
}

// endLocalCommand goes back to the turn before a slash command that never reached the model.
func (t *claudeThread) endLocalCommand() {
	if t.beforeCommand != nil && !t.Open.Answered {
		t.Open = t.beforeCommand
	}
	t.beforeCommand = nil
}
