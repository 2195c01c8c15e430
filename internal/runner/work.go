package runner

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// Work is what a run leaves until it has been judged.
type Work struct {
	Attempt wire.Attempt `json:"attempt"`
	// Output is the agent's last word, after the reason if it was cut off.
	Output string `json:"output,omitempty"`
	// Run is the run, cleaned and without its outcome. It is dropped when that has been captured.
	Run    json.RawMessage `json:"run,omitempty"`
	Judged bool            `json:"judged,omitempty"`

	// Patch is what the agent changed. It is stored in a column of its own.
	Patch []byte `json:"-"`
}

// WorkOf turns a result into what is stored. The run is given what only the caller knows: its task, and who started it.
func WorkOf(job Job, result headless.Result, run model.Record) Work {
	work := Work{Output: result.Reply, Attempt: wire.Attempt{
		TimedOut: result.WasCutOff(), Tokens: result.Tokens, CostUSD: result.CostUSD, Duration: float64(result.Duration.Milliseconds()),
		Error: capture.Clean(result.Problem),
	}}

	if result.WasCutOff() {
		work.Output = "The agent ran " + string(result.Ending) + ".\n" + work.Output
	}
	work.Output = capture.Clean(work.Output)
	if result.Ending == headless.Broken {
		return work
	}

	run.ID = job.ID
	run.AgentType = job.Agent.Type
	run.Timestamp = time.Now().Add(-result.Duration).UTC()
	run.Steps = result.Steps
	run.Execution.Duration = &work.Attempt.Duration
	run.Outcome.CostUSD = result.CostUSD
	if result.Tokens > 0 {
		run.Outcome.Tokens = new(float64(result.Tokens))
	}

	parsed, err := ParseRun(run)
	if err != nil {
		// The work can still be judged, and has been paid for.
		work.Output += "\nThe run was not captured: " + err.Error()
		return work
	}
	work.Run = parsed.Body
	return work
}

// ParseRun checks and cleans a run, as capture would.
func ParseRun(run model.Record) (*capture.Parsed, error) {
	record, err := capture.Encode(run)
	if err != nil {
		return nil, err
	}
	return capture.Parse(record, time.Now())
}

// LoadWork returns what a finished run of an agent left.
func LoadWork(ctx context.Context, project *db.Project, id string) (work Work, err error) {
	stored, err := loadAgentRun(ctx, project, id)
	if err != nil {
		return work, err
	}

	work.Patch = stored.Patch
	err = json.Unmarshal(stored.Result, &work)
	return work, err
}

// SettleWork captures a run with the judgement on it, and keeps only that. The folder is the one that the run's copy was made of.
func (r *Runner) SettleWork(ctx context.Context, project *db.Project, id, folder string, work Work, passed bool) error {
	work.Attempt.Passed = passed
	if work.Run != nil {
		captured, err := r.captureOwnRun(ctx, project, folder, work.Run, passed)
		if err != nil {
			return err
		}
		if captured {
			work.Attempt.RunID = id
		}
	}

	work.Run = nil
	work.Judged = true
	result, err := json.Marshal(work)
	if err != nil {
		return err
	}
	return settleAgent(ctx, project, id, result)
}

// captureOwnRun stores a run unless it is excluded from capture, or holds something that was forgotten.
func (r *Runner) captureOwnRun(ctx context.Context, project *db.Project, folder string, body json.RawMessage, passed bool) (bool, error) {
	body, err := capture.WithOutcome(body, wire.LateOutcome{Success: &passed})
	if err != nil {
		return false, err
	}
	run, err := capture.Parse(body, time.Now())
	if err != nil {
		return false, err
	}

	forgotten, err := tombstone.Load(ctx, project)
	if err != nil || r.Settings.Capture.Excludes(project.Name, folder) || forgotten.Covers(run.ID, run.TaskID, run.Body) {
		return false, err
	}
	return true, InsertRun(ctx, project, run)
}

// InsertRun stores a run, unless its id is known.
func InsertRun(ctx context.Context, project *db.Project, parsed *capture.Parsed) error {
	_, err := run.Insert(ctx, project, []run.Row{{ID: parsed.ID, Agent: parsed.Agent(), Hash: parsed.Hash, Body: parsed.Body}})
	return err
}
