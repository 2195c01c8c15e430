package opencode

import (
	"cmp"
	"io"
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

func ownsRecord(record transcript.Fields) bool {
	info := record["info"]
	return strings.HasPrefix(info.Get("id").Str, "ses_") || info.Get("projectID").Exists() && info.Get("directory").Exists()
}

func originOf(opening iter.Seq[gjson.Result], _ string) transcript.Origin {
	for export := range opening {
		return opencodeSessionOf(export.Get("info")).origin(export.Get("messages.0.info.time.created"))
	}
	return transcript.Origin{}
}

type opencodeSession struct {
	id, parent, dir string
	created         gjson.Result
	// revertedFrom is the first message that the user has undone. opencode deletes those messages at the next prompt.
	revertedFrom string
}

func opencodeSessionOf(info gjson.Result) opencodeSession {
	return opencodeSession{
		id: info.Get("id").Str, parent: info.Get("parentID").Str, dir: info.Get("directory").Str,
		created: info.Get("time.created"), revertedFrom: info.Get("revert.messageID").Str,
	}
}

// origin knows a fork by the time of its first message, which is all that the copy keeps of the original's identity.
func (s opencodeSession) origin(firstMessage gjson.Result) transcript.Origin {
	origin := transcript.Origin{Conversation: s.id, Parent: s.parent, Began: transcript.TimeOf(s.created)}
	if s.parent == "" && firstMessage.Exists() {
		origin.Opening = model.Hash(s.dir, firstMessage.String())
	}
	return origin
}

// opencode reads one session.
type opencode struct {
	*transcript.Thread
	session opencodeSession
	// isReverted is set from the first undone message on.
	isReverted bool
}

func newOpencode(log *transcript.LogReader, session opencodeSession) *opencode {
	o := &opencode{Thread: transcript.NewThread(log), session: session}
	o.Conversation = session.id
	o.Task = cmp.Or(session.parent, session.id)
	o.Dir = session.dir
	o.Side = session.parent != ""
	return o
}

// Read returns the turns of what `opencode export` wrote.
func Read(r io.Reader, _ string) []*transcript.Turn {
	log := &transcript.LogReader{Agent: name}
	log.Each(r, func(export gjson.Result) {
		messages := export.Get("messages")
		if !messages.IsArray() {
			log.NoteForeign()
			return
		}

		o := newOpencode(log, opencodeSessionOf(export.Get("info")))
		for _, message := range messages.ForEach {
			o.take(message.Get("info.id").Str, message.Get("info"), message.Get("parts").Array())
		}
	})
	return log.Finish()
}

func (o *opencode) take(id string, info gjson.Result, parts []gjson.Result) {
	o.isReverted = o.isReverted || id != "" && id == o.session.revertedFrom

	switch info.Get("role").Str {
	case "user":
		o.takeUser(info, parts)
	case "assistant":
		o.takeAnswer(info, parts)
	default:
		o.Log.NoteForeign()
	}
}

// turnID leaves out the ids of the session and the message, since a fork gives its copies new ones.
func (o *opencode) turnID(info gjson.Result, prompt string) string {
	created := info.Get("time.created").String()
	if o.Side || created == "" {
		return model.Hash(o.session.id, created, info.Get("id").Str)
	}
	return model.Hash(created, prompt)
}

func (o *opencode) takeUser(info gjson.Result, parts []gjson.Result) {
	var written []string
	isCommand := false
	for _, part := range parts {
		switch part.Get("type").Str {
		case "text":
			if !part.Get("synthetic").Bool() && !part.Get("ignored").Bool() {
				written = append(written, part.Get("text").Str)
			}
		case "subtask":
			isCommand = true
			written = append(written, cmp.Or(part.Get("description").Str, part.Get("prompt").Str))
		}
	}

	if prompt := strings.TrimSpace(strings.Join(written, "\n")); prompt != "" {
		if !isCommand && !o.Side {
			o.Hear(prompt)
		}
		turn := o.Begin(o.turnID(info, prompt), prompt, transcript.TimeOf(info.Get("time.created")))
		if o.isReverted {
			turn.Rewind()
		}
	}

	for _, part := range parts {
		o.Show(part.Get("text").Raw)
	}
}

func (o *opencode) takeAnswer(info gjson.Result, parts []gjson.Result) {
	created := transcript.TimeOf(info.Get("time.created"))
	if o.Open == nil {
		o.Resume(o.turnID(info, ""), created)
	}
	o.Answer(created)
	o.Answer(transcript.TimeOf(info.Get("time.completed")))
	o.Open.Charge(opencodeCharge(info))

	for _, part := range parts {
		switch part.Get("type").Str {
		case "tool":
			o.takeCall(part.Get("tool").Str, part.Get("state").Map())
		case "text":
			// The summary that replaces a long history is no reply.
			if !info.Get("summary").Bool() && !part.Get("synthetic").Bool() {
				o.Say(part.Get("text").Str)
			}
		}
	}
	if info.Get("error.name").Str == "MessageAbortedError" {
		o.Interrupt()
	}
}

func (o *opencode) takeCall(tool string, state transcript.Fields) {
	status := state["status"].Str
	// A pending call's arguments are still arriving.
	if status == "pending" {
		return
	}

	c := o.Call("", tool, state["input"].Value())
	c.Began = transcript.TimeOf(state["time"].Get("start"))
	o.Log.At = transcript.TimeOf(state["time"].Get("end"))

	switch status {
	case "completed":
		output := state["output"]
		o.Show(output.Raw)
		takeOpencodeOutput(c, transcript.WithoutElements(output.Str, "nightlearn"), state["metadata"])
	case "error":
		takeOpencodeError(c, state["error"].Str)
	}
}

// takeOpencodeOutput reads a completed call, which a command is whatever its exit code.
func takeOpencodeOutput(c *transcript.Call, output string, metadata gjson.Result) {
	if c.Step.Action == "invalid" {
		c.Fail(output)
		return
	}
	if c.Step.Action != "bash" {
		c.Succeed(output)
		return
	}

	code := metadata.Get("exit")
	if code.Type != gjson.Null {
		c.Exit(code.Int(), output)
		return
	}

	note := cmp.Or(transcript.Element(output, "shell_metadata"), transcript.Element(output, "bash_metadata"))
	switch {
	case strings.Contains(note, "User aborted"):
		c.Refuse("")
	case strings.Contains(note, "exceeding timeout"):
		c.Fail(transcript.WithoutElements(output, "shell_metadata", "bash_metadata") + "\n" + note)
	case code.Exists():
		// A signal ended it.
		c.Cancel()
	default:
		c.Succeed(output)
	}
}

func takeOpencodeError(c *transcript.Call, failure string) {
	switch message := strings.TrimPrefix(failure, "Error: "); {
	case transcript.IsStop(message):
		c.Stop(message)
	case strings.HasPrefix(message, "The user rejected permission"):
		_, reason, _ := strings.Cut(message, "following feedback:")
		c.Refuse(reason)
	case transcript.HasAnyPrefix(message, "Tool execution aborted", "The user dismissed"):
		c.Refuse("")
	case strings.HasPrefix(message, "The user has specified a rule"):
		c.Deny()
	default:
		c.Fail(failure)
	}
}

// opencodeCharge reads a message of opencode. Whether its output includes the reasoning depends on the version, and its total tells.
func opencodeCharge(info gjson.Result) *transcript.Charge {
	tokens := info.Get("tokens")
	total := transcript.Count(tokens.Get("total"))

	r := transcript.Request{Model: strings.Clone(info.Get("modelID").Str)}
	r.Input = transcript.Count(tokens.Get("input"))
	r.CacheWrite = transcript.Count(tokens.Get("cache.write"))
	r.CacheRead = transcript.Count(tokens.Get("cache.read"))
	r.Output = transcript.Count(tokens.Get("output"))
	if r.Total() != total {
		r.Output += transcript.Count(tokens.Get("reasoning"))
	}
	return &transcript.Charge{Requests: []transcript.Request{r}, Stated: total}
}
