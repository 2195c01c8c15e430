package agents_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent/gemini"
	"github.com/nightlearn/nightlearn/internal/agent/opencode"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

type tokensByModel = map[string]wire.TokenCounts

func rewound(turns []*transcript.Turn) (prompts []any) {
	for _, turn := range turns {
		if turn.Context.Rewound {
			prompts = append(prompts, turn.Execution.Input["task"])
		}
	}
	return prompts
}

// after writes a message that names the line with some number as its parent, and returns the message's own number.
func (l *claudeLog) after(parent int, kind, text string) int {
	l.message(kind, object{"content": text}, object{"parentUuid": fmt.Sprintf("00000000-0000-4000-8000-%012d", parent)})
	return len(l.logLines) - 1
}

// exchange writes a prompt and its answer, and returns the answer's number.
func (l *claudeLog) exchange(parent int, prompt string) int {
	return l.after(l.after(parent, "user", prompt), "assistant", "Done.")
}

// pause lets some seconds pass.
func (l *logLines) pause(seconds int) {
	for range seconds {
		l.add(object{"type": "summary"})
	}
}

func TestClaudeMarksOnlyTheTurnsThatWereLeftBehind(t *testing.T) {
	var log claudeLog
	log.user("Begin")
	first := log.after(0, "assistant", "Done.")
	log.exchange(log.exchange(first, "Use npm"), "And commit")
	kept := log.exchange(first, "Use pnpm")
	assert.Equal(t, []any{"Use npm", "And commit"}, rewound(log.turns(t)))

	log.after(log.after(first, "user", "<command-name>/context</command-name>"), "user", "<local-command-stdout>12k</local-command-stdout>")
	assert.Equal(t, []any{"Use npm", "And commit"}, rewound(log.turns(t)), "a local command takes nothing back")

	log.exchange(kept, "Push")
	log.exchange(9999, "Go on after a compaction")
	assert.Equal(t, []any{"Use npm", "And commit"}, rewound(log.turns(t)))
}

func TestClaudeKeepsQueuedWordsOnce(t *testing.T) {
	var log claudeLog
	queue := func(operation string, content any) {
		line := object{"type": "queue-operation", "operation": operation}
		if content != nil {
			line["content"] = content
		}
		log.add(line)
	}

	log.user("Add the package")
	log.bash("a", "npm install dayjs")
	queue("enqueue", "We use pnpm")
	queue("remove", nil)
	log.bash("b", "npm ls")
	log.add(object{"type": "attachment", "attachment": object{"type": "queued_command", "prompt": "We use pnpm", "commandMode": "prompt"}})

	for _, notTheirs := range []string{"/help", notification("x", "completed", "done")} {
		queue("enqueue", notTheirs)
		queue("remove", nil)
	}
	log.add(object{"type": "attachment", "attachment": object{"type": "queued_command", "prompt": "And pin it"}})
	log.say()

	queue("enqueue", "Now commit")
	queue("dequeue", nil)
	log.user("Now commit")
	log.say()

	turns := log.turns(t)
	assert.Equal(t, []wire.Remark{{Text: "We use pnpm", AfterSteps: 1}, {Text: "And pin it", AfterSteps: 2}}, turns[0].Context.Remarks)
	assert.Empty(t, turns[1].Context.Remarks)
	assert.Equal(t, "Done.", turns[0].Execution.Output)
}

func TestClaudeCountsEachRequestOnceUnderItsModel(t *testing.T) {
	var log claudeLog
	answer := func(id string, usage object, content ...object) {
		log.message("assistant", object{"id": id, "model": "small", "usage": usage, "content": content}, nil)
	}

	log.user("Plan it")
	answer("one", object{"input_tokens": 10, "cache_creation_input_tokens": 200, "output_tokens": 1}, object{"type": "thinking"})
	answer("one", object{"input_tokens": 10, "cache_creation_input_tokens": 200, "output_tokens": 30}, object{"type": "tool_use", "id": "a", "name": "Glob"})
	answer("two", object{"input_tokens": 5, "cache_read_input_tokens": 300, "output_tokens": 40, "iterations": []object{
		{"type": "message", "input_tokens": 5, "cache_read_input_tokens": 300, "output_tokens": 40},
		{"type": "advisor_message", "model": "large", "input_tokens": 7000, "output_tokens": 500},
	}})

	turn := log.turns(t)[0]
	assert.Equal(t, new(8085.0), turn.Outcome.Tokens)
	assert.Equal(t, tokensByModel{
		"small": {Input: 15, CacheWrite: 200, CacheRead: 300, Output: 70, Requests: 2},
		"large": {Input: 7000, Output: 500, Requests: 1},
	}, turn.Outcome.TokensByModel)
	assert.Equal(t, []wire.Request{{AfterSteps: 0, PromptTokens: 210}, {AfterSteps: 1, PromptTokens: 305}}, turn.Context.Requests)
}

func TestWaitingForAPersonIsNoCallsTime(t *testing.T) {
	var log claudeLog
	log.user("Build")
	log.bash("unsure", "make")
	log.pause(9)
	log.result("unsure", "built")

	log.bash("approved", "make all")
	log.pause(20)
	log.add(object{"type": "progress", "parentToolUseID": "approved", "data": object{"type": "bash_progress", "elapsedTimeSeconds": 2}})
	log.result("approved", "built")

	log.call("question", "AskUserQuestion", object{})
	log.result("question", "Yes")
	log.bash("refused", "make clean")
	log.failure("refused", claudeRefusal)

	log.add(object{"type": "permission-mode", "permissionMode": "bypassPermissions"})
	log.message("assistant", object{"content": []object{{"type": "tool_use", "id": "free", "name": "Glob"}}}, object{"cwd": "/work/app/api"})
	log.result("free", "a.go")

	var times []string
	steps := log.turns(t)[0].Steps
	for _, step := range steps {
		times = append(times, fmt.Sprint(step.Duration, step.MayIncludeWait))
	}
	assert.Equal(t, []string{"10000 true", "3000 false", "0 false", "0 false", "1000 false"}, times)
	assert.Equal(t, []any{"", "/work/app/api", int64(4)}, []any{steps[0].WorkingDir, steps[4].WorkingDir, steps[4].ResultBytes})
}

func TestCodexDetail(t *testing.T) {
	var log codexLog
	tokens := func(total, input, cached int) {
		last := object{"input_tokens": input, "cached_input_tokens": cached, "output_tokens": 10, "total_tokens": input + 10}
		log.line("event_msg", object{"type": "token_count", "info": object{"total_token_usage": object{"total_tokens": total}, "last_token_usage": last}})
	}

	log.session("main", nil)
	log.line("turn_context", object{"model": "coder", "approval_policy": "on-request"})
	log.turn("one", "Mend the cart")
	log.command("a", "make", 0, "built")
	tokens(110, 100, 0)
	tokens(110, 100, 0)
	log.script("b", "await tools.apply_patch("+encode(patch)+")")
	tokens(270, 150, 100)
	log.message("assistant", "It is mended.")

	log.turn("two", "Use npm")
	log.message("assistant", "I will.")
	log.line("event_msg", object{"type": "thread_rolled_back", "num_turns": 1})

	turns := log.turns(t)
	turn := turns[0]
	assert.Equal(t, wire.Step{
		Action: "exec_command", Input: object{"cmd": "make"}, Output: "built", Result: wire.StepExitedZero, Duration: 100, ResultBytes: 5,
	}, turn.Steps[0])
	assert.Equal(t, []wire.Addition{{File: "cart.go", Text: "other source"}}, turn.Steps[1].AddedLines)
	assert.Equal(t, tokensByModel{"coder": {Input: 150, CacheRead: 100, Output: 20, Requests: 2}}, turn.Outcome.TokensByModel)
	assert.Equal(t, []wire.Request{{AfterSteps: 0, PromptTokens: 100}, {AfterSteps: 1, PromptTokens: 150}}, turn.Context.Requests)
	assert.Equal(t, "It is mended.", turn.Execution.Output)
	assert.Equal(t, []any{"Use npm"}, rewound(turns))
}

func TestGeminiDetail(t *testing.T) {
	var log geminiLog
	log.add(object{"sessionId": "main", "projectHash": "ab"})
	log.user("Mend the cart")
	log.shell("make", "Output: built\nProcess Group PGID: 7")
	log.add(object{"id": "hint", "type": "user", "content": []object{
		{"functionResponse": object{}}, {"text": "User steering update:\n<user_input>\nWe use just\n</user_input>"},
	}})
	log.add(object{
		"id": "end", "type": "gemini", "model": "flash", "content": "It is mended.",
		"tokens": object{"input": 100, "cached": 60, "output": 5, "thoughts": 3, "total": 108},
	})

	log.add(object{"id": "undone", "type": "user", "content": "Use npm"})
	log.add(object{"id": "agreed", "type": "gemini", "content": "I will."})
	log.add(object{"$rewindTo": "undone"})

	turns := read(t, gemini.Agent.Name, log.String())
	require.Len(t, turns, 2)
	turn := turns[0]
	assert.Equal(t, "built", turn.Steps[0].Output)
	assert.Equal(t, []wire.Remark{{Text: "We use just", AfterSteps: 1}}, turn.Context.Remarks)
	assert.Equal(t, tokensByModel{"flash": {Input: 40, CacheRead: 60, Output: 8, Requests: 1}}, turn.Outcome.TokensByModel)
	assert.Equal(t, "It is mended.", turn.Execution.Output)
	assert.Equal(t, []any{"Use npm"}, rewound(turns))
}

func TestOpencodeDetail(t *testing.T) {
	times := object{"start": opencodeAt(2), "end": opencodeAt(2) + 250}
	work := opencodeSays("assistant", 2,
		opencodeBash("make", object{"status": "completed", "output": "built", "metadata": object{"exit": 0}, "time": times}), opencodeText("It is mended."))
	work.Info["modelID"] = "coder"

	undone := opencodeSays("user", 3, opencodeText("Use npm"))
	undone.Info["id"] = "msg_3"

	turns := read(t, opencode.Agent.Name, encode(object{
		"info":     object{"id": "ses_main", "directory": "/work/app", "revert": object{"messageID": "msg_3"}},
		"messages": []opencodeMessage{opencodeSays("user", 1, opencodeText("Mend the cart")), work, undone, opencodeSays("assistant", 4)},
	}))

	turn := turns[0]
	assert.Equal(t, wire.Step{
		Action: "bash", Input: object{"command": "make"}, Output: "built", Result: wire.StepExitedZero, Duration: 250, ResultBytes: 5,
	}, turn.Steps[0])
	assert.Equal(t, tokensByModel{"coder": {Input: 10, CacheWrite: 4, CacheRead: 100, Output: 6, Requests: 1}}, turn.Outcome.TokensByModel)
	assert.Equal(t, "It is mended.", turn.Execution.Output)
	assert.Equal(t, []any{"Use npm"}, rewound(turns))
}

func TestACodexScriptWithoutEventsTellsHowItsOneCallEnded(t *testing.T) {
	var log codexLog
	script := func(source, printed string) {
		id := fmt.Sprint(len(log.logLines))
		log.script(id, source)
		log.output(id, scriptCompleted+printed)
	}

	log.session("main", nil)
	log.turn("one", "Mend the cart")
	script(`text(await tools.exec_command({cmd: "make"}))`, `{"wall_time_seconds":0.25,"exit_code":2,"output":"no rule"}`)
	script(`text(await tools.exec_command({cmd: "just"}))`, `{"wall_time_seconds":1,"session_id":7,"output":"building"}`)
	script(`let {output, ...rest} = await tools.write_stdin({session_id: 7}); text(rest); text(output)`, `{"wall_time_seconds":1,"exit_code":0}`+"\nbuilt")
	script(`text(await tools.exec_command({cmd: "just serve"}))`, `{"wall_time_seconds":1,"session_id":8,"output":""}`)
	script(`text(await tools.write_stdin({session_id: 8, chars: "\u0003"}))`, `{"wall_time_seconds":1,"exit_code":1,"output":""}`)
	script(`text((await tools.exec_command({cmd: "just lint"})).output)`, "all is clean")
	script(`text((await tools.exec_command({cmd: "cargo test --lib"})).output)`, "error: no library targets found")
	script("await tools.apply_patch("+encode(patch)+")", "{}")
	script(`text((await tools.exec_command({cmd: "just docs", yield_time_ms: 1000})).output)`, "back before its time was up")

	turn := log.turns(t)[0]
	assert.Equal(t, []string{
		`exec_command {"cmd":"make"} | Exit code 2` + "\nno rule",
		`exec_command {"cmd":"just"}`,
		`exec_command {"cmd":"just serve"} | unknown`,
		`exec_command {"cmd":"just lint"} | unknown`,
		`exec_command {"cmd":"cargo test --lib"} | error: no library targets found`,
		`apply_patch {"files":["cart.go"]}`,
		`exec_command {"cmd":"just docs"} | worked`,
	}, steps(turn))
	assert.Equal(t, []any{250.0, "building\nbuilt", "all is clean"}, []any{turn.Steps[0].Duration, turn.Steps[1].Output, turn.Steps[3].Output})
}
