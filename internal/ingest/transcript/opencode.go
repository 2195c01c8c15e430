package transcript

import (
	"cmp"
	"io"
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/model"
)

func isOpencode(record fields) bool {
	info := record["info"]
	return strings.HasPrefix(info.Get("id").Str, "ses_") || info.Get("projectID").Exists() && info.Get("directory").Exists()
}

func opencodeOrigin(opening iter.Seq[gjson.Result], _ string) Origin {
	for export := range opening {
		return opencodeSessionOf(export.Get("info")).origin(export.Get("messages.0.info.time.created"))
	}
	return Origin{}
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
func (s opencodeSession) origin(firstMessage gjson.Result) Origin {
	origin := Origin{Conversation: s.id, Parent: s.parent, Began: timeOf(s.created)}
	if s.parent == "" && firstMessage.Exists() {
		origin.Opening = model.Hash(s.dir, firstMessage.String())
	}
	return origin
}

// opencode reads one session.
type opencode struct {
	*thread
	session opencodeSession
	// isReverted is set from the first undone message on.
	isReverted bool
}

func newOpencode(log *logReader, session opencodeSession) *opencode {
	o := &opencode{thread: newThread(log), session: session}
	o.conversation = session.id
	o.task = cmp.Or(session.parent, session.id)
	o.dir = session.dir
	o.side = session.parent != ""
	return o
}

// Opencode returns the turns of what `opencode export` wrote.
func Opencode(r io.Reader, _ string) []*Turn {
	log := &logReader{agent: OpencodeAgent}
	log.each(r, func(export gjson.Result) {
		messages := export.Get("messages")
		if !messages.IsArray() {
			log.noteForeign()
			return
		}

		o := newOpencode(log, opencodeSessionOf(export.Get("info")))
		for _, message := range messages.ForEach {
			o.take(message.Get("info.id").Str, message.Get("info"), message.Get("parts").Array())
		}
	})
	return log.finish()
}

func (o *opencode) take(id string, info gjson.Result, parts []gjson.Result) {
	o.isReverted = o.isReverted || id != "" && id == o.session.revertedFrom

	switch info.Get("role").Str {
	case "user":
		o.takeUser(info, parts)
	case "assistant":
		o.takeAnswer(info, parts)
	default:
		o.log.noteForeign()
	}
}

// turnID leaves out the ids of the session and the message, since a fork gives its copies new ones.
func (o *opencode) turnID(info gjson.Result, prompt string) string {
	created := info.Get("time.created").String()
	if o.side || created == "" {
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
		if !isCommand && !o.side {
			o.hear(prompt)
		}
		turn := o.begin(o.turnID(info, prompt), prompt, timeOf(info.Get("time.created")))
		if o.isReverted {
			turn.rewind()
		}
	}

	for _, part := range parts {
		o.show(part.Get("text").Raw)
	}
}

func (o *opencode) takeAnswer(info gjson.Result, parts []gjson.Result) {
	created := timeOf(info.Get("time.created"))
	if o.open == nil {
		o.resume(o.turnID(info, ""), created)
	}
	o.answer(created)
	o.answer(timeOf(info.Get("time.completed")))
	o.open.charge(opencodeCharge(info))

	for _, part := range parts {
		switch part.Get("type").Str {
		case "tool":
			o.takeCall(part.Get("tool").Str, part.Get("state").Map())
		case "text":
			// The summary that replaces a long history is no reply.
			if !info.Get("summary").Bool() && !part.Get("synthetic").Bool() {
				o.say(part.Get("text").Str)
			}
		}
	}
	if info.Get("error.name").Str == "MessageAbortedError" {
		o.interrupt()
	}
}

func (o *opencode) takeCall(tool string, state fields) {
	status := state["status"].Str
	// A pending call's arguments are still arriving.
	if status == "pending" {
		return
	}

	c := o.call("", tool, state["input"].Value())
	c.began = timeOf(state["time"].Get("start"))
	o.log.at = timeOf(state["time"].Get("end"))

	switch status {
	case "completed":
		output := state["output"]
		o.show(output.Raw)
		takeOpencodeOutput(c, withoutElements(output.Str, "nightlearn"), state["metadata"])
	case "error":
		takeOpencodeError(c, state["error"].Str)
	}
}

// takeOpencodeOutput reads a completed call, which a command is whatever its exit code.
func takeOpencodeOutput(c *call, output string, metadata gjson.Result) {
	if c.step.Action == "invalid" {
		c.fail(output)
		return
	}
	if c.step.Action != "bash" {
		c.succeed(output)
		return
	}

	code := metadata.Get("exit")
	if code.Type != gjson.Null {
		c.exit(code.Int(), output)
		return
	}

	note := cmp.Or(element(output, "shell_metadata"), element(output, "bash_metadata"))
	switch {
	case strings.Contains(note, "User aborted"):
		c.refuse("")
	case strings.Contains(note, "exceeding timeout"):
		c.fail(withoutElements(output, "shell_metadata", "bash_metadata") + "\n" + note)
	case code.Exists():
		// A signal ended it.
		c.cancel()
	default:
		c.succeed(output)
	}
}

func takeOpencodeError(c *call, failure string) {
	switch message := strings.TrimPrefix(failure, "Error: "); {
	case isStop(message):
		c.stop(message)
	case strings.HasPrefix(message, "The user rejected permission"):
		_, reason, _ := strings.Cut(message, "following feedback:")
		c.refuse(reason)
	case hasAnyPrefix(message, "Tool execution aborted", "The user dismissed"):
		c.refuse("")
	case strings.HasPrefix(message, "The user has specified a rule"):
		c.deny()
	default:
		c.fail(failure)
	}
}
