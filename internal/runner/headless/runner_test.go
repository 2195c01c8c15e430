package headless_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
)

func settingsFor(script string) config.Runner {
	return config.Runner{NightlyTokens: 10_000, RunTokens: 1000, Timeout: time.Minute, Command: []string{"sh", "-c", script}}
}

func run(t *testing.T, settings config.Runner, prompt string) headless.Result {
	t.Helper()

	folder, err := scratch.New(t.Context(), t.TempDir())
	require.NoError(t, err)
	defer func() { assert.NoError(t, folder.Close()) }()

	result, err := agents.Headless(settings).Run(t.Context(), headless.Job{Folder: folder, Prompt: prompt})
	require.NoError(t, err)
	return result
}

func TestHowARunEnds(t *testing.T) {
	for name, test := range map[string]struct {
		script, agent string
		ending        headless.Ending
		problem       string
	}{
		"it finishes":             {script: "true", ending: headless.Finished},
		"it gives up":             {script: "exit 1", ending: headless.Finished},
		"it cannot work":          {script: "echo not logged in >&2; exit 2", ending: headless.Broken, problem: "sh exited with 2: not logged in"},
		"a signal ends it":        {script: "kill -9 $$", ending: headless.Broken, problem: "sh exited with 137"},
		"it uses too many tokens": {script: `echo '{"tokens": 1001}'; sleep 600`, ending: headless.OutOfTokens},
		"a known agent fails": {
			agent: "codex", script: `[ "$0" = mcp ] && exec echo []; echo '{"type": "turn.failed", "error": {"message": "no credit"}}'; exit 1`,
			ending: headless.Broken, problem: "sh exited with 1: no credit",
		},
	} {
		t.Run(name, func(t *testing.T) {
			settings := settingsFor(test.script)
			settings.Agent = test.agent

			result := run(t, settings, "")
			assert.Equal(t, test.ending, result.Ending)
			assert.Equal(t, test.problem, result.Problem)
		})
	}
}

func TestARunEndsAtItsTimeLimit(t *testing.T) {
	settings := settingsFor("sleep 600")
	settings.Timeout = 100 * time.Millisecond

	assert.Equal(t, headless.OutOfTime, run(t, settings, "").Ending)
}

func TestAMissingAgentIsNamed(t *testing.T) {
	settings := settingsFor("")
	settings.Command = []string{"no-such-agent"}

	result := run(t, settings, "")
	assert.Equal(t, headless.Broken, result.Ending)
	assert.Contains(t, result.Problem, "start no-such-agent")
}

func TestThePromptStaysTextAndMarksTheRun(t *testing.T) {
	const prompt = `--help "$(echo no)" {dir}`
	t.Setenv("NIGHTLEARN_TOKEN", "secret")

	settings := settingsFor(`[ "$(cat)" = "$0" ] && echo "$0 $NIGHTLEARN_OWN_RUN$NIGHTLEARN_TOKEN"`)
	settings.Args = []string{"{prompt}"}

	assert.Equal(t, model.OwnRunMark+"\n"+prompt+" 1", run(t, settings, prompt).Reply)
}

// Each agent runs a command that fails and one that works, uses 330 tokens, and says that it is done.
var outputs = map[string]string{
	"own": "\ufeff" + `{"step": {"action": "shell", "input": "make test", "error": "Exit code 2\nno rule"}, "tokens": 110}` + "\r\n" +
		`{"step": {"action": "shell", "input": "make check"}, "tokens": 330}` + "\r\nDone.",

	"claude-code": `{"type": "assistant", "message": {"id": "m1", "usage": {"input_tokens": 100}, "content": [{"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "make test"}}]}}
{"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "a", "is_error": true, "content": "Exit code 2\nno rule"}]}}
{"type": "assistant", "message": {"id": "m2", "usage": {"input_tokens": 100}, "content": [{"type": "tool_use", "id": "b", "name": "Bash", "input": {"command": "make check"}}]}}
{"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "b", "content": [{"type": "text", "text": "ok"}]}]}}
{"type": "result", "result": "Done.", "usage": {"input_tokens": 100, "cache_read_input_tokens": 200, "output_tokens": 30}}`,

	"codex": `a warning that is no event
{"type": "item.completed", "item": {"type": "command_execution", "command": "/bin/bash -lc 'make test'", "exit_code": 2, "aggregated_output": "no rule"}}
{"type": "item.completed", "item": {"type": "command_execution", "command": "/bin/bash -lc 'make check'", "exit_code": 0, "aggregated_output": "ok"}}
{"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}}
{"type": "turn.completed", "usage": {"input_tokens": 300, "cached_input_tokens": 200, "output_tokens": 30}}`,

	"gemini": `{"type": "tool_use", "tool_id": "a", "tool_name": "run_shell_command", "parameters": {"command": "make test"}}
{"type": "tool_result", "tool_id": "a", "status": "success", "output": "Output: no rule\nExit Code: 2\nProcess Group PGID: 77"}
{"type": "tool_use", "tool_id": "b", "tool_name": "run_shell_command", "parameters": {"command": "make check"}}
{"type": "tool_result", "tool_id": "b", "status": "success", "output": "ok"}
{"type": "message", "role": "assistant", "content": "Do"}
{"type": "message", "role": "assistant", "content": "ne."}
{"type": "result", "stats": {"total_tokens": 330}}`,

	"opencode": `{"type": "tool_use", "part": {"tool": "bash", "state": {"status": "completed", "input": {"command": "make test"}, "output": "no rule", "metadata": {"exit": 2}}}}
{"type": "step_finish", "part": {"id": "p1", "tokens": {"input": 100, "output": 10}}}
{"type": "tool_use", "part": {"tool": "bash", "state": {"status": "completed", "input": {"command": "make check"}, "output": "ok", "metadata": {"exit": 0}}}}
{"type": "text", "part": {"text": "Done."}}
{"type": "step_finish", "part": {"id": "p2", "tokens": {"input": 100, "output": 20, "cache": {"read": 100}}}}`,
}

func TestEachAgentsOutputIsReadInAnyPieces(t *testing.T) {
	for agent, output := range outputs {
		t.Run(agent, func(t *testing.T) {
			// The script lists no MCP servers, and then repeats its prompt a byte at a time.
			settings := settingsFor(`case "$0" in mcp | debug) exec echo {};; esac; tail -n +2 | dd bs=1 2>/dev/null`)
			settings.Agent = agent
			settings.RunTokens, settings.NightlyTokens = 1_000_000, 1_000_000
			result := run(t, settings, output)

			require.Len(t, result.Steps, 2)
			assert.Contains(t, result.Steps[0].Error, "no rule")
			assert.Empty(t, result.Steps[1].Error)
			assert.Equal(t, "Done.", result.Reply)
			assert.EqualValues(t, 330, result.Tokens)
			assert.False(t, result.Estimated)
		})
	}
}

func TestTokensAreEstimatedUntilAnAgentCountsThem(t *testing.T) {
	beforeItsTotal, _, _ := strings.Cut(outputs["codex"], `{"type": "turn.completed"`)

	settings := settingsFor(`[ "$0" = mcp ] && exec echo []; cat; sleep 600`)
	settings.Agent = "codex"
	settings.Price = 2
	result := run(t, settings, beforeItsTotal)

	assert.Equal(t, headless.OutOfTokens, result.Ending)
	assert.True(t, result.Estimated)
	assert.InDelta(t, 2e-6*float64(result.Tokens), *result.CostUSD, 1e-9)
}
