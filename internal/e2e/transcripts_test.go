package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// claudeLine is a line of a Claude Code transcript. Its number makes its uuid and its time.
func claudeLine(session string, number int, kind string, content any) string {
	return jsonLine(object{
		"type": kind, "sessionId": session, "cwd": "/work/app", "message": object{"content": content},
		"uuid":      fmt.Sprintf("00000000-0000-4000-8000-%012d", number),
		"timestamp": fmt.Sprintf("2026-01-01T10:00:%02dZ", number),
	})
}

func jsonLine(value any) string { return string(must(capture.Encode(value))) + "\n" }

func claudeCall(session string, number int, command string) string {
	return claudeLine(session, number, "assistant", []object{{"type": "tool_use", "id": command, "name": "Bash", "input": object{"command": command}}})
}

func claudeFailure(session string, number int, command, cause string) string {
	return claudeLine(session, number, "user", []object{{"type": "tool_result", "tool_use_id": command, "is_error": true, "content": cause}})
}

func storedRuns(t *testing.T, c *client.Client) (runs []client.Experience) {
	t.Helper()
	for run, err := range c.Experiences(t.Context()) {
		require.NoError(t, err)
		runs = append(runs, run)
	}
	slices.Reverse(runs)
	return runs
}

func TestImportGivesAPendingCallItsResult(t *testing.T) {
	s := testenv.Start(t)
	early := claudeLine("main", 1, "user", "Build") + claudeCall("main", 2, "make")
	log := write(t, filepath.Join(t.TempDir(), "main.jsonl"), early)

	ok(t, s.Client, "import", log)
	assert.Equal(t, client.StepUnknown, storedRuns(t, s.Client)[0].Steps[0].Result)

	write(t, log, early+claudeFailure("main", 3, "make", "Exit code 2\nno rule"))
	assert.Contains(t, ok(t, s.Client, "import", log), "1 accepted")
	assert.Contains(t, run(t, s.Client, early, "import", "-").out, "0 accepted, 1 duplicate")

	runs := storedRuns(t, s.Client)
	require.Len(t, runs, 1)
	assert.Equal(t, []client.Step{{Action: "Bash", Input: object{"command": "make"}, Error: "Exit code 2\nno rule"}}, runs[0].Steps)
}

func TestImportJoinsAForkToItsParent(t *testing.T) {
	s := testenv.Start(t)
	logs := t.TempDir()
	first := func(session string) string {
		return claudeLine(session, 1, "user", "Build") + claudeCall(session, 2, "make")
	}

	// The fork's name sorts first, and nothing in it names its parent.
	began := jsonLine(object{"type": "queue-operation", "sessionId": "fork", "timestamp": "2026-01-01T10:00:09Z"})
	write(t, filepath.Join(logs, "fork.jsonl"), began+first("fork")+claudeLine("fork", 10, "user", "Try just")+claudeCall("fork", 11, "just"))
	write(t, filepath.Join(logs, "main.jsonl"), first("main"))
	assert.Contains(t, ok(t, s.Client, "import", logs), "2 accepted, 1 duplicate")

	var places []string
	for _, run := range storedRuns(t, s.Client) {
		places = append(places, run.TaskID+" "+run.Context.ConversationID)
	}
	assert.Equal(t, []string{"main main", "main fork"}, places)
}

func TestImportSkipsOnlyWhatTheServerStillHas(t *testing.T) {
	const skipped = "skipped 1 file that had not changed"
	s := testenv.Start(t)
	t.Setenv("NIGHTLEARN_HOME", t.TempDir())
	early := claudeLine("main", 1, "user", "Build") + claudeCall("main", 2, "make")
	log := write(t, filepath.Join(t.TempDir(), "main.jsonl"), early+claudeCall("main", 3, "just"))

	assert.Contains(t, ok(t, s.Client, "import", log), "1 accepted")
	assert.Contains(t, ok(t, s.Client, "import", log), "0 accepted, 1 duplicate, 0 rejected "+skipped)
	assert.Contains(t, ok(t, s.Client, "import", log, "--force"), "read 1 file as claude-code")
	assert.Contains(t, ok(t, s.In("other"), "import", log), "1 accepted")

	must(s.Reset(t.Context(), client.Reset{Confirm: s.Project}))
	assert.Contains(t, ok(t, s.Client, "import", log), "1 accepted")

	// The server has the run, but as an old backup would: without its last step.
	must(s.Reset(t.Context(), client.Reset{Confirm: s.Project}))
	run(t, s.Client, early, "import", "-")
	assert.Contains(t, ok(t, s.Client, "import", log), "1 accepted")

	ledgers := must(filepath.Glob(filepath.Join(os.Getenv("NIGHTLEARN_HOME"), "import", "*.json")))
	require.Len(t, ledgers, 1)
	write(t, ledgers[0], "{")
	damaged := run(t, s.Client, "", "import", log)
	assert.Zero(t, damaged.status)
	assert.Contains(t, damaged.notice, "every file is read")

	write(t, log, early+"{\n")
	for range 2 {
		assert.Contains(t, run(t, s.Client, "", "import", log).out, "1 rejected", "a file with a broken line is read each time")
	}
}

func TestImportNamesAFormatThatItDoesNotKnow(t *testing.T) {
	s := testenv.Start(t)
	for _, log := range []string{
		`{"role":"user","text":"Build"}` + "\n" + `{"role":"bot","text":"Done"}`,
		`{"type":"user","sessionId":"s","parentUuid":null,"message":{"parts":[{"text":"Build"}]}}`,
		`{"type":"session_meta","payload":{"id":"s"}}` + "\n" + `{"type":"exchange","payload":{"prompt":"Build"}}`,
		`{"sessionId":"s","projectHash":"ab"}` + "\n" + `{"speaker":"user"}`,
		`{"info":{"id":"ses_1"},"turns":[]}`,
	} {
		r := run(t, s.Client, log, "import", "-")
		assert.Equal(t, 1, r.status, log)
		assert.Equal(t, 1, strings.Count(r.out, "unknown format"), r.out)
	}

	unanswered := run(t, s.Client, claudeLine("main", 1, "user", "Build"), "import", "-")
	assert.Zero(t, unanswered.status)
	assert.Contains(t, unanswered.out, "1 file in which the agent answered no task")
}
