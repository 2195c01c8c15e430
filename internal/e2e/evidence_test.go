package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

const missingYAML = "ModuleNotFoundError: No module named 'yaml'"

// detailedLog writes a turn that has each kind of detail, with a word of its own and a secret in each.
func detailedLog(t *testing.T) (path string) {
	t.Helper()
	result := func(number int, id, text string) string {
		return claudeLine(t, "main", number, "user", []object{{"type": "tool_result", "tool_use_id": id, "content": text}})
	}

	const piped = "python app.py 2>&1 | tail"
	edit := object{"type": "tool_use", "id": "edit", "name": "Write", "input": object{"file_path": "a.py", "content": "<b>added-word</b>\nPASSWORD=hunter2"}}
	reading := object{"type": "tool_use", "id": "read", "name": "Read", "input": object{"file_path": "b.py"}}
	queued := object{"type": "attachment", "attachment": object{"type": "queued_command", "prompt": "typed-word PASSWORD=hunter2"}}
	reply := object{"type": "assistant", "sessionId": "main", "timestamp": "2026-01-01T10:00:09Z", "message": object{
		"model": "coder-model", "usage": object{"input_tokens": 1200, "output_tokens": 34}, "content": "reply-word PASSWORD=hunter2",
	}}

	return write(t, filepath.Join(t.TempDir(), "main.jsonl"), claudeLine(t, "main", 1, "user", "Start the app")+
		claudeCall(t, "main", 2, piped)+result(3, piped, "printed-word PASSWORD=hunter2\n"+missingYAML)+jsonLine(t, queued)+
		claudeLine(t, "main", 4, "assistant", []object{edit, reading})+result(5, "edit", "written")+result(6, "read", "merely-read")+jsonLine(t, reply))
}

func TestTheDetailOfARunIsRedactedShownAndExported(t *testing.T) {
	s := testenv.Start(t)
	ok(t, s.Client, "import", detailedLog(t))
	ok(t, s.Client, "learn", "train")
	assert.Empty(t, tablesWith(t, s, "hunter2"))
	assert.Empty(t, tablesWith(t, s, "merely-read"))

	stored := storedRuns(t, s.Client)[0]
	assert.Equal(t, missingYAML, stored.Steps[0].Error, "a reader of the API sees the failure behind the pipe")

	_, outlines := send(t, http.MethodGet, route(s.Client, "runs?with=errors"), nil)
	assert.Contains(t, outlines, stored.ID)

	_, page := send(t, http.MethodGet, s.URL+"/p/"+s.Project+"/runs/"+stored.ID, nil)
	_, export := send(t, http.MethodGet, route(s.Client, "export"), nil)
	for _, word := range []string{"printed-word", "added-word", "typed-word", "reply-word", "coder-model"} {
		assert.Contains(t, page, word)
		assert.Contains(t, export, word)
	}

	for _, shown := range []string{`id="step-1" class="failed"`, "&lt;b&gt;added-word", "at most 1.0 s", "returned 11 bytes", "1,200"} {
		assert.Contains(t, page, shown)
	}
}

func TestATextInAnyDetailCanBeForgotten(t *testing.T) {
	t.Setenv("NIGHTLEARN_HOME", t.TempDir())
	s := testenv.Start(t)
	log := detailedLog(t)

	for _, word := range []string{"printed-word", "added-word", "typed-word", "reply-word"} {
		project := s.In(word[:4])
		ok(t, project, "import", log)
		require.Len(t, storedRuns(t, project), 1)

		ok(t, project, "forget", "--text", word, "--confirm")
		ok(t, project, "import", log)
		assert.Empty(t, tablesWith(t, s, word))
	}
}

func TestImportingAgainAddsDetailToARunThatHasNone(t *testing.T) {
	s := testenv.Start(t)
	log := detailedLog(t)

	scratch := s.In("scratch")
	ok(t, scratch, "import", log)
	whole := storedRuns(t, scratch)[0]

	// This is the turn as a hook stored it when ingest still judged its steps.
	bare := client.Experience{ID: whole.ID, AgentType: whole.AgentType, TaskID: "main", Timestamp: whole.Timestamp, RecallIDs: []string{"recall-1"}}
	bare.Execution.Input = whole.Execution.Input
	bare.Context = client.RunContext{ConversationID: "main", WorkingDir: "/work/app"}
	bare.Outcome.Tokens = new(1300.0)
	for _, step := range whole.Steps {
		bare.Steps = append(bare.Steps, client.Step{Action: step.Action, Input: step.Input, Error: step.Error})
	}
	testenv.Learn(t, s.Client, bare)
	must(s.SetOutcome(t.Context(), bare.ID, client.LateOutcome{Success: new(false)}))(t)
	ok(t, s.Client, "learn", "train")

	assert.Contains(t, ok(t, s.Client, "import", log), "1 accepted")
	assert.Contains(t, ok(t, s.Client, "import", "--force", log), "0 accepted, 1 duplicate")
	ok(t, s.Client, "learn", "train")
	assert.Contains(t, testenv.Cycles(t, s.Client)[0].Phases[0].Summary, "took in 1 run")

	whole.RecallIDs = bare.RecallIDs
	whole.Execution.Success = new(false)
	assert.Equal(t, []client.Experience{whole}, storedRuns(t, s.Client))
}

func TestTheHookKeepsDetailAndMarksARewoundTurn(t *testing.T) {
	s := testenv.Start(t)
	t.Setenv("NIGHTLEARN_HOME", t.TempDir())
	log := filepath.Join(t.TempDir(), "main.jsonl")
	hook := func(name, lines string) {
		write(t, log, lines)
		run(t, s.Client, jsonLine(t, object{"hook_event_name": name, "session_id": "main", "transcript_path": log, "prompt": "Go"}), "hook", "claude-code")
	}
	exchange := func(number, parent int, prompt, reply string) string {
		link := fmt.Sprintf(`{"parentUuid":"00000000-0000-4000-8000-%012d",`, parent)
		return link + claudeLine(t, "main", number, "user", prompt)[1:] + claudeLine(t, "main", number+1, "assistant", reply)
	}

	// The long reply puts the rewound turn beyond what the hook reads of the last one.
	var lines string
	for _, turn := range []string{
		exchange(1, 0, "Begin", "Ready."),
		exchange(3, 2, "Use npm", strings.Repeat("I will. ", 100_000)),
		exchange(5, 2, "Use pnpm", "Very well."),
	} {
		hook("UserPromptSubmit", lines)
		lines += turn
		hook("Stop", lines)
	}

	// On a loaded machine the hook gives up on the server, and later events empty its spool.
	var runs []client.Experience
	testenv.Eventually(t, "the rewind", func() bool {
		hook("SessionEnd", lines)
		runs = storedRuns(t, s.Client)
		return len(runs) == 3 && runs[1].Context.Rewound
	})
	assert.False(t, runs[0].Context.Rewound || runs[2].Context.Rewound)
	assert.Equal(t, "Very well.", runs[2].Execution.Output)
}
