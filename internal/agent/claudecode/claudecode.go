// Package claudecode is all that Nightlearn knows of Claude Code: its transcripts, its hooks, its settings, and how to run it headless.
package claudecode

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const name, program = "claude-code", "claude"

// Agent describes Claude Code.
var Agent = &agent.Agent{
	Name: name, Title: "Claude Code", Program: program, Resume: []string{"--resume"},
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

var moments = map[string]agent.Moment{
	"SessionStart": agent.ContextStart, "SubagentStart": agent.ContextStart, "UserPromptSubmit": agent.Prompt,
	"PreToolUse": agent.BeforeCall, "PostToolUse": agent.AfterCall, "PostToolUseFailure": agent.AfterCall,
	"Stop": agent.TurnEnd, "SubagentStop": agent.TurnEnd, "SessionEnd": agent.ConversationEnd,
}

func readEvent(e *agent.Event, payload gjson.Result) error {
	switch e.Name {
	case "PostToolUse":
		output := payload.Get("tool_response")
		if output.Get("stdout").Exists() {
			e.Step = e.Call().Exited(0, output.Get("stdout").Str+"\n"+output.Get("stderr").Str)
		} else {
			e.Step = e.Call().Exited(0, output.String())
		}
	case "PostToolUseFailure":
		if failure := payload.Get("error").Str; failure != "" && !payload.Get("is_interrupt").Bool() {
			e.Step = e.Call().Failed(failure)
		}
	}
	return nil
}

func latestTurns(e *agent.Event, offset int64) ([]*transcript.Turn, error) {
	if err := awaitClosingWords(e, offset); err != nil {
		return nil, err
	}

	tail, start, err := agent.ReadTail(e.Transcript, offset-agent.LookBack)
	if err != nil {
		return nil, err
	}

	turns := Read(bytes.NewReader(tail), e.Transcript)
	turns = slices.DeleteFunc(turns, func(turn *transcript.Turn) bool { return turn.Side && e.Name != "SubagentStop" })

	// A prompt that goes on from before the tail may have left turns behind there.
	if start > 0 && slices.ContainsFunc(turns, func(turn *transcript.Turn) bool { return turn.Prompted && turn.FollowsUnseen }) {
		return agent.WithRewound(turns, e.Transcript, Read)
	}
	return turns, nil
}

// awaitClosingWords gives Claude Code a moment to write the end of a turn, which it may do after the Stop event.
// What comes later still is captured with the next prompt.
func awaitClosingWords(e *agent.Event, offset int64) error {
	const limit, pause = 500 * time.Millisecond, 20 * time.Millisecond

	closing := strings.TrimSpace(e.Payload.Get("last_assistant_message").Str)
	for start := time.Now(); closing != "" && time.Since(start) < limit; time.Sleep(pause) {
		tail, _, err := agent.ReadTail(e.Transcript, offset)
		if err != nil {
			return err
		}

		for _, line := range slices.Backward(bytes.Split(tail, []byte("\n"))) {
			if gjson.GetBytes(line, "type").Str != "assistant" {
				continue
			}

			said := strings.TrimSpace(gjson.GetBytes(line, "message.content.@reverse.0.text").Str)
			if said != "" && strings.HasSuffix(closing, said) {
				return nil
			}
			break
		}
	}

	return nil
}
