package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

// atifReader reads the Agent Trajectory Interchange Format. A value is a whole trajectory of version 1, or a row of version 2.
type atifReader struct {
	path string
	rows atifRows
}

func (r *atifReader) take(value []byte) ([]model.Record, error) {
	if isRow := gjson.GetBytes(value, "type").Exists() && !gjson.GetBytes(value, "steps").Exists(); isRow {
		return nil, r.rows.add(value)
	}

	var t trajectory
	if err := json.Unmarshal(value, &t); err != nil {
		return nil, fmt.Errorf("broken ATIF: %w", err)
	}
	return t.runs(r.path)
}

func (r *atifReader) rest() ([]model.Record, error) { return r.rows.runs(r.path) }

// trajectory is a document of version 1.
type trajectory struct {
	SessionID    string `json:"session_id"`
	TrajectoryID string `json:"trajectory_id"`
	Agent        struct {
		Name  string
		Model looseJSON `json:"model_name"`
	}
	Steps        []trajectoryStep
	FinalMetrics struct {
		Cost             *json.Number `json:"total_cost_usd"`
		PromptTokens     json.Number  `json:"total_prompt_tokens"`
		CompletionTokens json.Number  `json:"total_completion_tokens"`
	} `json:"final_metrics"`
	Subagents []trajectory `json:"subagent_trajectories"`
}

type trajectoryStep struct {
	Source    string
	Timestamp atifTime
	Message   atifText
	Model     looseJSON `json:"model_name"`
	Metrics   looseJSON
	Copied    bool `json:"is_copied_context"`
	ToolCalls []struct {
		ID        string `json:"tool_call_id"`
		Name      string `json:"function_name"`
		Arguments any
	} `json:"tool_calls"`
	Observation struct {
		Results []struct {
			CallID  string `json:"source_call_id"`
			Content atifText
			Extra   any
		}
	}
	Extra any
}

// verdict is the result.json that Harbor writes for a trial.
type verdict struct {
	Task     string       `json:"task_name"`
	Trial    string       `json:"trial_name"`
	Reward   *json.Number `json:"reward"`
	Verifier struct {
		Rewards struct{ Reward *json.Number }
	} `json:"verifier_result"`
}

// readVerdict looks beside the trajectory and, as Harbor puts that in a folder named agent, above it.
func readVerdict(path string) (v verdict, err error) {
	if path == "" {
		return v, nil
	}

	dir := filepath.Dir(path)
	found, err := readSideFile(filepath.Join(dir, "result.json"), &v)
	if !found && err == nil && filepath.Base(dir) == "agent" {
		_, err = readSideFile(filepath.Join(dir, "..", "result.json"), &v)
	}
	return v, err
}

func (v verdict) reward() *float64 { return number(cmp.Or(v.Verifier.Rewards.Reward, v.Reward)) }

// grade takes a full reward for success. One outside 0 to 1 is no quality score.
func grade(run *model.Record, reward *float64) {
	if reward == nil {
		return
	}

	run.Execution.Success = new(*reward >= 1)
	if *reward >= 0 && *reward <= 1 {
		run.Outcome.QualityScore = reward
	}
}

func (t *trajectory) runs(path string) ([]model.Record, error) {
	v, err := readVerdict(path)
	if err != nil {
		return nil, err
	}

	main := t.run(v.Trial)
	main.TaskID = cmp.Or(v.Task, t.SessionID, main.ID)
	grade(&main, v.reward())

	runs := []model.Record{main}
	for queue := t.Subagents; len(queue) > 0; queue = append(queue[1:], queue[0].Subagents...) {
		run := queue[0].run(main.ID)
		run.TaskID = main.TaskID
		runs = append(runs, run)
	}
	return runs, nil
}

func (t *trajectory) run(parent string) model.Record {
	run := model.Record{AgentType: t.Agent.Name}
	run.Outcome.CostUSD = number(t.FinalMetrics.Cost)
	run.Outcome.Tokens = positive(sum(t.FinalMetrics.PromptTokens, t.FinalMetrics.CompletionTokens))

	for _, step := range t.Steps {
		if step.Source == "user" && run.Execution.Input == nil {
			run.Execution.Input = map[string]any{"task": redact.Shorten(string(step.Message), maxText)}
		}
		if !step.Copied {
			extend(&run, step.Timestamp.Time)
			run.Steps = append(run.Steps, step.calls()...)
			capture.AddRequest(&run.Outcome, cmp.Or(step.Model.Str, t.Agent.Model.Str), step.tokens())
			noteReply(&run, step.Source, step.Message)
		}
	}

	run.ID = "atif-" + model.Hash(parent, t.SessionID, t.TrajectoryID, t.Agent.Name, fmt.Sprint(run.Execution.Input), run.Timestamp.String())
	return run
}

func (s *trajectoryStep) tokens() wire.TokenCounts {
	of := func(path string) float64 { return s.Metrics.Get(path).Float() }
	return capture.SplitPrompt(of("prompt_tokens"), of("extra.cache_creation_input_tokens"), of("cached_tokens"), of("completion_tokens"))
}

// noteReply keeps what the agent says, so that the last of it is the run's reply.
func noteReply(run *model.Record, source string, message atifText) {
	if text := strings.TrimSpace(string(message)); source == "agent" && text != "" {
		run.Execution.Output = redact.Shorten(text, transcript.MaxReply)
	}
}

func (s *trajectoryStep) calls() (steps []wire.Step) {
	for i, call := range s.ToolCalls {
		step := wire.Step{Action: call.Name, Input: atifArguments(call.Arguments), AddedLines: capture.AddedLines(call.Name, call.Arguments)}

		var texts []string
		var extras []any
		for _, result := range s.Observation.Results {
			// A result that names no call is the terminal's state after the last.
			if result.CallID == call.ID || result.CallID == "" && i == len(s.ToolCalls)-1 {
				texts = append(texts, string(result.Content))
				extras = append(extras, result.Extra)
			}
		}

		// Before version 1.7 a result had no extra, so the flags of a single call are on its step.
		if len(s.ToolCalls) == 1 {
			extras = append(extras, s.Extra)
		}

		if texts == nil {
			step.Result = wire.StepUnknown
		} else {
			result := resultIn(strings.Join(texts, "\n"))
			for _, extra := range extras {
				result.readFlags(extra)
			}
			result.settle(&step)
		}
		steps = append(steps, step)
	}
	return steps
}

// readFlags takes what an "extra" says of a call. Version 1 has no field for a failure, so each converter has its own.
func (r *toolResult) readFlags(extra any) {
	fields, _ := extra.(map[string]any)
	for _, key := range model.SortedKeys(fields) {
		value := fields[key]
		flag, isFlag := value.(bool)

		switch name := strings.ToLower(strings.ReplaceAll(key, "_", "")); name {
		case "exitcode", "returncode":
			if code, isNumber := value.(float64); isNumber {
				r.exitCode = cmp.Or(r.exitCode, new(int64(code)))
			}
		case "iserror", "toolresultiserror", "tooliserror", "errored":
			if isFlag && (flag || r.failed == nil) {
				r.failed = &flag
			}
		case "success":
			if isFlag && !flag {
				r.failed = new(true)
			}
		case "status":
			if value == "error" || value == "failed" {
				r.failed = new(true)
			}
		case "error":
			if message := textOf(value); flag || message != "" {
				r.failed = new(true)
				r.output = cmp.Or(strings.TrimSpace(r.output), message)
			}
		case "metadata", "toolresultmetadata":
			r.readFlags(value)
		}
	}
}
