package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

// trajectory is a document of the Agent Trajectory Interchange Format.
type trajectory struct {
	SessionID    string `json:"session_id"`
	TrajectoryID string `json:"trajectory_id"`
	Agent        struct{ Name string }
	Steps        []trajectoryStep
	FinalMetrics struct {
		Cost *json.Number `json:"total_cost_usd"`
	} `json:"final_metrics"`
	Subagents []trajectory `json:"subagent_trajectories"`
}

type trajectoryStep struct {
	Source    string
	Timestamp atifTime
	Message   atifText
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
		}
	}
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

func trajectoryFile(in io.Reader, path string) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for decoder := json.NewDecoder(in); decoder.More(); {
			var t trajectory
			if err := decoder.Decode(&t); err != nil {
				yield(Item{Err: fmt.Errorf("broken ATIF: %w", err)})
				return
			}
			items, err := t.items(path)
			if err != nil {
				items = []Item{{Err: err}}
			}
			if slices.ContainsFunc(items, func(item Item) bool { return !yield(item) }) {
				return
			}
		}
	}
}

func (t *trajectory) items(path string) ([]Item, error) {
	v, err := readVerdict(path)
	if err != nil {
		return nil, err
	}
	main := t.run(v.Trial)
	main.TaskID = cmp.Or(v.Task, t.SessionID, main.ID)
	if reward := number(cmp.Or(v.Verifier.Rewards.Reward, v.Reward)); reward != nil {
		main.Outcome.QualityScore, main.Execution.Success = reward, new(*reward >= 1)
	}
	items := []Item{encoded(main)}
	for queue := t.Subagents; len(queue) > 0; queue = append(queue[1:], queue[0].Subagents...) {
		run := queue[0].run(main.ID)
		run.TaskID = main.TaskID
		items = append(items, encoded(run))
	}
	return items, nil
}

func number(n *json.Number) *float64 {
	if n != nil {
		if value, err := n.Float64(); err == nil {
			return &value
		}
	}
	return nil
}

// readVerdict looks beside the trajectory and, as Harbor puts that in a folder named agent, above it.
func readVerdict(path string) (v verdict, err error) {
	if path == "" {
		return v, nil
	}
	name := filepath.Join(filepath.Dir(path), "result.json")
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) && filepath.Base(filepath.Dir(path)) == "agent" {
		name = filepath.Join(path, "..", "..", "result.json")
		file, err = os.Open(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return v, nil
	} else if err != nil {
		return v, err
	}
	defer file.Close()
	var in io.Reader
	if in, err = Open(file); err == nil {
		err = json.NewDecoder(in).Decode(&v)
	}
	if err != nil {
		return v, fmt.Errorf("read %s: %w", name, err)
	}
	return v, nil
}

func (t *trajectory) run(parent string) model.Experience {
	run := model.Experience{AgentType: t.Agent.Name, Outcome: client.Outcome{CostUSD: number(t.FinalMetrics.Cost)}}
	for _, step := range t.Steps {
		if step.Source == "user" && run.Execution.Input == nil {
			run.Execution.Input = map[string]any{"task": redact.Shorten(string(step.Message), maxText)}
		}
		if step.Copied {
			continue
		}
		if run.Timestamp.IsZero() {
			run.Timestamp = step.Timestamp.Time
		} else if step.Timestamp.After(run.Timestamp) {
			run.Execution.Duration = new(float64(step.Timestamp.Sub(run.Timestamp).Milliseconds()))
		}
		for i, call := range step.ToolCalls {
			s := client.Step{Action: call.Name, Input: atifArguments(call.Arguments)}
			for _, result := range step.Observation.Results {
				// A result that names no call is the terminal's state after the last.
				if result.CallID == call.ID || result.CallID == "" && i == len(step.ToolCalls)-1 {
					s.Error = transcript.Clip(atifFailure(string(result.Content)))
				}
			}
			run.Steps = append(run.Steps, s)
		}
	}
	run.ID = "atif-" + model.Hash(parent, t.SessionID, t.TrajectoryID, t.Agent.Name, fmt.Sprint(run.Execution.Input), run.Timestamp.String())
	return run
}
