package opencode

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

func readEvent(e *agent.Event, payload gjson.Result) error {
	e.Conversation = cmp.Or(payload.Get("root_id").Str, e.Conversation)

	result := payload.Get("tool_response")
	switch thrown := payload.Get("error").Str; {
	case e.Moment != agent.AfterCall || strings.Contains(thrown, transcript.StopMark):
	case thrown != "":
		e.Step = e.Call().Failed(thrown)
	case result.Get("isError").Bool():
		e.Step = e.Call().Failed(result.Get("output").Str)
	default:
		e.Step = stepOf(e.Call(), result.Get("output").Str, result.Get("metadata"))
	}
	return nil
}

func writeReply(_ *agent.Event, r agent.Reply) any {
	return map[string]string{"context": r.Context, "stop": r.Stop, "notice": r.Notice}
}

// latestTurns reads the messages that the plugin sends along, since opencode keeps no file for a conversation.
func latestTurns(e *agent.Event, _ int64) ([]*transcript.Turn, error) {
	export := e.Payload.Get("export")
	if !export.Exists() {
		return nil, nil
	}

	turns := Read(strings.NewReader(export.Raw), "")
	for _, turn := range turns {
		turn.TaskID = e.Conversation
	}
	return turns, nil
}

// stepOf returns the step of a call that opencode has run.
func stepOf(l transcript.LiveCall, output string, metadata gjson.Result) wire.Step {
	return l.EndedBy(func(c *transcript.Call) { takeOpencodeOutput(c, output, metadata) })
}
