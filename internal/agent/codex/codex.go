// Package codex is all that Nightlearn knows of Codex: its transcripts, its hooks, its settings, and how to run it headless.
package codex

import (
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const name, program = "codex", "codex"

// Agent describes Codex.
var Agent = &agent.Agent{
	Name: name, Title: "Codex", Program: program,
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
