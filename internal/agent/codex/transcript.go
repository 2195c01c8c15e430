package codex

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// copyTime is how long after a fork's first line its parent's lines may still be written.
const copyTime = 500 * time.Millisecond

var (
	// codexContext is what Codex itself writes in the user's name. Its own tags have an underscore, except for a few.
	codexContext = lazyregexp.New(`^(?:<(?:[a-z]+_[a-z_]+|skill|instructions|permissions)[ >]|# AGENTS\.md instructions|` +
		`Warning: (?:apply_patch was requested|The maximum number of unified exec))`)
	// codexUnnumbered is a message that takes no place in the numbering of turns, from which stored runs have their ids.
	codexUnnumbered = lazyregexp.New(`^(?:<[a-z_]+>|# AGENTS\.md instructions)`)
	codexImage      = lazyregexp.New(`^(?:<image\b[^>]*>\s*</image>\s*)+`)
	// timeOrderedID is a version 7 UUID. Two of them sort by the time when they were made.
	timeOrderedID = lazyregexp.New(`^[0-9a-f]{8}-[0-9a-f]{4}-7`)
)

func ownsRecord(record transcript.Fields) bool {
	return slices.Contains([]string{"session_meta", "response_item", "turn_context", "event_msg"}, record["type"].Str)
}

func originOf(opening iter.Seq[gjson.Result], _ string) transcript.Origin {
	for record := range opening {
		if record.Get("type").Str == "session_meta" {
			meta := record.Get("payload")
			return transcript.Origin{Conversation: meta.Get("id").Str, Parent: codexParent(meta)}
		}
	}
	return transcript.Origin{}
}

func codexParent(meta gjson.Result) string {
	// Only a subagent has a session other than its own id, and that is the root of all the subagents.
	if session := meta.Get("session_id").Str; session != "" && session != meta.Get("id").Str {
		return session
	}
	return cmp.Or(meta.Get("parent_thread_id").Str, meta.Get("source.subagent.thread_spawn.parent_thread_id").Str, meta.Get("forked_from_id").Str)
}

type reader struct {
	transcript.LogReader
	*transcript.Thread

	// sessions holds the rollout's own id, and then those of the ancestors whose lines it copies.
	sessions []string
	began    time.Time
	// copying is set while the lines are a copy of an ancestor's.
	copying bool
	// ownFrom is the ordinal of the rollout's first line of its own, if it says so.
	ownFrom int64
	// path is the rollout's file. branch sets its turns apart from those of the thread's other rollouts, and is empty for the first.
	path, branch string

	turnID      string
	turnsByID   map[string]*transcript.Turn
	seen        map[string]bool
	model       string
	totalTokens int64
	totalCounts wire.TokenCounts
	// standing holds the turns that the user began and has not rolled back.
	standing []*transcript.Turn
	// These number the turns that the user began, those of them that start with a tag, and those that another agent began.
	prompts, taggedPrompts, assignments int

	scripts map[string]*codexScript
	// scripted holds the calls that scripts spell out, until an event reports on them.
	scripted []*transcript.Call
}

// Read returns the turns of a Codex rollout.
func Read(r io.Reader, path string) []*transcript.Turn {
	c := &reader{LogReader: transcript.LogReader{Agent: name}, path: path, turnsByID: map[string]*transcript.Turn{}, seen: map[string]bool{}, scripts: map[string]*codexScript{}}
	c.Thread = transcript.NewThread(&c.LogReader)
	c.Each(r, c.take)
	return c.Finish()
}

func (c *reader) take(record gjson.Result) {
	var kind string
	var at time.Time
	var payload, ordinal gjson.Result
	for key, value := range record.ForEach {
		switch key.Str {
		case "type":
			kind = value.Str
		case "timestamp":
			at = transcript.TimeOf(value)
		case "ordinal":
			ordinal = value
		case "payload":
			payload = value
		}
	}

	if !payload.IsObject() {
		c.NoteForeign()
		return
	}
	if ordinal.Exists() && c.isRepeated(ordinal.Raw+" "+at.String()) {
		return
	}
	if c.ownFrom > 0 && ordinal.Int() >= c.ownFrom {
		c.endCopy()
	}

	// A copied line has the time of the copy.
	c.At = at
	if c.copying {
		c.At = time.Time{}
	}

	switch kind {
	case "session_meta":
		c.takeSession(payload, at)
	case "turn_context":
		c.Dir = cmp.Or(payload.Get("cwd").Str, c.Dir)
		c.turnID = cmp.Or(payload.Get("turn_id").Str, c.turnID)
		c.NeverAsks = payload.Get("approval_policy").Str == "never"
		c.model = cmp.Or(strings.Clone(payload.Get("model").Str), c.model)
	case "response_item":
		c.takeItem(payload, at)
	case "event_msg":
		c.takeEvent(payload)
	case "world_state", "compacted":
	default:
		c.NoteForeign()
	}
}

func (c *reader) isRepeated(key string) bool {
	repeated := c.seen[key]
	c.seen[key] = true
	return repeated
}

func (c *reader) takeSession(meta gjson.Result, at time.Time) {
	id := meta.Get("id").Str
	if slices.Contains(c.sessions, id) {
		return
	}
	c.sessions = append(c.sessions, id)
	c.Task = cmp.Or(codexParent(meta), id)

	if len(c.sessions) > 1 {
		c.copying = true
		return
	}

	c.began = at
	c.Dir = meta.Get("cwd").Str
	c.Remote = meta.Get("git.repository_url").Str
	c.Side = meta.Get("source.subagent").Exists()
	c.ownFrom = meta.Get("subagent_history_start_ordinal").Int()
	if c.continuesThread(meta) {
		c.branch = model.Hash(meta.Get("history_base.end_ordinal_exclusive").Raw, at.String())[:8] + "-"
	}
}

// continuesThread reports whether the rollout is a later one of its thread, which Codex starts when the user edits an earlier prompt.
// It has the thread's id, and only points to the turns before it. A fork's first rollout may also point to those of its parent.
func (c *reader) continuesThread(meta gjson.Result) bool {
	id := meta.Get("id").Str
	if id != "" && strings.Contains(path.Base(c.path), id+"_") {
		return true
	}

	base := meta.Get("history_base")
	return base.IsObject() && (codexParent(meta) == "" || base.Get("thread_id").Str == id)
}

// endCopy leaves the ancestors' last turn behind, so that nothing of the fork's own is added to it.
func (c *reader) endCopy() {
	if !c.copying {
		return
	}
	c.copying = false
	c.Open = nil
	c.Objection = nil
}

// author returns the session in which a turn that starts now was first written, which in a fork may be an ancestor.
func (c *reader) author(at time.Time) string {
	if len(c.sessions) == 0 {
		return ""
	}
	if !c.copying {
		return c.sessions[0]
	}

	author := c.sessions[len(c.sessions)-1]
	if timeOrderedID.MatchString(c.turnID) && timeOrderedID.MatchString(c.sessions[0]) {
		if i := slices.IndexFunc(c.sessions, func(id string) bool { return id < c.turnID }); i >= 0 {
			author = c.sessions[i]
		}
	} else if c.ownFrom == 0 && at.Sub(c.began) > copyTime {
		author = c.sessions[0]
	}

	if author == c.sessions[0] {
		c.endCopy()
	}
	return author
}

// beginTurn gives a copied turn the id that it has in its own rollout, so that it is stored once.
func (c *reader) beginTurn(number, task string, at time.Time) *transcript.Turn {
	c.Conversation = c.author(at)
	turn := c.Begin(model.Hash(c.Conversation)+"-"+c.branch+number, task, at)

	// A copy whose end is marked leaves out the events that hold the exit codes.
	turn.Discarded = c.copying && c.ownFrom > 0
	if c.turnID != "" {
		c.turnsByID[c.turnID] = turn
	}
	return turn
}

func (c *reader) takeItem(item gjson.Result, at time.Time) {
	kind := item.Get("type").Str
	switch {
	case kind == "agent_message":
		c.takeAssignment(transcript.TextOf(item.Get("content")), at)
	case strings.HasSuffix(kind, "_call"):
		c.work(at)
		c.takeCall(kind, item)
	case strings.HasSuffix(kind, "_output"):
		c.takeOutput(item)
	case kind == "message", kind == "":
		c.takeMessage(item, at)
	}
}

// work notes that the agent is at work, even if the rollout starts in the middle of a turn.
func (c *reader) work(at time.Time) {
	if c.Open == nil {
		c.beginTurn(fmt.Sprint("after-", c.prompts), "", at).Prompted = false
	}
	c.Answer(at)
}

func (c *reader) takeMessage(message gjson.Result, at time.Time) {
	content := message.Get("content")
	switch message.Get("role").Str {
	case "assistant":
		c.work(at)
		c.Say(transcript.TextOf(content))
	case "user":
		c.takeUser(transcript.TextOf(content), at)
		c.Show(content.Raw)
	case "":
		c.NoteForeign()
	default:
		c.Show(content.Raw)
	}
}

func (c *reader) takeUser(text string, at time.Time) {
	if strings.HasPrefix(text, "<turn_aborted>") {
		c.Interrupt()
	}

	numbered := !codexUnnumbered.MatchString(text)
	if numbered {
		c.prompts++
	}
	if codexContext.MatchString(text) || transcript.IsSendBack(text) {
		return
	}

	number := fmt.Sprint(c.prompts)
	if !numbered {
		c.taggedPrompts++
		number = fmt.Sprint("tagged-", c.taggedPrompts)
	}

	// An editor puts the open files before the request.
	if _, request, found := strings.Cut(text, "## My request for Codex:"); found {
		text = request
	}
	text = strings.TrimSpace(codexImage.ReplaceAllString(text, ""))

	// What a fork is asked first is no reply to its parent's last turn.
	c.author(at)
	if !c.Side || c.copying {
		c.Hear(text)
	}
	c.standing = append(c.standing, c.beginTurn(number, text, at))
}

// takeAssignment begins a subagent's turn. The payload is often encrypted, and then only the task's name is known.
func (c *reader) takeAssignment(message string, at time.Time) {
	header, payload, _ := strings.Cut(message, "Payload:")
	if !strings.HasPrefix(header, "Message Type: NEW_TASK") {
		return
	}
	_, name, _ := strings.Cut(header, "Task name: ")
	name, _, _ = strings.Cut(name, "\n")

	c.assignments++
	task := cmp.Or(strings.TrimSpace(payload), strings.ReplaceAll(path.Base(name), "_", " "))
	c.beginTurn(fmt.Sprint("task-", c.assignments), task, at)
}

func (c *reader) takeEvent(event gjson.Result) {
	switch event.Get("type").Str {
	case "task_started":
		c.turnID = event.Get("turn_id").Str
	case "turn_aborted":
		if event.Get("reason").Str == "interrupted" {
			c.Interrupt()
		}
	case "thread_rolled_back":
		c.rollBack(event.Get("num_turns").Int())
	case "token_count":
		c.countTokens(event.Get("info"))
	case "exec_command_end":
		if command := c.Calls[event.Get("call_id").Str]; command != nil && !command.IsPoll {
			endCodexCommand(command, event.Map())
		}
	case "item_completed":
		c.takeCompleted(event)
	}
}

// rollBack marks the latest turns that the user began and has not taken back before.
func (c *reader) rollBack(turns int64) {
	kept := len(c.standing) - int(min(max(0, turns), int64(len(c.standing))))
	for _, turn := range c.standing[kept:] {
		turn.Rewind()
	}

	c.standing = c.standing[:kept]
	// The next prompt is no reply to a turn that is gone.
	c.Objection = nil
}
