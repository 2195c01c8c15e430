// Package codex is all that Nightlearn knows of Codex: its transcripts, its hooks, its settings, and how to run it headless.
package codex

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const name, program = "codex", "codex"

// Agent describes Codex.
var Agent = &agent.Agent{
	Name: name, Title: "Codex", Program: program, Resume: []string{"resume"},
	InstructionFiles: []string{"AGENTS.md", "AGENTS.override.md"},
	AfterConnect:     trustInCodex,
	Moments:          moments, Read: readEvent, Write: agent.WriteReply, Turns: latestTurns,
	Folder: settingsFolder,
	History: func(home string) []string {
		return []string{filepath.Join(settingsFolder(home), "sessions"), filepath.Join(settingsFolder(home), "archived_sessions")}
	},
	Edits: edits, Distrust: distrust,

	Gated:     gate.Events{Before: "PreToolUse", After: "PostToolUse"},
	Variables: []string{"CODEX_HOME"},
	Log:       transcript.Format{Agent: name, Read: Read, Owns: ownsRecord, Origin: originOf},
	SideFiles: `/auth\.json`,
	Preset:    preset,
}

func settingsFolder(home string) string { return agent.FolderOf("CODEX_HOME", home, ".codex") }

func edits(s agent.Setup) []agent.Edit {
	// Codex allows less time to the hooks that keep its user waiting.
	timeout := func(event string) int {
		if event == "SessionEnd" || event == "Interrupt" {
			return 3
		}
		return agent.HookSeconds
	}
	hooks := agent.HookList{Agent: name, Moments: moments, Timeout: timeout}

	return []agent.Edit{
		s.EditJSON(filepath.Join(settingsFolder(s.UserHome), "hooks.json"), hooks.Edit),
		{Path: filepath.Join(settingsFolder(s.UserHome), "config.toml"), Apply: func(before string) (string, error) { return editCodexServer(s, before) }},
	}
}

var moments = map[string]agent.Moment{
	"SessionStart": agent.ContextStart, "SubagentStart": agent.ContextStart, "UserPromptSubmit": agent.Prompt,
	"PreToolUse": agent.BeforeCall, "PostToolUse": agent.AfterCall,
	"Stop": agent.TurnEnd, "SubagentStop": agent.TurnEnd, "Interrupt": agent.TurnEnd, "SessionEnd": agent.ConversationEnd,
}

func readEvent(e *agent.Event, payload gjson.Result) error {
	e.IsInterruption = e.Name == "Interrupt"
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
