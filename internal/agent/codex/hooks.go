package codex

import (
	"bytes"
	"io"
	"os"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

var moments = map[string]agent.Moment{
	"SessionStart": agent.ContextStart, "SubagentStart": agent.ContextStart, "UserPromptSubmit": agent.Prompt,
	"PreToolUse": agent.BeforeCall, "PostToolUse": agent.AfterCall,
	"Stop": agent.TurnEnd, "SubagentStop": agent.TurnEnd, "Interrupt": agent.TurnEnd, "SessionEnd": agent.ConversationEnd,
}

func readEvent(e *agent.Event, payload gjson.Result) error {
	if e.Moment != agent.AfterCall {
		return nil
	}

	tail, _, err := agent.ReadTail(e.Transcript, agent.EndOfFile)
	code, isKnown := exitCodeOf(tail, payload.Get("tool_use_id").Str)
	output := payload.Get("tool_response").String()

	if isKnown {
		e.Step = e.Call().Exited(code, output)
		return err
	}

	// The rollout may lag behind. An output without an exit code is judged by its text.
	e.Step = e.Call().Step()
	e.Step.Output = transcript.Clip(output)
	return err
}

// latestTurns reads the outline of what came before the tail, since a turn's id is its number in the whole rollout.
func latestTurns(e *agent.Event, offset int64) ([]*transcript.Turn, error) {
	tail, start, err := agent.ReadTail(e.Transcript, offset-agent.LookBack)
	if err != nil || len(tail) == 0 {
		return nil, err
	}

	file, err := os.Open(e.Transcript)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	outline, err := outlineOf(io.LimitReader(file, start))
	if err != nil {
		return nil, err
	}

	turns := Read(io.MultiReader(bytes.NewReader(outline), bytes.NewReader(tail)), e.Transcript)
	if start == 0 || !bytes.Contains(tail, []byte(rewindMark)) {
		return turns, nil
	}
	return agent.WithRewound(turns, e.Transcript, Read)
}
