package agents

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

var codexMoments = map[string]moment{
	"SessionStart": contextStart, "SubagentStart": contextStart, "UserPromptSubmit": prompt,
	"PreToolUse": beforeCall, "PostToolUse": afterCall,
	"Stop": turnEnd, "SubagentStop": turnEnd, "Interrupt": turnEnd, "SessionEnd": conversationEnd,
}

var codex = &Agent{
	Name: transcript.CodexAgent, Title: "Codex", Program: "codex",
	instructionFiles: []string{"AGENTS.md", "AGENTS.override.md"},
	AfterConnect:     trustInCodex,
	moments:          codexMoments, read: readCodexEvent, write: writeClaudeReply, turns: codexTurns,
	folder: codexFolder,
	history: func(home string) []string {
		return []string{filepath.Join(codexFolder(home), "sessions"), filepath.Join(codexFolder(home), "archived_sessions")}
	},
	edits: codexEdits, distrust: codexDistrust,
}

func codexFolder(home string) string { return folderOf("CODEX_HOME", home, ".codex") }

func readCodexEvent(e *event, payload gjson.Result) error {
	if e.moment != afterCall {
		return nil
	}

	tail, _, err := readTail(e.transcript, endOfFile)
	code, isKnown := transcript.CodexExitCode(tail, payload.Get("tool_use_id").Str)
	output := payload.Get("tool_response").String()

	if isKnown {
		e.step = e.call().Exited(code, output)
		return err
	}

	// The rollout may lag behind. An output without an exit code is judged by its text.
	e.step = e.call().Step()
	e.step.Output = transcript.Clip(output)
	return err
}

// codexTurns reads the outline of what came before the tail, since a turn's id is its number in the whole rollout.
func codexTurns(e *event, offset int64) ([]*transcript.Turn, error) {
	tail, start, err := readTail(e.transcript, offset-lookBack)
	if err != nil || len(tail) == 0 {
		return nil, err
	}

	file, err := os.Open(e.transcript)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	outline, err := transcript.CodexOutline(io.LimitReader(file, start))
	if err != nil {
		return nil, err
	}

	turns := transcript.Codex(io.MultiReader(bytes.NewReader(outline), bytes.NewReader(tail)), e.transcript)
	if start == 0 || !bytes.Contains(tail, []byte(transcript.CodexRewindMark)) {
		return turns, nil
	}
	return withRewound(turns, e.transcript, transcript.Codex)
}

func codexEdits(s Setup) []edit {
	// Codex allows less time to the hooks that keep its user waiting.
	timeout := func(event string) int {
		if event == "SessionEnd" || event == "Interrupt" {
			return 3
		}
		return hookSeconds
	}
	hooks := hookList{agent: transcript.CodexAgent, moments: codexMoments, timeout: timeout}

	return []edit{
		s.editJSON(filepath.Join(codexFolder(s.UserHome), "hooks.json"), hooks.edit),
		{path: filepath.Join(codexFolder(s.UserHome), "config.toml"), apply: s.editCodexServer},
	}
}
