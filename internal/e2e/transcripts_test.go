package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// claudeLine is a line of a Claude Code transcript. Its number makes its uuid and its time.
func claudeLine(t testing.TB, session string, number int, kind string, content any) string {
	t.Helper()
	return jsonLine(t, object{
		"type": kind, "sessionId": session, "cwd": "/work/app", "message": object{"content": content},
		"uuid":      fmt.Sprintf("00000000-0000-4000-8000-%012d", number),
		"timestamp": fmt.Sprintf("2026-01-01T10:00:%02dZ", number),
	})
}

func jsonLine(t testing.TB, value any) string {
	t.Helper()
	return string(must(capture.Encode(value))(t)) + "\n"
}

func claudeCall(t testing.TB, session string, number int, command string) string {
	t.Helper()
	return claudeLine(t, session, number, "assistant", []object{{"type": "tool_use", "id": command, "name": "Bash", "input": object{"command": command}}})
}

func claudeFailure(t testing.TB, session string, number int, command, cause string) string {
	t.Helper()
	return claudeLine(t, session, number, "user", []object{{"type": "tool_result", "tool_use_id": command, "is_error": true, "content": cause}})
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
	early := claudeLine(t, "main", 1, "user", "Build") + claudeCall(t, "main", 2, "make")
	log := write(t, filepath.Join(t.TempDir(), "main.jsonl"), early)

	ok(t, s.Client, "import", log)
	assert.Equal(t, client.StepUnknown, storedRuns(t, s.Client)[0].Steps[0].Result)

	write(t, log, early+claudeFailure(t, "main", 3, "make", "Exit code 2\nno rule"))
	assert.Contains(t, ok(t, s.Client, "import", log), "1 accepted")
	assert.Contains(t, run(t, s.Client, early, "import", "-").out, "0 accepted, 1 duplicate")

	runs := storedRuns(t, s.Client)
	require.Len(t, runs, 1)
	require.Len(t, runs[0].Steps, 1)
	assert.Equal(t, "Exit code 2\nno rule", runs[0].Steps[0].Error)
}

func TestImportJoinsAForkToItsParent(t *testing.T) {
	s := testenv.Start(t)
	logs := t.TempDir()
	first := func(session string) string {
		return claudeLine(t, session, 1, "user", "Build") + claudeCall(t, session, 2, "make")
	}

	// The fork's name sorts first, and nothing in it names its parent.
	began := jsonLine(t, object{"type": "queue-operation", "sessionId": "fork", "timestamp": "2026-01-01T10:00:09Z"})
	write(t, filepath.Join(logs, "fork.jsonl"), began+first("fork")+claudeLine(t, "fork", 10, "user", "Try just")+claudeCall(t, "fork", 11, "just"))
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
	early := claudeLine(t, "main", 1, "user", "Build") + claudeCall(t, "main", 2, "make")
	log := write(t, filepath.Join(t.TempDir(), "main.jsonl"), early+claudeCall(t, "main", 3, "just"))

	assert.Contains(t, ok(t, s.Client, "import", log), "1 accepted")
	assert.Contains(t, ok(t, s.Client, "import", log), "0 accepted, 1 duplicate, 0 rejected "+skipped)
	assert.Contains(t, ok(t, s.Client, "import", log, "--force"), "read 1 file as claude-code")
	assert.Contains(t, ok(t, s.In("other"), "import", log), "1 accepted")

	must(s.Reset(t.Context(), client.Reset{Confirm: s.Project}))(t)
	assert.Contains(t, ok(t, s.Client, "import", log), "1 accepted")

	// The server has the run, but as an old backup would: without its last step.
	must(s.Reset(t.Context(), client.Reset{Confirm: s.Project}))(t)
	run(t, s.Client, early, "import", "-")
	assert.Contains(t, ok(t, s.Client, "import", log), "1 accepted")

	ledgers := must(filepath.Glob(filepath.Join(os.Getenv("NIGHTLEARN_HOME"), "import", "*.json")))(t)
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

	unanswered := run(t, s.Client, claudeLine(t, "main", 1, "user", "Build"), "import", "-")
	assert.Zero(t, unanswered.status)
	assert.Contains(t, unanswered.out, "1 file in which the agent answered no task")
}

func TestHookAddsTheReasonForARefusalAndSpoolsNoSource(t *testing.T) {
	s := testenv.Start(t)
	home := t.TempDir()
	t.Setenv("NIGHTLEARN_HOME", home)
	log := filepath.Join(t.TempDir(), "main.jsonl")
	hook := func(api *client.Client, name, lines string) {
		write(t, log, lines)
		run(t, api, jsonLine(t, object{"hook_event_name": name, "session_id": "main", "transcript_path": log, "prompt": "Go"}), "hook", "claude-code")
	}

	// The long result puts the first prompt beyond what is read for a turn that has no open ends.
	edit := object{"type": "tool_use", "id": "edit", "name": "Edit", "input": object{"file_path": "a.go", "old_string": "private source"}}
	first := claudeLine(t, "main", 1, "user", "Add the package") + claudeLine(t, "main", 2, "assistant", []object{edit}) +
		claudeFailure(t, "main", 3, "edit", "String to replace not found in file.\nString: "+strings.Repeat("private source ", 40_000)) +
		claudeCall(t, "main", 4, "pip install one") + claudeFailure(t, "main", 5, "pip install one", "The user doesn't want to proceed with this tool use.")
	second := first + claudeLine(t, "main", 6, "user", "we use poetry here") + claudeLine(t, "main", 7, "assistant", "Noted.")

	hook(s.Client, "UserPromptSubmit", "")
	hook(s.Client, "UserPromptSubmit", first)
	hook(s.Client, "Stop", second)

	// On a loaded machine the hook gives up on the server, and later events empty its spool.
	testenv.Eventually(t, "the correction", func() bool {
		hook(s.Client, "SessionEnd", second)
		return slices.ContainsFunc(storedRuns(t, s.Client), func(run client.Experience) bool {
			return len(run.Steps) == 2 && run.Steps[1].Correction == "we use poetry here"
		})
	})

	away := httptest.NewServer(nil)
	away.Close()
	hook(client.New(away.URL, s.Project), "Stop", strings.ReplaceAll(first, strings.Repeat("private source ", 39_999), ""))
	spooled := must(filepath.Glob(filepath.Join(home, "hook", model.Hash(away.URL), "spool", "*.json")))(t)
	require.Len(t, spooled, 1)
	assert.Contains(t, string(must(os.ReadFile(spooled[0]))(t)), "String to replace not found")
	assert.NotContains(t, string(must(os.ReadFile(spooled[0]))(t)), "private source")
}

func TestAnImportThatIsCutOffCountsWhatItStored(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	var runs strings.Builder
	for i := range 1200 {
		runs.WriteString(jsonLine(t, object{"id": fmt.Sprint(i), "agentType": "coder"}))
	}

	var batches atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(s.URL))(t))
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/experiences") && batches.Add(1) > 1 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer failing.Close()

	r := run(t, client.New(failing.URL, "test"), runs.String(), "import", "-")
	stored := must(s.Status(t.Context(), ""))(t).Runs
	require.Positive(t, stored)
	assert.Contains(t, r.notice, fmt.Sprintf("at least %d runs", stored))
}
