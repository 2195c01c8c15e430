package agents

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

var claudeMoments = map[string]moment{
	"SessionStart": contextStart, "SubagentStart": contextStart, "UserPromptSubmit": prompt,
	"PreToolUse": beforeCall, "PostToolUse": afterCall, "PostToolUseFailure": afterCall,
	"Stop": turnEnd, "SubagentStop": turnEnd, "SessionEnd": conversationEnd,
}

var claudeCode = &Agent{
	Name: transcript.ClaudeCodeAgent, Title: "Claude Code", Program: "claude",
	instructionFiles: []string{"CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"},
	moments:          claudeMoments, read: readClaudeEvent, write: writeClaudeReply, turns: claudeTurns,
	folder:  claudeFolder,
	history: func(home string) []string { return []string{filepath.Join(claudeFolder(home), "projects")} },
	edits:   claudeEdits, distrust: claudeDistrust,
}

func claudeFolder(home string) string { return folderOf("CLAUDE_CONFIG_DIR", home, ".claude") }

func readClaudeEvent(e *event, payload gjson.Result) error {
	switch e.name {
	case "PostToolUse":
		output := payload.Get("tool_response")
		if output.Get("stdout").Exists() {
			e.step = e.call().Exited(0, output.Get("stdout").Str+"\n"+output.Get("stderr").Str)
		} else {
			e.step = e.call().Exited(0, output.String())
		}
	case "PostToolUseFailure":
		if failure := payload.Get("error").Str; failure != "" && !payload.Get("is_interrupt").Bool() {
			e.step = e.call().Failed(failure)
		}
	}
	return nil
}

func writeClaudeReply(e *event, r reply) any {
	output := hookOutput{Notice: r.notice}
	switch {
	case r.stop != "":
		output.Specific = &specificOutput{Event: e.name, Decision: "deny", Reason: r.stop}
	case r.context != "":
		output.Specific = &specificOutput{Event: e.name, Context: r.context}
	}
	return output
}

func claudeTurns(e *event, offset int64) ([]*transcript.Turn, error) {
	if err := awaitClosingWords(e, offset); err != nil {
		return nil, err
	}

	tail, start, err := readTail(e.transcript, offset-lookBack)
	if err != nil {
		return nil, err
	}

	turns := transcript.ClaudeCode(bytes.NewReader(tail), e.transcript)
	turns = slices.DeleteFunc(turns, func(turn *transcript.Turn) bool { return turn.Side && e.name != "SubagentStop" })

	// A prompt that goes on from before the tail may have left turns behind there.
	if start > 0 && slices.ContainsFunc(turns, func(turn *transcript.Turn) bool { return turn.Prompted && turn.FollowsUnseen }) {
		return withRewound(turns, e.transcript, transcript.ClaudeCode)
	}
	return turns, nil
}

// awaitClosingWords gives Claude Code a moment to write the end of a turn, which it may do after the Stop event.
// What comes later still is captured with the next prompt.
func awaitClosingWords(e *event, offset int64) error {
	const limit, pause = 500 * time.Millisecond, 20 * time.Millisecond

	closing := strings.TrimSpace(e.payload.Get("last_assistant_message").Str)
	for start := time.Now(); closing != "" && time.Since(start) < limit; time.Sleep(pause) {
		tail, _, err := readTail(e.transcript, offset)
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

func claudeEdits(s Setup) []edit {
	hooks := hookList{agent: transcript.ClaudeCodeAgent, moments: claudeMoments, timeout: func(string) int { return hookSeconds }}

	return []edit{
		s.editJSON(filepath.Join(claudeFolder(s.UserHome), "settings.json"), hooks.edit),
		s.editJSON(filepath.Join(folderOf("CLAUDE_CONFIG_DIR", s.UserHome), ".claude.json"), func(s Setup, root jsonObject) error {
			return s.editServer(root, "mcpServers", field{"type", "stdio"}, field{"command", s.Program}, field{"args", s.serverArgs(transcript.ClaudeCodeAgent)})
		}),
	}
}

func claudeDistrust(_ context.Context, s Setup) (string, error) {
	settings, err := readSettings(filepath.Join(claudeFolder(s.UserHome), "settings.json"))
	if settings.Get("disableAllHooks").Bool() {
		return "Its settings have disableAllHooks. Take that out.", err
	}
	return "", err
}
