package gemini

import (
	"bytes"
	"errors"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const geminiEscapeNote = "In these notes, &lt; and &gt; stand for the less-than and greater-than signs. Type the signs themselves in a command."

var moments = map[string]agent.Moment{
	"SessionStart": agent.ContextStart, "BeforeAgent": agent.Prompt,
	"BeforeTool": agent.BeforeCall, "AfterTool": agent.AfterCall,
	"AfterAgent": agent.TurnEnd, "SessionEnd": agent.ConversationEnd,
}

func readEvent(e *agent.Event, payload gjson.Result) error {
	e.Watch.Mark = summaryMark

	switch e.Moment {
	case agent.Prompt:
		e.Prompt = userPrompt(e.Prompt)
	case agent.AfterCall:
		e.Step = stepOf(e.Call(), payload.Get("tool_response"))
	default:
		return nil
	}

	// PreCompress fires before every request, whether it compacts or not. Only the chat shows that it did.
	chat, err := agent.ReadWhole(e.Transcript)
	e.Compactions = countCompactions(chat)

	// A line that is still being written is left for the next look.
	e.Watch.Offset = bytes.LastIndexByte(chat, '\n') + 1
	return err
}

func writeReply(e *agent.Event, r agent.Reply) any {
	if r.Stop != "" {
		return agent.HookOutput{Notice: r.Notice, Decision: "deny", Reason: r.Stop}
	}

	// Gemini CLI escapes angle brackets in added context, which would spoil a redirection or a placeholder in a command.
	if strings.ContainsAny(r.Context, "<>") {
		r.Context += "\n" + geminiEscapeNote
	}
	return agent.WriteReply(e, r)
}

// latestTurns reads the whole chat, in which any line may update an earlier message, and the chats of its subagents, which have no events.
func latestTurns(e *agent.Event, _ int64) ([]*transcript.Turn, error) {
	folder := filepath.Join(filepath.Dir(e.Transcript), filepath.Base(e.Session))
	subagents, problems := agent.List(folder)

	var turns []*transcript.Turn
	read := func(path string) {
		chat, err := agent.ReadWhole(path)
		problems = errors.Join(problems, err)
		turns = append(turns, Read(bytes.NewReader(chat), path)...)
	}

	for _, chat := range subagents {
		read(filepath.Join(folder, chat.Name()))
	}
	for _, turn := range turns {
		turn.Amended = true
	}

	read(e.Transcript)
	return turns, problems
}
