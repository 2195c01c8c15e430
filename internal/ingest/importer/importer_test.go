package importer_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

type result struct {
	format string
	runs   []model.Record
	other  []importer.Item
	errors []string
}

func read(t *testing.T, content, path string) (r result) {
	t.Helper()
	file, err := importer.Detect(strings.NewReader(content), path)
	if err != nil {
		return result{errors: []string{err.Error()}}
	}

	r.format = file.Format
	for item := range file.Items {
		if item.Err != nil {
			r.errors = append(r.errors, fmt.Sprint(item.Line, ": ", item.Err))
		} else if run, err := capture.Read(item.Record); err == nil {
			r.runs = append(r.runs, run)
		} else {
			r.other = append(r.other, item)
		}
	}

	return r
}

// steps spells each step once its output is judged. The result of a plain success is left out.
func steps(run model.Record) (all []string) {
	for _, step := range run.Steps {
		step = feature.Judged(step)
		if step.Result == wire.StepExitedZero {
			step.Result = ""
		}
		all = append(all, strings.TrimSpace(fmt.Sprint(step.Action, " ", step.Input, " ", step.Error, string(step.Result))))
	}
	return all
}

const clean = `{"agentType":"café","timestamp":"2026-03-14T09:30:00Z","execution":{"input":{"task":"a, b"},"success":true,"duration":1234.5},"context":{"decisions_made":["x","y"]},"outcome":{"quality_score":0.9}}`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean + "\r\n")
	require.NoError(t, err)
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	wanted := read(t, clean, "").runs
	require.Len(t, wanted, 1)

	for name, content := range map[string]string{
		"UTF-16": utf16, "Zstandard": string(encoder.EncodeAll([]byte(clean), nil)), "BOM and blank lines": "\ufeff\r\n\r\n" + clean + "\r\n\r\n",
		"other spellings": `[{"agent_type":"café","Timestamp":1773480600000,"execution":{"input":"a, b","success":"TRUE","duration":"1,234.5"},"context":{"decisionsMade":["x","y"]},"outcome":{"qualityScore":"90%"}}]`,
		"CSV":             "agentType,timestamp,task,success,duration,decisions_made,quality_score\ncafé,2026-03-14T09:30:00Z,\"a, b\",true,1234.5,x|y,0.9\n",
		"German Excel":    "Läufe im März;;\r\n\r\nAgent;Date;Task;Success;Duration;Decisions;Quality;\r\ncaf\xe9;14.03.2026 09:30;a, b;1;1.234,5;\"x;y\";0,9;\r\n;;;;;;;\r\n",
		"TSV":             "agent_type\ttime\tinput.task\tsuccess\tduration_ms\tactions\tscore\rcafé\t3/14/2026 9:30 AM\ta, b\tyes\t1234.5\t\"[\"\"x\"\",\"\"y\"\"]\"\t0.9",
	} {
		r := read(t, content, "")
		assert.Empty(t, r.errors, name)
		assert.Equal(t, wanted, r.runs, name)
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for content, wanted := range map[string]string{
		"agent,date\na,03/04/2026\nb,2026-04-03":        `2: timestamp: "03/04/2026" could have the day or the month first`,
		"agent;duration\na;1,234\nb;5":                  `2: execution.duration: "1,234" could have a decimal comma`,
		"agent,task,success\nb,x,true\na,cut":           "3: the row has 2 cells, and the header 3",
		"agent,task\nb,x\na,\"open":                     "3: extraneous or missing \"",
		clean + "\n" + clean[:40]:                       "2: broken JSON",
		`{"agentId":"a","agent_id":"b"}` + "\n" + clean: "1: agentId: given twice",
	} {
		r := read(t, content, "")
		require.Len(t, r.errors, 1, content)
		assert.Contains(t, r.errors[0], wanted)
		assert.Len(t, r.runs, 1, "the rest is kept")
	}
	assert.Contains(t, read(t, "<html/>", "").errors[0], "the root is <html>")
	assert.Contains(t, read(t, "name,age\nx,1", "").errors[0], "needs a header with a column agentType")
}

const claudeCode = `{"type":"summary","summary":"s","leafUuid":"0"}
{"type":"user","sessionId":"s","uuid":"1","cwd":"/w","timestamp":"2026-01-01T10:00:00Z","message":{"content":"Run the tests<system-reminder>ignore</system-reminder>"}}
{"type":"attachment","sessionId":"s","attachment":{"type":"hook_additional_context","content":["- fact [nightlearn:0123456789abcdef]"]}}
{"type":"assistant","sessionId":"s","timestamp":"2026-01-01T10:00:04Z","message":{"content":[{"type":"tool_use","id":"a","name":"Bash","input":{"command":"make test"}},{"type":"tool_use","id":"b","name":"Write","input":{"file_path":"f","content":"long"}}]}}
{"type":"user","sessionId":"s","isSidechain":true,"agentId":"sub","uuid":"2","message":{"content":"Look around"}}
{"type":"assistant","sessionId":"s","isSidechain":true,"agentId":"sub","message":{"content":"Done"}}
{"type":"user","sessionId":"s","message":{"content":[{"type":"tool_result","tool_use_id":"b","is_error":true,"content":"The user doesn't want to proceed with this tool use."},{"type":"tool_result","tool_use_id":"a","is_error":true,"content":[{"type":"text","text":"No rule"}]}]}}
{"type":"user","sessionId":"s","message":{"content":[{"type":"text","text":"[Request interrupted by user for tool use]"}]}}
{"type":"user","sessionId":"s","uuid":"3","message":{"content":"<command-name>/cost</command-name>"}}
{"type":"user","message":7}`

func TestClaudeCode(t *testing.T) {
	r := read(t, claudeCode, "")
	require.Len(t, r.runs, 2)
	main, side := r.runs[0], r.runs[1]
	assert.Equal(t, []string{"Bash map[command:make test] No rule", "Write map[file_path:f] refused"}, steps(main))
	assert.Equal(t, "Run the tests", main.Execution.Input["task"])
	assert.Equal(t, []string{"0123456789abcdef"}, main.Context.PatternsUsed)
	assert.Nil(t, main.Execution.Success)
	assert.Equal(t, []string{"s", "s"}, []string{main.TaskID, side.TaskID})
	assert.Equal(t, []string{"10: the line's message is of the wrong type (number)"}, r.errors)
}

const codex = `{"timestamp":"2026-01-01T10:00:00Z","type":"session_meta","payload":{"id":"s","cwd":"/w"}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"<environment_context>x</environment_context>"}]}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"Build it"}]}}
{"type":"event_msg","payload":{"type":"user_message","message":"Build it"}}
{"type":"response_item","payload":{"type":"function_call","name":"shell","call_id":"1","arguments":"{\"command\":[\"bash\",\"-lc\",\"make\"]}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"1","output":"{\"output\":\"no rule\",\"metadata\":{\"exit_code\":2}}"}}
{"type":"response_item","payload":{"type":"function_call","name":"exec_command","call_id":"2","arguments":"{\"cmd\":\"just\"}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"2","output":"Chunk ID: 1\nProcess exited with code 0\nOutput:\nbuilt"}}
{"type":"response_item","payload":{"type":"custom_tool_call","name":"apply_patch","call_id":"3","input":"patch"}}
{"type":"response_item","payload":{"type":"custom_tool_call_output","call_id":"3","output":"patch rejected by user"}}`

func TestCodex(t *testing.T) {
	r := read(t, codex, "")
	require.Len(t, r.runs, 1, r.errors)
	assert.Equal(t, []string{"shell map[command:make] Exit code 2\nno rule", "exec_command map[cmd:just]", "apply_patch map[] refused"}, steps(r.runs[0]))
}

const atif = `{"schema_version":"ATIF-v1.7","session_id":"s","agent":{"name":"solver"},"steps":[{"source":"user","message":"Fix it"},
{"source":"agent","tool_calls":[{"tool_call_id":"1","function_name":"run","arguments":{"command":"make"}}],"observation":{"results":[{"source_call_id":"1","content":"Error: no rule"}]}}],
"subagent_trajectories":[{"trajectory_id":"c","agent":{"name":"helper"},"steps":[]}]}`

func TestATIFTakesItsRewardFromResultJSON(t *testing.T) {
	trial := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(trial, "result.json"), []byte(`{"task_name":"t","verifier_result":{"rewards":{"reward":1.0}}}`), 0o600))
	r := read(t, atif, filepath.Join(trial, "agent", "trajectory.json"))
	require.Len(t, r.runs, 2, r.errors)
	assert.Equal(t, []string{"run map[command:make] Error: no rule"}, steps(r.runs[0]))
	assert.True(t, *r.runs[0].Execution.Success)
	assert.Equal(t, "t", r.runs[1].TaskID)
	assert.Nil(t, read(t, atif, "").runs[0].Execution.Success)
}

const junit = `<?xml version="1.0" encoding="ISO-8859-1"?><testsuites tests="99"><testsuite name="outer" timestamp="2026-01-01T10:00:00"><testsuite name="inner">
<testcase name="passes" time="0,5"/><testcase name="fails"><skipped/><failure message="boom"/></testcase></testsuite><testcase name="waits"><skipped/></testcase></testsuite></testsuites>`

func TestJUnit(t *testing.T) {
	r := read(t, junit, "")
	var outcomes []*bool
	for _, run := range r.runs {
		outcomes = append(outcomes, run.Execution.Success)
	}

	assert.Equal(t, []*bool{new(true), new(false), nil}, outcomes)
	assert.InDelta(t, 500, *r.runs[0].Execution.Duration, 0)
	outcome, err := importer.Outcome(strings.NewReader(junit))
	require.NoError(t, err)
	assert.InDelta(t, 0.5, *outcome.QualityScore, 0)
	_, err = importer.Outcome(strings.NewReader("<testsuite/>"))
	require.ErrorContains(t, err, "no test ran")
}

func TestAgenticQE(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "memory #1.db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), `PRAGMA journal_mode = WAL;
		CREATE TABLE captured_experiences (id, task, agent, success, started_at); INSERT INTO captured_experiences VALUES ('e', 'scan', 'scanner', 0, '2026-01-01 10:00:00');
		CREATE TABLE learning_experiences (id, agent_id, action, reward, created_at); INSERT INTO learning_experiences VALUES (1, 'gen-2', '{"way":"fast"}', 0.5, 1767261600000);
		CREATE TABLE qe_patterns (id, name); INSERT INTO qe_patterns VALUES ('p', 'Small tests');
		CREATE TABLE rl_q_values (algorithm, state_key, action_key, q_value, visits); INSERT INTO rl_q_values VALUES ('PPO v9', 's', 'a', -0.5, 3);
		CREATE TABLE dream_cycles (id); INSERT INTO dream_cycles VALUES (1)`)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	content, err := os.ReadFile(path)
	require.NoError(t, err)

	for _, from := range []string{path, ""} {
		r := read(t, string(content), from)
		require.Len(t, r.runs, 2, r.errors)
		assert.False(t, *r.runs[0].Execution.Success)
		assert.Equal(t, r.runs[0].Timestamp, r.runs[1].Timestamp)
		assert.Equal(t, []string{"gen", "way:fast"}, append([]string{r.runs[1].AgentType}, r.runs[1].Context.DecisionsMade...))
		assert.Equal(t, []string{"Small tests"}, r.other[0].Pattern.Actions)
		assert.Equal(t, &wire.QValue{Algorithm: "PPO v9", State: "s", Action: "a", Value: -0.5, Visits: 3}, r.other[1].QValue)
		assert.Equal(t, "the tables dream_cycles (1)", r.other[2].LeftOut)
	}

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1, "nothing is written beside it")
}

// FuzzDetect reaches every parser, since the content chooses among them.
func FuzzDetect(f *testing.F) {
	for _, seed := range []string{clean, claudeCode, codex, atif, atifRows, atifEvents, miniVersion1, miniVersion2, sweAgent, junit, "t;\nagent;date;cost;steps;x.y\na;1/13/26;1,5;[{}];z",
		`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"000102030405060708090a0b0c0d0e0f","spanId":"0001020304050607"}]}]}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := importer.Detect(bytes.NewReader(content), "")
		if err != nil {
			return
		}

		for item := range file.Items {
			if item.Record != nil {
				assert.True(t, json.Valid(item.Record) && !bytes.Contains(item.Record, []byte("\n")))
			}
		}
	})
}
