package agents_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/agent/codex"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

func (l *codexLog) turns(t *testing.T) []*transcript.Turn {
	t.Helper()
	return read(t, codex.Agent.Name, l.String())
}

func TestCodexSlowCommandsEndWithALaterPoll(t *testing.T) {
	var log codexLog
	log.session("main", nil)
	log.turn("one", "Run the checks")
	for i, command := range []string{"make test", "make lint", "make serve", "make watch"} {
		log.call(command, "exec_command", object{"cmd": command, "workdir": "/work/app/api"})
		log.output(command, running(i, "building\n"))
	}

	log.message("user", `<codex_internal_context source="goal">Go on.</codex_internal_context>`)
	log.turn("two", "And?")
	log.call("first", "write_stdin", object{"session_id": 0, "chars": ""})
	log.output("first", running(0, "linking\n"))
	log.call("second", "write_stdin", object{"session_id": 0, "chars": ""})
	log.output("second", exited(2, "cc: not found"))
	log.line("event_msg", object{"type": "exec_command_end", "call_id": "make lint", "exit_code": 0, "aggregated_output": "clean"})
	log.call("stop", "write_stdin", object{"session_id": 2, "chars": "\x03"})
	log.output("stop", exited(130, ""))

	turns := log.turns(t)
	require.Equal(t, []any{"Run the checks", "And?"}, tasks(turns))
	assert.Equal(t, []string{
		`exec_command {"cmd":"make test","workdir":"/work/app/api"} | Exit code 2` + "\nbuilding\nlinking\ncc: not found",
		`exec_command {"cmd":"make lint","workdir":"/work/app/api"}`,
		`exec_command {"cmd":"make serve","workdir":"/work/app/api"} | unknown`,
		`exec_command {"cmd":"make watch","workdir":"/work/app/api"} | unknown`,
	}, steps(turns[0]))
	assert.Empty(t, turns[1].Steps)
}

func TestCodexScriptsGiveAStepForEachCall(t *testing.T) {
	var log codexLog
	log.session("main", nil)
	log.turn("one", "Mend the cart")
	log.script("a", `await Promise.all([tools.exec_command({cmd: 'make "test"'}), tools.exec_command({"cmd": "make lint", workdir: "api"})])`)
	log.executed("one", "make lint", 0, "")
	log.executed("one", `make "test"`, 2, "no rule\n")
	log.output("a", scriptCompleted)

	log.script("b", "for (const p of ['api']) await tools.exec_command({cmd: `go vet ./${p}`})")
	log.executed("one", "go vet ./api", 1, "no Go files")
	log.output("b", scriptCompleted)

	log.script("c", "const patch = "+encode(patch)+"; await tools.apply_patch(patch)")
	log.output("c", scriptFailed("apply_patch verification failed: Failed to find expected lines in cart.go:\nprivate source"))
	log.script("d", "await tools.apply_patch(`"+patch+"`); await tools.mcp__tracker__close({id: 7})")
	log.completed("one", object{"type": "FileChange", "status": "completed", "changes": object{"/work/app/cart.go": object{}}})
	log.completed("one", object{"type": "McpToolCall", "server": "tracker", "tool": "close", "arguments": object{"id": 7}, "status": "failed", "error": object{"message": "no such ticket"}})
	log.output("d", scriptCompleted)

	log.script("e", `await tools.exec_command({cmd: "pip install one"})`)
	log.output("e", scriptFailed(`exec_command failed: CreateProcess { message: "Rejected(\"rejected: blocked by policy\")" }`))
	log.script("f", `await tools.exec_command({cmd: "make slow"}); await tools.exec_command({cmd: "make serve"}); nope()`)
	log.output("f", scriptFailed("ReferenceError: nope is not defined"))

	log.turn("two", "And?")
	log.script("g", `await tools.write_stdin({session_id: 7})`)
	log.executed("one", "make slow", 3, "too slow")
	log.executed("one", "make serve", -1, "")

	turns := log.turns(t)
	require.Len(t, turns, 2)
	assert.Equal(t, []string{
		`exec_command {"cmd":"make \"test\""} | Exit code 2` + "\nno rule",
		`exec_command {"cmd":"make lint","workdir":"api"}`,
		`exec_command {"cmd":"go vet ./api"} | Exit code 1` + "\nno Go files",
		`apply_patch {"files":["cart.go"]} | apply_patch verification failed: Failed to find expected lines in cart.go:`,
		`apply_patch {"files":["cart.go"]}`,
		`mcp__tracker__close {"id":7} | no such ticket`,
		`exec_command {"cmd":"pip install one"} | refused`,
		`exec_command {"cmd":"make slow"} | Exit code 3` + "\ntoo slow",
		`exec_command {"cmd":"make serve"} | unknown`,
		`exec null | ReferenceError: nope is not defined`,
	}, steps(turns[0]))
	assert.Empty(t, turns[1].Steps)
}

func TestCodexRefusalsSandboxAndTokens(t *testing.T) {
	var log codexLog
	tokens := func(total, last int) {
		info := object{"total_token_usage": object{"total_tokens": total}, "last_token_usage": object{"total_tokens": last}}
		log.line("event_msg", object{"type": "token_count", "info": info})
	}

	log.session("main", nil)
	log.turn("one", "Tidy up")
	log.message("developer", "Known here: "+transcript.Tag("0123456789abcdef"))
	log.call("a", "shell", object{"command": []string{"git", "commit", "-m", "two words"}})
	log.output("a", "exec_command failed for `git commit`: CreateProcess { message: "+
		encode(`Sandbox(Denied { output: ExecToolCallOutput { exit_code: 128, aggregated_output: StreamOutput { text: "index.lock: not permitted\n" } } })`)+" }")
	tokens(5100, 100)
	tokens(5100, 100)
	log.call("b", "shell", object{"command": []string{"bash", "-lc", "apply_patch <<'EOF'\n" + patch + "\nEOF"}})
	log.output("b", "aborted by user after 2.0s")
	tokens(5300, 200)
	log.message("user", "<turn_aborted>The user interrupted.</turn_aborted>")
	log.turn("two", "Generated files are never edited")

	turns := log.turns(t)
	require.Len(t, turns, 1)
	assert.Equal(t, `shell {"command":"git commit -m 'two words'"} | Exit code 128`+"\nindex.lock: not permitted", steps(turns[0])[0])
	assert.Contains(t, steps(turns[0])[1], "| refused | Generated files are never edited")
	assert.NotContains(t, encode(turns[0].Steps[1].Input), "source")
	assert.InDelta(t, 300, *turns[0].Outcome.Tokens, 0)
	assert.Equal(t, []string{"0123456789abcdef"}, turns[0].Context.PatternsUsed)
}

func TestCodexForksRepeatTheirAncestorsTurnsUnderTheSameIDs(t *testing.T) {
	// These ids sort by time, as Codex's do.
	id := func(n string) string { return "0000000" + n + "-0000-7000-8000-000000000000" }
	forked := func(parent codexLog, from, as string) (fork codexLog) {
		fork.session(as, object{"forked_from_id": from})
		fork.logLines = slices.Concat(fork.logLines, parent.logLines)
		return fork
	}

	var root codexLog
	root.session(id("1"), nil)
	root.turn(id("2"), "Run the checks")
	root.command("a", "npm test", 1, "no script")

	child := forked(root, id("1"), id("3"))
	child.turn(id("4"), "Try just")
	child.command("b", "just test", 0, "")

	grandchild := forked(child, id("3"), id("5"))
	grandchild.turn(id("6"), "Try make")
	grandchild.command("c", "make test", 0, "")

	turns := grandchild.turns(t)
	require.Len(t, turns, 3)
	assert.Equal(t, root.turns(t)[0].Record, turns[0].Record)
	assert.Equal(t, child.turns(t)[1].Record, turns[1].Record)
	for i, conversation := range []string{id("1"), id("3"), id("5")} {
		assert.Equal(t, id("1"), turns[i].TaskID)
		assert.Equal(t, conversation, turns[i].Context.ConversationID)
	}
}

func TestCodexSubagentKeepsOnlyItsOwnWork(t *testing.T) {
	var log codexLog
	log.session("scout", object{"session_id": "main", "forked_from_id": "main", "subagent_history_start_ordinal": 5, "source": object{"subagent": object{}}})
	log.session("main", nil)
	log.turn("one", "Mend the cart")
	log.script("a", `await tools.exec_command({cmd: "make test"})`)
	log.line("response_item", object{"type": "agent_message", "content": []object{{"text": "Message Type: NEW_TASK\nTask name: /root/find_cart\nPayload:\n"}}})
	log.command("b", "rg cart", 0, "cart.go")
	for i, line := range log.logLines {
		log.logLines[i] = `{"ordinal":` + encode(i) + "," + strings.TrimPrefix(line, "{")
	}

	turns := log.turns(t)
	require.Equal(t, []any{"find cart"}, tasks(turns))
	assert.Equal(t, []string{`exec_command {"cmd":"rg cart"}`}, steps(turns[0]))
	assert.Equal(t, "main", turns[0].TaskID)
	assert.Equal(t, "scout", turns[0].Context.ConversationID)
}

func TestCodexTurnsKeepTheirNumbersAmongContextAndTags(t *testing.T) {
	var log codexLog
	log.session("main", nil)
	for _, text := range []string{
		"<environment_context>bash</environment_context>", "First", `<codex_internal_context source="goal">Go on.</codex_internal_context>`,
		"<task>Second</task>", "<skill>Be brief.</skill>", "<image></image>Third", "Fourth",
	} {
		log.message("user", text)
		if !strings.HasPrefix(text, "<environment") {
			log.message("assistant", "Done.")
		}
	}

	turns := log.turns(t)
	require.Equal(t, []any{"First", "<task>Second</task>", "Third", "Fourth"}, tasks(turns))
	assert.Equal(t, "codex:"+model.Hash("main")+"-1", turns[0].ID)
	assert.Equal(t, "codex:"+model.Hash("main")+"-3", turns[3].ID)
}

func TestACodexPromptThatWasEditedStartsTurnsOfItsOwn(t *testing.T) {
	rollout := func(more object, prompt string) *transcript.Turn {
		var l codexLog
		l.session("thread", more)
		l.turn(prompt, prompt)
		l.command("1", "ls", 0, "")
		return l.turns(t)[0]
	}
	editedAt := func(ordinal int) object {
		return object{"history_base": object{"thread_id": "thread", "end_ordinal_exclusive": ordinal}}
	}

	first, edited, editedAgain := rollout(nil, "Count"), rollout(editedAt(7), "Sum"), rollout(editedAt(12), "Sort")

	assert.Len(t, map[string]bool{first.ID: true, edited.ID: true, editedAgain.ID: true}, 3)
	assert.Equal(t, first.TaskID, edited.TaskID)
	assert.Equal(t, edited.ID, rollout(editedAt(7), "Sum").ID)
}
