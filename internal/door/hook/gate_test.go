package hook

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/claudecode"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/agent/gemini"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/correction"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

func TestTheGateNeverPassesOverACallThatHasALesson(t *testing.T) {
	commands := []string{
		"npm test", "cd web && NPM_X=1 npm   test | tail -3", "python3 -m pytest tests/", `pip install "Flask>=3"`, "timeout 9 /usr/bin/pip3 install x",
		"go vet ./...", "git status", `cat "docs/Résumé 1.md"`, "./scripts/Check.sh --fast=yes", "echo npm; make test",
	}
	outputs := []string{"", "ok", "npm ERR! Missing script: \"test\"", "Error: listen EADDRINUSE: port 8080 is in use", "bash: Pytest: command not found"}
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(texts []string) string { return texts[random.IntN(len(texts))] }

	home := t.TempDir()
	key := gate.Key{Session: "s", Dir: "/shop"}
	var advised, passedOver int

	for range 400 {
		known := feature.ReadStep(client.Step{Action: "Bash", Input: map[string]any{"command": pick(commands)}}, "")
		marks := feature.Marks(&known.Calls[random.IntN(len(known.Calls))])
		lessons := []*model.Lesson{
			{Kind: recovery.Name, Subject: "trap", Pattern: wire.Pattern{Actions: []string{"just it"}}, When: model.Conditions{Triggers: []model.Trigger{{Has: []string{pick(marks)}}}, Errors: []string{feature.Signature(pick(outputs[2:]))}}},
			{Kind: correction.Name, Pattern: wire.Pattern{Avoid: []string{pick([]string{"pip install", "pytest", "git status"})}}},
		}
		before, after := recall.Keywords(lessons)
		require.NoError(t, WriteState(key.Path(home), key.Content(gate.Events{Before: "PreToolUse", After: "PostToolUse"}, gate.Keywords{BeforeCall: before, InResult: after}, gate.Watch{})))

		name := pick([]string{"PreToolUse", "PostToolUse"})
		fields := map[string]any{"hook_event_name": name, "session_id": key.Session, "cwd": key.Dir, "tool_name": "Bash"}
		fields["tool_input"] = map[string]string{"command": pick(commands) + pick([]string{"", " 2>&1 | tail"})}
		if name == "PostToolUse" {
			fields["tool_response"] = map[string]string{"stdout": pick(outputs)}
		}
		payload, err := json.Marshal(fields)
		require.NoError(t, err)

		e, err := claudecode.Agent.EventOf(payload)
		require.NoError(t, err)
		require.NoError(t, claudecode.Agent.Read(e, e.Payload))

		query := recall.QueryOf(client.RecallRequest{Step: &e.Step, ErrorOnly: e.Moment == agent.AfterCall})
		told, err := recall.NewCatalogue(recall.Contents{Lessons: lessons}).Recall(query, func(string) ([]float32, error) { return nil, nil })
		require.NoError(t, err)
		hasLesson := len(told) > 0 && (e.Moment == agent.BeforeCall || query.Error != "")

		isPassedOver := gate.NeedsNoAnswer(home, payload)
		require.False(t, hasLesson && isPassedOver, "%s, with %+v", payload, lessons[0].When)

		if hasLesson {
			advised++
		}
		if isPassedOver {
			passedOver++
		}
	}

	assert.Greater(t, advised, 40)
	assert.Greater(t, passedOver, 200)
}

func TestTheGateAsksTheFullHookInAnyDoubt(t *testing.T) {
	const quiet = `{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/shop", "tool_name": "Bash", "tool_input": {"command": "ls"}}`
	home := t.TempDir()
	assert.False(t, gate.NeedsNoAnswer(home, []byte(quiet)), "the context has no keywords yet")

	key := gate.Key{Session: "s", Dir: "/shop"}
	require.NoError(t, WriteState(key.Path(home), key.Content(gate.Events{Before: "PreToolUse", After: "PostToolUse"}, gate.Keywords{}, gate.Watch{})))
	assert.True(t, gate.NeedsNoAnswer(home, []byte(quiet)))

	for old, other := range map[string]string{"/shop": "/other", `"s"`: `"t"`, "PreToolUse": "Stop", "}}": ""} {
		assert.False(t, gate.NeedsNoAnswer(home, []byte(strings.Replace(quiet, old, other, 1))), "%s in place of %s", other, old)
	}
}

func TestTheGateNoticesThatGeminiHasCompactedItsChat(t *testing.T) {
	home := t.TempDir()
	path := filepath.Join(home, "chat.jsonl")
	payload, err := json.Marshal(map[string]string{"hook_event_name": "AfterTool", "session_id": "s", "cwd": "/shop", "transcript_path": path})
	require.NoError(t, err)

	var chat string
	say := func(text string) {
		chat += `{"type": "user", "content": [{"text": "` + text + `"}]}` + "\n"
		require.NoError(t, os.WriteFile(path, []byte(chat), 0o600))
	}
	runFullHook := func() (compactions int) {
		e, err := gemini.Agent.EventOf(payload)
		require.NoError(t, err)
		require.NoError(t, gemini.Agent.Read(e, e.Payload))
		require.NoError(t, WriteState(e.Path(home), e.Content(gemini.Agent.Gated, gate.Keywords{}, e.Watch)))
		return e.Compactions
	}

	say("Count the invoices")
	require.Zero(t, runFullHook())
	say("And the refunds")
	assert.True(t, gate.NeedsNoAnswer(home, payload))

	say("<state_snapshot>The invoices are counted.</state_snapshot>")
	assert.False(t, gate.NeedsNoAnswer(home, payload), "the briefing is due")

	assert.Equal(t, 1, runFullHook())
	assert.True(t, gate.NeedsNoAnswer(home, payload), "the full hook has seen this summary")
}
