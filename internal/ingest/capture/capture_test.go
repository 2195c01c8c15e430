package capture_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

func record(fields string) []byte { return []byte(`{"id":"run","agentType":"coder",` + fields + `}`) }

func parse(t *testing.T, fields string) *capture.Parsed {
	t.Helper()
	parsed, err := capture.Parse(record(fields), time.Unix(0, 0))
	require.NoError(t, err)
	return parsed
}

func TestOutputsOfAnyTypeAreCutToTheirEnds(t *testing.T) {
	const failure = "ModuleNotFoundError: No module named 'yaml'"
	text, err := json.Marshal(strings.Repeat("loading a private file\n", 500) + failure)
	require.NoError(t, err)

	for _, output := range []string{string(text), `{"stdout":"","stderr":` + string(text) + `}`, `[{"type":"text","text":` + string(text) + `}]`} {
		parsed := parse(t, `"steps":[{"action":"shell","input":"python app.py | tail","output":`+output+`}]`)
		assert.Contains(t, parsed.Steps[0].Output, failure)
		assert.Less(t, len(parsed.Body), len(text)/3)
	}

	parsed := parse(t, `"steps":[{"action":"shell","input":"make","output":"all is well"},{"action":"shell","output":7},{"action":"shell"}]`)
	assert.Equal(t, []wire.Step{{Action: "shell", Input: "make", Output: "all is well"}, {Action: "shell", Output: ""}, {Action: "shell"}}, parsed.Steps)
}

func TestAFailedEditKeepsNoSource(t *testing.T) {
	for step, wanted := range map[string]string{
		`"action":"Edit","input":{"file_path":"a.go","old_string":"SOURCE"},"error":"String to replace not found in file.\nString: SOURCE"`:                   "String to replace not found in file.",
		`"action":"mcp__fs__edit_file","input":{"path":"a.go","edits":[{"oldText":"SOURCE"}]},"error":"Could not find exact match for edit:\nSOURCE"`:         "Could not find exact match for edit:",
		`"action":"apply_patch","input":"*** Update File: a.go\n-SOURCE","error":"Exit code 1\nFailed to find context 'SOURCE' in a.go"`:                      "Exit code 1\nFailed to find context",
		`"action":"shell","input":"apply_patch < a.go.patch","error":"Exit code 1\nFailed to find expected lines in a.go:\nSOURCE"`:                           "Exit code 1\nFailed to find expected lines in a.go:",
		`"action":"str_replace_editor","input":{"path":"a.go","old_str":"SOURCE"},"error":"ERROR:\nNo replacement was performed, old_str 'SOURCE\nSOURCE' …"`: "ERROR:\nNo replacement was performed, old_str",
		`"action":"shell","input":"go vet a.go","error":"Exit code 1\na.go:3: String: unused\nmore"`:                                                          "Exit code 1\na.go:3: String: unused\nmore",
	} {
		parsed := parse(t, `"steps":[{`+step+`}]`)
		assert.Equal(t, wanted, parsed.Steps[0].Error)
		assert.NotContains(t, string(parsed.Body), "SOURCE")
		assert.Contains(t, string(parsed.Body), "a.go")
	}
}

func TestNewFieldsAreChecked(t *testing.T) {
	for fields, wanted := range map[string]string{
		`"outcome":{"tokens":-1}`:               "outcome.tokens: -1 is negative",
		`"outcome":{"tokens":{"input":1}}`:      "outcome.tokens: must be a number",
		`"steps":[{},{"result_status":"fine"}]`: `steps[1].result_status: "fine" is not worked, exit_zero, unknown, refused or stopped`,
	} {
		_, err := capture.Parse(record(fields), time.Now())
		assert.ErrorContains(t, err, wanted)
	}
}

func TestStoredFieldsOfOtherTypesAreReadPast(t *testing.T) {
	run, err := capture.Read(record(`"context":{"corrections":"none","conversation_id":7,"Working_Dir":["/a"],"decisions_made":["x"]},` +
		`"steps":[{"action":"shell","result_status":200,"correction":{}},{"correction":"use just"}],"outcome":{"tokens":{"input":1},"cost_usd":2}`))

	require.NoError(t, err)
	assert.Equal(t, wire.RunContext{DecisionsMade: []string{"x"}}, run.Context)
	assert.Equal(t, []wire.Step{{Action: "shell"}, {Correction: "use just"}}, run.Steps)
	assert.Equal(t, wire.Outcome{CostUSD: new(2.0)}, run.Outcome)
}

func TestWhatReplacesAStoredRun(t *testing.T) {
	const (
		unknown   = `{"action":"shell","input":"make","result_status":"unknown"}`
		worked    = `{"action":"shell","input":"make"}`
		bare      = `{"action":"shell","input":"make","error":"Exit code 2\n"}`
		failed    = `{"action":"shell","input":"make","error":"Exit code 2\nno rule"}`
		refused   = `{"action":"shell","input":"make","result_status":"refused"}`
		corrected = `{"action":"shell","input":"make","result_status":"refused","correction":"use just"}`
		other     = `{"action":"shell","input":"just"}`
		printed   = `{"action":"shell","input":"make","output":"all is well"}`
	)
	steps := func(all ...string) string { return `"steps":[` + strings.Join(all, ",") + `]` }
	said := func(words string) string { return steps(worked) + `,"context":{"corrections":[` + words + `]}` }

	for _, c := range []struct {
		stored, sent string
		replaces     bool
	}{
		{steps(worked), steps(worked, other), true},
		{steps(printed), steps(printed, other), true},
		{steps(unknown), steps(worked), true},
		{steps(unknown), steps(printed), true},
		{steps(unknown, other), steps(failed, other, other), true},
		{steps(unknown), steps(corrected), true},
		{steps(refused), steps(corrected), true},
		{steps(bare), steps(failed), true},
		{said(`"one"`), said(`"one","two"`), true},

		{steps(worked), steps(failed), false},
		{steps(failed), steps(unknown, other), false},
		{steps(unknown), steps(other), false},
		{steps(unknown, other), steps(worked), false},
		{steps(corrected), steps(refused, other), false},
		{steps(unknown), steps(unknown) + `,"taskType":"other"`, false},
		{said(`"one"`), said(`"two"`), false},
	} {
		body, err := parse(t, c.sent).Replacement(record(c.stored))
		require.NoError(t, err)
		assert.Equal(t, c.replaces, body != nil, "%s, then %s", c.stored, c.sent)
	}
}

func TestALateResultKeepsTheRecallsAndTheOutcome(t *testing.T) {
	stored := record(`"recallIds":["advice"],"execution":{"success":true},"steps":[{"action":"shell","result_status":"unknown"}]`)

	body, err := parse(t, `"steps":[{"action":"shell","error":"no rule"}]`).Replacement(stored)
	require.NoError(t, err)
	run, err := capture.Read(body)
	require.NoError(t, err)

	assert.Equal(t, []string{"advice"}, run.RecallIDs)
	assert.Equal(t, new(true), run.Execution.Success)
	assert.Equal(t, "no rule", run.Steps[0].Error)
}
