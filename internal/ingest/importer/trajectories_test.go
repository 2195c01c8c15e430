package importer_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

func TestATIFKeepsEveryKindOfFailure(t *testing.T) {
	for result, want := range map[string]string{
		`"content":"no rule","extra":{"is_error":true}`:                                          "no rule",
		`"content":"no rule","extra":{"tool_result_metadata":{"is_error":true}}`:                 "no rule",
		`"content":"no rule","extra":{"exit_code":2}`:                                            "Exit code 2\nno rule",
		`"extra":{"error":{"message":"no rule"}}`:                                                "no rule",
		`"content":[{"type":"text","text":"no rule"},{"type":"image"}],"extra":{"isError":true}`: "no rule",
		`"content":"<returncode>2</returncode>\n<output>\nno rule\n</output>"`:                   "Exit code 2\nno rule",
		`"content":"{\"returncode\": 2, \"output\": \"no rule\"}"`:                               "Exit code 2\nno rule",
		`"content":"New Terminal Output:\n$ make\nbash: make: command not found\n$"`:             "bash: make: command not found",
		`"content":"Current Terminal Screen:\nbash: just: command not found\n$ make"`:            "",
		`"content":"Error: a warning only","extra":{"tool_result_is_error":false}`:               "",
		`"content":"built"`: "",
	} {
		r := read(t, strings.Replace(atif, `"content":"Error: no rule"`, result, 1), "")
		require.Len(t, r.runs, 2, r.errors)
		assert.Equal(t, want, feature.Judged(r.runs[0].Steps[0]).Error, result)
	}
}

const atifRows = `{"type":"meta","meta":{"schema_version":"ATIF-v2.0","document_type":"trajectories"}}
{"type":"trajectory","trajectory_id":"main","trajectory":{"agent":{"name":"solver"},"environments":[{"cwd":"/shop"}],"extensions":{"com.harborframework.evaluation":{"task_id":"cart"}}}}
{"type":"trajectory","trajectory_id":"aide","trajectory":{"agent":{"name":"reader"},"parent_trajectory_id":"main","parent_reason":"subagent"}}
{"type":"trajectory","trajectory_id":"undone","trajectory":{"agent":{"name":"solver"},"parent_trajectory_id":"main","parent_reason":"rewind"}}
{"type":"step","trajectory_id":"main","step":{"source":"user","start_time":"2026-03-01T10:00:00Z","content":[{"type":"image","source":{"uri":"a.png"}},{"type":"text","text":"Fix the cart"}]}}
{"type":"step","trajectory_id":"aide","step":{"source":"agent","original_trajectory_id":"main","actions":[{"action_id":"1","name":"run"}]}}
{"type":"step","trajectory_id":"main","step":{"source":"agent","end_time":"2026-03-01T10:00:09Z","metrics":{"input_tokens":100,"output_tokens":20,"cost_usd":0.5},"actions":[
	{"action_id":"1","name":"run","arguments":{"command":"make"},"errored":true,"output":[{"type":"text","text":"no rule"}],"canonical":{"shell_command":{"exit_code":2}}},
	{"action_id":"2","name":"run","arguments":{"command":"rm -r ."},"approval":{"decision":"rejected","authority":"user","reason":"Never that"}},
	{"action_id":"3","type":"system","name":"reminder"},
	{"action_id":"4","name":"run","arguments":{"command":"just"},"errored":false}]}}
{"type":"later","trajectory_id":"main"}
{"type":"extension","trajectory_id":"main","extension":{"namespace":"com.harborframework.evaluation","data":{"reward":1}}}`

const atifEvents = `{"type":"meta","meta":{"schema_version":"ATIF-v2.0","document_type":"events"}}
{"type":"event","trajectory_id":"main","event":{"trajectory":{"agent":{"name":"solver"}}}}
{"type":"event","trajectory_id":"main","event":{"step":{"source":"user","content":[{"text":"Fix the cart"}]}}}
{"type":"event","trajectory_id":"main","event":{"response_id":"r","step":{"source":"agent","metrics":{"input_tokens":100,"output_tokens":5},"actions":[{"action_id":"1","name":"run","arguments":{"command":"make"}}]}}}
{"type":"event","trajectory_id":"main","event":{"response_id":"r","step":{"source":"agent","metrics":{"input_tokens":100,"output_tokens":20},"actions":[{"action_id":"2","name":"run","arguments":{"command":"just"}}]}}}
{"type":"event","trajectory_id":"main","event":{"action":{"action_id":"1","errored":true,"output":[{"text":"no rule"}]}}}
{"type":"event","trajectory_id":"main","event":{"act`

func TestATIFVersion2(t *testing.T) {
	r := read(t, atifRows, "")
	require.Len(t, r.runs, 2, r.errors)
	main, aide := r.runs[0], r.runs[1]

	assert.Equal(t, "Fix the cart", main.Execution.Input["task"])
	assert.Equal(t, []string{"run map[command:make] Exit code 2\nno rule", "run map[command:rm -r .] refused", "run map[command:just]"}, steps(main))
	assert.Equal(t, "Never that", main.Steps[1].Correction)
	assert.Equal(t, []*float64{new(120.0), new(0.5), new(9000.0)}, []*float64{main.Outcome.Tokens, main.Outcome.CostUSD, main.Execution.Duration})
	assert.Equal(t, new(true), main.Execution.Success)
	assert.Equal(t, []string{"cart", "cart", "reader"}, []string{main.TaskID, aide.TaskID, aide.AgentType})
	assert.Empty(t, aide.Steps, "a copied step belongs to the other run")
}

func TestATIFEventsThatAreCutShortKeepTheirStart(t *testing.T) {
	r := read(t, atifEvents, "")
	require.Len(t, r.runs, 1)
	assert.Equal(t, []string{"run map[command:make] no rule", "run map[command:just] unknown"}, steps(r.runs[0]))
	assert.Equal(t, new(120.0), r.runs[0].Outcome.Tokens)
	assert.Equal(t, []string{"0: broken atif file: JSON value 7: unexpected EOF"}, r.errors)
}

// fenced stands for the backticks that a raw string cannot hold.
var fenced = strings.NewReplacer("~~~", "```")

var miniVersion1 = fenced.Replace(`{"info":{"exit_status":"Submitted","submission":"diff","model_stats":{"instance_cost":0.25},"mini_version":"1.15.0"},"messages":[
{"role":"system","content":"Reply as in ~~~bash\nls\n~~~"},
{"role":"user","content":"<pr_description>\nConsider the following PR description:\nThe cart is empty\n</pr_description>\n<instructions>Be brief.</instructions>"},
{"role":"assistant","content":"~~~bash\nmake test\n~~~","extra":{"response":{"created":1772359200,"usage":{"total_tokens":100}}}},
{"role":"user","content":"<returncode>2</returncode>\n<output>\nno rule\n</output>"},
{"role":"assistant","content":"~~~bash\nls\n~~~ or ~~~bash\npwd\n~~~"},
{"role":"user","content":"Please give exactly one action."},
{"role":"assistant","content":"~~~bash\nmake check\n~~~","extra":{"response":{"created":1772359203,"usage":{"total_tokens":200}}}},
{"role":"user","content":[{"type":"text","text":"<returncode>0</returncode>\n<output>\n3 passed\n</output>"}]},
{"role":"assistant","content":"~~~bash\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n~~~"},
{"role":"user","content":"diff"}],"trajectory_format":"mini-swe-agent-1","instance_id":"acme__shop-12"}`)

const miniVersion2 = `{"info":{"config":{"agent_type":"minisweagent.agents.default.DefaultAgent"},"mini_version":"2.4.6","exit_status":"LimitsExceeded","submission":""},"messages":[
{"role":"user","content":"Please solve this issue: The cart is empty\n\nYou can execute bash commands and edit files."},
{"role":"assistant","content":null,"extra":{"timestamp":1772359200.5,"response":"unsaved","actions":[{"command":"make test"},{"command":"make check | tail"},{"command":"ls"}]}},
{"role":"tool","content":"…","extra":{"raw_output":"no rule","returncode":2,"exception_info":null}},
{"type":"function_call_output","output":"…","extra":{"raw_output":"FAILED cart","returncode":0}},
{"role":"tool","content":"…","extra":{"raw_output":"","returncode":-1,"exception_info":"action was not executed"}},
{"role":"exit","content":"LimitsExceeded"}]}`

func TestMiniSWEAgent(t *testing.T) {
	r := read(t, miniVersion1, "")
	require.Len(t, r.runs, 1, r.errors)
	run := r.runs[0]
	assert.Equal(t, []string{"mini-swe-agent", "acme/shop", "acme__shop-12"}, []string{run.AgentType, run.TaskType, run.TaskID})
	assert.Equal(t, "The cart is empty", run.Execution.Input["task"])
	assert.Equal(t, []string{"shell make test Exit code 2\nno rule", "shell make check", "submit <nil>"}, steps(run))
	assert.Equal(t, []*float64{new(300.0), new(0.25), new(3000.0)}, []*float64{run.Outcome.Tokens, run.Outcome.CostUSD, run.Execution.Duration})
	assert.Equal(t, time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC), run.Timestamp)
	assert.Nil(t, run.Execution.Success, "handing in a patch is not yet a success")

	var parts struct{ Messages []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(miniVersion1), &parts))
	start, err := json.Marshal(parts.Messages[:4])
	require.NoError(t, err)
	assert.Equal(t, run.ID, read(t, string(start), "").runs[0].ID, "a run keeps its id while its file grows")

	longPatch := strings.Replace(miniVersion1, `"submission":"diff"`, `"submission":"`+strings.Repeat("diff ", 100_000)+`"`, 1)
	assert.Equal(t, r.runs, read(t, longPatch, "").runs)

	r = read(t, miniVersion2, "")
	require.Len(t, r.runs, 1, r.errors)
	assert.Equal(t, "The cart is empty", r.runs[0].Execution.Input["task"])
	assert.Equal(t, []string{"shell make test Exit code 2\nno rule", "shell make check | tail FAILED cart", "shell ls unknown"}, steps(r.runs[0]))
	assert.Equal(t, new(false), r.runs[0].Execution.Success)
}

const sweAgent = `{"environment":"main","trajectory":[
{"action":"edit 1:1\nsecret_source()\nend_of_edit\n","observation":"Your proposed edit has introduced new syntax error(s).\nsecret_source()","state":"{\"open_file\":\"/shop/cart.py\",\"working_dir\":\"/shop\"}"},
{"action":"str_replace_editor create /shop/a.py --file_text 'secret_source()'","observation":"File created","state":{"working_dir":"/shop"}},
{"action":"pytest\n","observation":"bash: pytest: command not found"},
{"action":"python -m pytest","observation":"3 passed"},
{"action":"","observation":"Exit due to cost limit"}],
"history":[{"role":"user","content":"A demonstration","is_demo":true},{"role":"user","content":"Here is the issue text:\nISSUE:\nThe cart is empty\n\nINSTRUCTIONS:\nSolve it."}],
"info":{"exit_status":"submitted (exit_cost)","submission":"diff","model_stats":{"instance_cost":2,"tokens_sent":100,"tokens_received":20}}}`

func TestSWEAgentTakesItsOutcomeFromTheReport(t *testing.T) {
	dir := t.TempDir()
	const report = `{"total_instances":3,"resolved_ids":["acme__shop-1"],"unresolved_ids":["acme__shop-2"]}`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "results.json"), []byte(report), 0o600))
	assert.Equal(t, result{format: "swe-bench-results"}, read(t, report, ""))

	for instance, want := range map[string]*bool{"acme__shop-1": new(true), "acme__shop-2": new(false), "acme__shop-3": nil} {
		r := read(t, sweAgent, filepath.Join(dir, instance, instance+".traj"))
		require.Len(t, r.runs, 1, r.errors)

		run := r.runs[0]
		assert.Equal(t, want, run.Execution.Success, instance)
		assert.Equal(t, []string{"swe-agent", instance, "/shop"}, []string{run.AgentType, run.TaskID, run.Context.WorkingDir})
		assert.Equal(t, "The cart is empty", run.Execution.Input["task"])
		assert.Equal(t, new(120.0), run.Outcome.Tokens)
		assert.Equal(t, []string{
			"edit map[path:/shop/cart.py] Your proposed edit has introduced new syntax error(s).",
			"str_replace_editor map[command:create path:/shop/a.py]",
			"shell pytest bash: pytest: command not found",
			"shell python -m pytest worked",
		}, steps(run))
	}
}

func TestATIFKeepsItsDetail(t *testing.T) {
	const version1 = `{"schema_version":"ATIF-v1.7","agent":{"name":"solver","model_name":"coder"},"steps":[{"source":"user","message":"Fix it"},
	{"source":"agent","message":"It is mended.","metrics":{"prompt_tokens":100,"cached_tokens":60,"completion_tokens":5},
	"tool_calls":[{"tool_call_id":"1","function_name":"Write","arguments":{"file_path":"a.py","content":"import os"}}],
	"observation":{"results":[{"source_call_id":"1","content":"written"}]}}]}`

	const version2 = `{"type":"meta","meta":{"schema_version":"ATIF-v2.0"}}
{"type":"step","trajectory_id":"main","step":{"source":"agent","content":[{"type":"text","text":"It is mended."}],"model":{"name":"coder"},
	"metrics":{"input_tokens":100,"cache_read_tokens":60,"output_tokens":5},"actions":[{"action_id":"1","name":"Write",
	"arguments":{"file_path":"a.py","content":"import os"},"output":[{"text":"written"}],"start_time":"2026-03-01T10:00:00Z","end_time":"2026-03-01T10:00:02Z"}]}}
{"type":"trajectory","trajectory_id":"main","trajectory":{"agent":{"name":"solver"}}}`

	for file, duration := range map[string]float64{version1: 0, version2: 2000} {
		r := read(t, file, "")
		require.Len(t, r.runs, 1, r.errors)

		run := r.runs[0]
		assert.Equal(t, "It is mended.", run.Execution.Output)
		assert.Equal(t, map[string]wire.TokenCounts{"coder": {Input: 40, CacheRead: 60, Output: 5, Requests: 1}}, run.Outcome.TokensByModel)
		assert.Equal(t, []wire.Addition{{File: "a.py", Text: "import os"}}, run.Steps[0].AddedLines)
		assert.Equal(t, []any{duration, int64(7)}, []any{run.Steps[0].Duration, run.Steps[0].ResultBytes})
	}
}

func TestATrajectoryWithoutTimesKeepsTheIDThatItIsStoredUnder(t *testing.T) {
	assert.Equal(t, "swe-57acb807866c8a27", read(t, sweAgent, "").runs[0].ID)
}
