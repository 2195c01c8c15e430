// Package claudecode is all that Nightlearn knows of Claude Code: its transcripts, its hooks, its settings, and how to run it headless.
package claudecode

import (
	"context"
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const name, program = "claude-code", "claude"

// Agent describes Claude Code.
var Agent = &agent.Agent{
	Name: name, Title: "Claude Code", Program: program,
	InstructionFiles: []string{"CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"},
	Moments:          moments, Read: readEvent, Write: agent.WriteReply, Turns: latestTurns,
	Folder:  settingsFolder,
	History: func(home string) []string { return []string{filepath.Join(settingsFolder(home), "projects")} },
	Edits:   edits, Distrust: distrust,

	Gated:     gate.Events{Before: "PreToolUse", After: "PostToolUse"},
	Variables: []string{"CLAUDE_CONFIG_DIR"},
	Log:       transcript.Format{Agent: name, Read: Read, Owns: ownsRecord, Origin: originOf},
	SideFiles: `\.meta\.json|/sessions-index\.json|/tool-results/[^/]*`,
	Preset:    preset,
}

func settingsFolder(home string) string { return agent.FolderOf("CLAUDE_CONFIG_DIR", home, ".claude") }

func edits(s agent.Setup) []agent.Edit {
	hooks := agent.HookList{Agent: name, Moments: moments, Timeout: func(string) int { return agent.HookSeconds }}

	return []agent.Edit{
		s.EditJSON(filepath.Join(settingsFolder(s.UserHome), "settings.json"), hooks.Edit),
		s.EditJSON(filepath.Join(agent.FolderOf("CLAUDE_CONFIG_DIR", s.UserHome), ".claude.json"), func(s agent.Setup, root agent.JSONObject) error {
			return s.EditServer(root, "mcpServers", agent.Field{Name: "type", Value: "stdio"}, agent.Field{Name: "command", Value: s.Program}, agent.Field{Name: "args", Value: s.ServerArgs(name)})
		}),
	}
}

func distrust(_ context.Context, s agent.Setup) (string, error) {
	settings, err := agent.ReadSettings(filepath.Join(settingsFolder(s.UserHome), "settings.json"))
	if settings.Get("disableAllHooks").Bool() {
		return "Its settings have disableAllHooks. Take that out.", err
	}
	return "", err
}
