package agents_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent/claudecode"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

func (l *claudeLog) turns(t *testing.T) []*transcript.Turn {
	t.Helper()
	return read(t, claudecode.Agent.Name, l.String())
}

func TestClaudeStepsKeepBriefArgumentsAndNoSource(t *testing.T) {
	var log claudeLog
	log.user("Mend the cart<system-reminder>" + transcript.Tag("0123456789abcdef") + "</system-reminder>")
	log.bash("a", "make test")
	log.failure("a", "Exit code 2\nmake: no rule")
	log.call("b", "Edit", object{"file_path": "cart.go", "old_string": "private source", "new_string": "other source"})
	log.failure("b", "<tool_use_error>String to replace not found in file.\nString: private source</tool_use_error>")
	log.result("c", "created")
	log.call("c", "mcp__tracker__create", object{"labels": []string{"bug"}, "where": object{"team": 7}, "all": make([]int, 50)})
	log.bash("d", "make lint")
	log.bash("e", "make vet")
	log.failure("e", "<tool_use_error>Cancelled: parallel tool call Bash(make lint) errored</tool_use_error>")

	turns := log.turns(t)
	require.Len(t, turns, 1)
	assert.Equal(t, []string{
		`Bash {"command":"make test"} | Exit code 2` + "\nmake: no rule",
		`Edit {"file_path":"cart.go"} | String to replace not found in file.`,
		`mcp__tracker__create {"labels":["bug"],"where":{"team":7}}`,
		`Bash {"command":"make lint"} | unknown`,
		`Bash {"command":"make vet"} | unknown`,
	}, steps(turns[0]))
	assert.Equal(t, []any{"Mend the cart"}, tasks(turns))
	assert.Equal(t, wire.RunContext{ConversationID: "main", WorkingDir: "/work/app", PatternsUsed: []string{"0123456789abcdef"}}, turns[0].Context)
}

func TestClaudeFindsAFailureBehindAPipe(t *testing.T) {
	var log claudeLog
	log.user("Run it")
	log.bash("a", "python app.py 2>&1 | tail -5")
	log.result("a", "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'")

	step := log.turns(t)[0].Steps[0]
	assert.Empty(t, step.Error)
	assert.Equal(t, wire.StepExitedZero, step.Result)
	assert.Contains(t, feature.Judged(step).Error, "No module named 'yaml'")
}

func TestClaudeBackgroundCommandsEndInAnyLaterTurn(t *testing.T) {
	var log claudeLog
	log.user("Start the suites")
	for _, name := range []string{"unit", "browser", "load", "docs", "serve", "watch"} {
		log.background(name, "make "+name)
	}

	log.user(notification("unit", "failed", `Background command "unit" failed with exit code 2`))
	log.call("read", "Read", object{"file_path": "/tmp/tasks/task-unit.output"})
	log.result("read", "1\tcc: not found")
	log.bash("after", "which cc")
	log.result("after", "")

	log.user("How is it going?")
	log.call("poll", "TaskOutput", object{"task_id": "task-browser"})
	log.result("poll", "<retrieval_status>success</retrieval_status>\n<status>failed</status>\n<exit_code>1</exit_code>\n<output>\nno browser\n</output>")
	log.call("first", "BashOutput", object{"bash_id": "task-load"})
	log.result("first", "<status>running</status>\n<stdout>warming</stdout>")
	log.call("second", "BashOutput", object{"bash_id": "task-load"})
	log.result("second", "<status>failed</status>\n<exit_code>3</exit_code>\n<stdout>too slow</stdout>")
	log.add(object{"type": "attachment", "attachment": object{"type": "queued_command", "prompt": notification("docs", "completed", "completed (exit code 0)")}})
	log.user(notification("serve", "killed", "was stopped"))

	turns := log.turns(t)
	require.Equal(t, []any{"Start the suites", "How is it going?"}, tasks(turns))
	assert.Equal(t, []string{
		`Bash {"command":"make unit"} | Exit code 2` + "\ncc: not found",
		`Bash {"command":"make browser"} | Exit code 1` + "\nno browser",
		`Bash {"command":"make load"} | Exit code 3` + "\nwarming\n\ntoo slow",
		`Bash {"command":"make docs"}`,
		`Bash {"command":"make serve"} | unknown`,
		`Bash {"command":"make watch"} | unknown`,
		`Bash {"command":"which cc"}`,
	}, steps(turns[0]))
	assert.Empty(t, turns[1].Steps, "polls are no steps")
}

func TestAPipedBackgroundCommandIsUnknownUntilItsOutputIsRead(t *testing.T) {
	var log claudeLog
	log.user("Run it")
	log.background("app", "python app.py 2>&1 | tail -5")
	log.user(notification("app", "completed", "completed (exit code 0)"))
	assert.Equal(t, model.CallUnknown, feature.ReadStep(log.turns(t)[0].Steps[0], "").Calls[0].Result)

	log.call("read", "Read", object{"file_path": "/tmp/tasks/task-app.output"})
	log.result("read", "1\tTraceback (most recent call last):\n2\tModuleNotFoundError: No module named 'yaml'")
	assert.Contains(t, feature.Judged(log.turns(t)[0].Steps[0]).Error, "No module named 'yaml'")
}

func TestClaudeRefusalsKeepTheUsersWords(t *testing.T) {
	const said = claudeRefusal + " To tell you how to proceed, the user said:\n"
	var log claudeLog
	log.user("Add the packages")
	log.bash("a", "pip install one")
	log.add(object{"type": "declined-call", "call": object{"id": "a"}})
	log.failure("a", said+"we use poetry here")
	log.add(object{"type": "declined-call", "call": object{"id": "b", "name": "Bash", "input": object{"command": "npm i"}, "message": said + "pnpm, please"}})
	log.bash("b", "npm i")
	log.bash("c", "sudo make install")
	log.failure("c", "Permission to use Bash with command sudo make install has been denied.")

	log.user("Now publish")
	log.bash("d", "git push -f")
	log.bash("e", "git status")
	log.failure("d", claudeRefusal)
	log.user("[Request interrupted by user for tool use]")
	log.user("<command-name>/cost</command-name>")
	log.user("<local-command-stdout>1 cent</local-command-stdout>")

	log.user("Never force a push")
	log.say()
	log.user("[Request interrupted by user]")
	log.user("Be brief")

	turns := log.turns(t)
	require.Len(t, turns, 3)
	assert.Equal(t, []string{
		`Bash {"command":"pip install one"} | refused | we use poetry here`,
		`Bash {"command":"npm i"} | refused | pnpm, please`,
		`Bash {"command":"sudo make install"} | refused`,
	}, steps(turns[0]))
	assert.Equal(t, []string{"we use poetry here", "pnpm, please"}, turns[0].Context.Corrections)
	assert.Equal(t, []string{`Bash {"command":"git push -f"} | refused | Never force a push`, `Bash {"command":"git status"} | refused`}, steps(turns[1]))
	assert.Equal(t, []string{"Be brief"}, turns[2].Context.Corrections)
}

func TestAPromptAfterMoreWorkIsNoCorrection(t *testing.T) {
	var log claudeLog
	log.user("Clean up")
	log.bash("a", "rm -r build")
	log.failure("a", claudeRefusal)
	log.bash("b", "make clean")
	log.result("b", "")
	log.user("Write the changelog")

	turn := log.turns(t)[0]
	assert.Equal(t, []string{`Bash {"command":"rm -r build"} | refused`, `Bash {"command":"make clean"}`}, steps(turn))
	assert.Empty(t, turn.Context.Corrections)
}

func TestClaudeTasksAreWhatTheUserAsked(t *testing.T) {
	var log claudeLog
	log.message("user", object{"content": "Warmup"}, object{"isSidechain": true, "agentId": "warm"})
	log.message("assistant", object{"content": "Ready."}, object{"isSidechain": true, "agentId": "warm"})
	log.user("<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>the cart</command-args>")
	log.message("user", object{"content": "You are a reviewer."}, object{"isMeta": true})
	log.say()
	log.user("<command-name>/exit</command-name>")
	log.message("assistant", object{"model": "<synthetic>", "content": "No response requested."}, nil)
	log.user("<ide_opened_file>cart.go</ide_opened_file>\nExplain this")
	log.say()

	assert.Equal(t, []any{"/review the cart", "Explain this"}, tasks(log.turns(t)))
}

func TestClaudeCountsRepeatedLinesAndMessagesOnce(t *testing.T) {
	var log claudeLog
	log.user("Build")
	for _, output := range []int{1, 30} {
		usage := object{"input_tokens": 5, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200, "output_tokens": output}
		log.message("assistant", object{"id": "msg", "usage": usage, "content": []object{{"type": "text"}}}, nil)
	}

	log.bash("a", "make")
	log.result("a", "")
	log.bash("a", "make")
	log.logLines = append(log.logLines, log.logLines...)

	turns := log.turns(t)
	require.Len(t, turns, 1)
	assert.Equal(t, []string{`Bash {"command":"make"}`}, steps(turns[0]))
	assert.InDelta(t, 1235, *turns[0].Outcome.Tokens, 0)
}

func TestClaudeSubagentIsTheSameInItsFileAndInProgressLines(t *testing.T) {
	var own claudeLog
	side := object{"isSidechain": true, "agentId": "scout"}
	own.message("user", object{"content": "Find the cart"}, side)
	own.message("assistant", object{"content": []object{{"type": "tool_use", "id": "s", "name": "Grep", "input": object{"pattern": "cart"}}}}, side)
	own.message("user", object{"content": []object{{"type": "tool_result", "tool_use_id": "s", "content": "no such path", "is_error": true}}}, side)

	var parent claudeLog
	parent.message("user", object{"content": "Look around"}, object{"uuid": "first"})
	parent.message("assistant", object{"content": "On it."}, object{"uuid": "second"})
	for _, line := range own.logLines {
		data := `{"type":"agent_progress","agentId":"scout","message":` + line + `}`
		parent.logLines = append(parent.logLines, `{"type":"progress","sessionId":"main","cwd":"/work/app","data":`+data+`}`)
	}

	turns := parent.turns(t)
	require.Len(t, turns, 2)
	assert.Equal(t, own.turns(t)[0].Record, turns[1].Record)
	assert.Equal(t, []string{`Grep {"pattern":"cart"} | no such path`}, steps(turns[1]))
	assert.Equal(t, "main", turns[1].TaskID)
	assert.Equal(t, "scout", turns[1].Context.ConversationID)
}

func TestBrokenLinesAreNamedAndTheRestIsRead(t *testing.T) {
	var log claudeLog
	log.user("Build")
	log.logLines = append(log.logLines, `{"type":"user","message":{"content":"cut`, `{"a":`+strings.Repeat("[", 200_000)+strings.Repeat("]", 200_000)+`}`)
	log.bash("a", "make")

	turns := claudecode.Read(strings.NewReader(log.String()), "")
	require.Len(t, turns, 3)
	assert.Len(t, turns[0].Steps, 1)
	assert.Equal(t, 2, turns[1].Line)
	require.ErrorContains(t, turns[1].Err, "broken JSON")
	require.ErrorContains(t, turns[2].Err, "nested more than")
}
