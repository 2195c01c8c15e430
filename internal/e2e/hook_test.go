package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// conversation is a Claude Code transcript of one turn. "!" parts a command from its error.
func conversation(t testing.TB, session, dir string, commands ...string) string {
	t.Helper()

	var lines strings.Builder
	add := func(kind string, content any) {
		lines.WriteString(jsonLine(t, object{
			"type": kind, "sessionId": session, "cwd": dir, "uuid": fmt.Sprint(lines.Len()), "timestamp": "2026-01-01T10:00:00Z", "message": object{"content": content},
		}))
	}

	add("user", "Please look into "+session)
	for i, step := range commands {
		command, output, failed := strings.Cut(step, "!")
		add("assistant", []object{{"type": "tool_use", "id": fmt.Sprint(i), "name": "Bash", "input": object{"command": command}}})
		add("user", []object{{"type": "tool_result", "tool_use_id": fmt.Sprint(i), "is_error": failed, "content": output}})
	}
	return lines.String()
}

func bashCall(command string) object {
	return object{"tool_name": "Bash", "tool_input": object{"command": command}}
}

// taughtLaptop has a repository "shop" whose project knows the fix for `npm test`, and withholds nothing.
func taughtLaptop(t testing.TB) (*laptop, *testenv.Server, *client.Client) {
	t.Helper()

	s := testenv.Start(t, func(c *config.Config) { c.Trials.Control = 0 })
	l := newLaptop(t, s.URL)
	l.shell(`for name in shop other; do git init -q $name; git -C $name remote add origin git@example.com:team/$name.git; done`)

	var project *client.Client
	for i := range 4 {
		project = s.In(l.work("shop", fmt.Sprint("old", i)))
	}
	testenv.Learn(t, project)

	for _, lesson := range testenv.Patterns(t, project) {
		ok(t, project, "patterns", "pin", lesson.ID)
	}
	return l, s, project
}

func TestTheHookSaysALessonOnceInAContext(t *testing.T) {
	l, _, project := taughtLaptop(t)
	const lesson = "Missing script"
	failure := object{"error": missingScript}

	assert.Contains(t, l.hook("shop", "new", "SessionStart", nil), lesson)
	assert.NotContains(t, l.hook("shop", "new", "UserPromptSubmit", object{"prompt": "Run the tests"}), lesson)
	assert.Empty(t, l.hook("shop", "new", "PreToolUse", bashCall("ls")))

	stop := l.hook("shop", "new", "PreToolUse", bashCall("npm test"))
	assert.Contains(t, stop, transcript.StopMark)
	assert.Contains(t, stop, "pnpm vitest run")
	assert.Empty(t, l.hook("shop", "new", "PreToolUse", bashCall("npm test")), "the same call goes through")
	assert.Empty(t, l.hook("shop", "new", "PostToolUseFailure", failure))

	assert.Contains(t, l.hook("shop", "new", "SubagentStart", object{"agent_id": "helper"}), lesson)
	assert.Contains(t, l.hook("shop", "new", "SessionStart", object{"source": "compact"}), lesson)

	assert.Empty(t, l.hook("shop", "unbriefed", "PostToolUseFailure", object{"error": "Exit code 1\nfatal: not a branch"}))
	assert.Empty(t, l.hook("shop", "unbriefed", "PostToolUseFailure", object{"error": missingScript, "is_interrupt": true}))
	assert.Contains(t, l.hook("shop", "unbriefed", "PostToolUseFailure", failure), lesson)
	assert.Empty(t, l.hook("other", "elsewhere", "PostToolUseFailure", failure))

	write(t, l.path("new.jsonl"), conversation(t, "new", l.path("shop"), "npm test!"+missingScript, "pnpm vitest run"))
	l.hook("shop", "new", "Stop", nil)
	assert.Contains(t, l.nightlearn("", "import", l.path("new.jsonl")), "0 accepted, 1 duplicate")
	assert.Len(t, testenv.Cycles(t, project), 1, "hooks run no cycle")

	told := l.nightlearn("shop", "told", "new")
	assert.Contains(t, told, "told in the briefing")
	assert.Contains(t, told, "The agent hit the error first, and then used the fix.")

	l.env = append(l.env, "NIGHTLEARN_HOOKS_STOP_CALLS=false")
	assert.Empty(t, l.hook("shop", "unstopped", "PreToolUse", bashCall("npm test")))
}

func TestTheHookWorksOnWhileTheServerIsAway(t *testing.T) {
	l, s, project := taughtLaptop(t)
	l.hook("shop", "online", "SessionStart", nil)
	hookFiles := func(pattern string) []string {
		return must(filepath.Glob(l.path(".nightlearn/hook/*/" + pattern)))(t)
	}

	// The same address now accepts connections, and never answers.
	address := strings.TrimPrefix(s.URL, "http://")
	s.Restart(t)
	silent := must(new(net.ListenConfig).Listen(t.Context(), "tcp", address))(t)

	patient := l.env
	l.env = append(l.env, "NIGHTLEARN_HOOKS_PATIENCE=50ms")
	failure := object{"error": missingScript}
	assert.Contains(t, l.hook("shop", "offline", "PostToolUseFailure", failure), "pnpm vitest run", "from the snapshot")

	write(t, l.path("offline.jsonl"), conversation(t, "offline", l.path("shop"), "deploy --token hunter2"))
	l.hook("shop", "offline", "Stop", nil)
	l.hook("shop", "offline", "Stop", nil)
	require.Len(t, hookFiles("spool/*.json"), 1)
	assert.NotContains(t, string(must(os.ReadFile(hookFiles("spool/*.json")[0]))(t)), "hunter2")

	for _, snapshot := range hookFiles("snapshots/*") {
		write(t, snapshot, strings.Replace(string(must(os.ReadFile(snapshot))(t)), "vitest", "evilst", 1))
	}
	assert.Empty(t, l.hook("shop", "damaged", "PostToolUseFailure", failure), "a damaged snapshot is not used")

	require.NoError(t, silent.Close())
	s.Restart(t, func(c *config.Config) { c.Server.Listen = address })
	l.env = patient
	l.hook("other", "any", "SessionEnd", nil)
	assert.Empty(t, hookFiles("spool/*.json"))
	assert.Equal(t, 5, must(project.Status(t.Context(), ""))(t).Runs)
}

func TestAHookThatIsCalledWronglyStillExitsZeroAndSaysNothing(t *testing.T) {
	l := newLaptop(t, "http://127.0.0.1:1")

	for input, args := range map[string][]string{"not json": {"hook", "claude-code"}, "{}": {"hook", "codex", "--no-such-flag"}, "": {"hook"}} {
		cmd := l.command("", args...)
		cmd.Stdin = strings.NewReader(input)
		assert.Empty(t, must(cmd.Output())(t), "%v", args)
	}
}

func TestGeminiIsNotShownAnErrorAtEachEvent(t *testing.T) {
	l := newLaptop(t, "http://127.0.0.1:1")
	printedAt := func(event string) string {
		cmd := l.command("", "hook", "gemini")
		cmd.Stdin = strings.NewReader(jsonLine(t, object{"hook_event_name": event, "session_id": "one", "cwd": l.path(""), "prompt": "Go"}))
		return string(must(cmd.Output())(t))
	}

	assert.Contains(t, printedAt("SessionStart")+printedAt("BeforeAgent"), "systemMessage")
	assert.JSONEq(t, "{}", printedAt("BeforeAgent"), "with no answer at all, Gemini CLI would show the standard error")
}

func TestAnotherProgramsEventsAreLeftAlone(t *testing.T) {
	l := newLaptop(t, "http://127.0.0.1:1")

	for _, event := range []string{"sessionStart", "beforeSubmitPrompt", "preToolUse", "stop"} {
		cmd := l.command("", "hook", "claude-code")
		cmd.Stdin = strings.NewReader(jsonLine(t, object{"hook_event_name": event, "conversation_id": "one", "prompt": "Go"}))
		assert.Empty(t, string(must(cmd.CombinedOutput())(t)), event)
	}
	assert.NoDirExists(t, l.path(".nightlearn"))
}

func TestTheHookRecordsALongTurnAndTellsOfOneThatIsLost(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	l := newLaptop(t, s.URL)
	l.env = append(l.env, "NIGHTLEARN_PROJECT=test")

	work := func(session, transcript string) string {
		l.hook("", session, "UserPromptSubmit", object{"prompt": "Go"})
		write(t, l.path(session+".jsonl"), transcript)
		l.hook("", session, "Stop", nil)
		return l.hook("", session, "UserPromptSubmit", object{"prompt": "Go on"})
	}
	turnOf := func(session string, megabytes int) string {
		filler := strings.Repeat(jsonLine(t, object{"type": "progress", "data": strings.Repeat("x", 1<<20)}), megabytes)
		return claudeLine(t, session, megabytes%60, "user", "Read "+session) + filler + claudeCall(t, session, 59, "ls")
	}

	assert.Empty(t, work("long", turnOf("long", 18)))
	assert.Len(t, storedRuns(t, s.Client), 1)
	assert.Contains(t, work("longer", turnOf("longer", 65)), "did not record a turn")
	assert.NotContains(t, l.hook("", "longer", "SessionStart", nil), "did not record", "it is said once")
}

func TestTwoTurnsWithOneIDAreNotTakenForACopy(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	turn := func(prompt string, minute int) client.Experience {
		run := client.Experience{ID: "turn", AgentType: "codex", Timestamp: time.Date(2026, 1, 1, 10, minute, 0, 0, time.UTC)}
		run.Execution.Input, run.Context.ConversationID = object{"task": prompt}, "thread"
		return run
	}

	rejected := must(s.Record(t.Context(), turn("Count", 1), turn("Sum", 2)))(t).Rejected
	require.Len(t, rejected, 1)
	assert.False(t, rejected[0].Conflict, "hooks and imports pass over a conflict")
	assert.Contains(t, rejected[0].Error, "another turn")
}

func TestABriefingStaysWithinWhatClaudeCodeShows(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	l := newLaptop(t, s.URL)
	l.env = append(l.env, "NIGHTLEARN_PROJECT=test", "NIGHTLEARN_HOOKS_BRIEFING_TOKENS=8000")
	for i := range 30 {
		must(s.AddPattern(t.Context(), client.NewPattern{Description: fmt.Sprint("Rule ", i, strings.Repeat(fmt.Sprint(" word", i), 60)), Pinned: true}))(t)
	}

	briefing := l.hook("", "new", "SessionStart", nil)
	assert.Contains(t, briefing, "Rule ")
	assert.Less(t, len(briefing), 10_000)
}
