package activities

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
	"github.com/nightlearn/nightlearn/internal/sys/calendar"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// placeWait is how long an activity waits for a place among the running agents. Its workflow then asks again,
	// so that waiting does not use up the worker's slots.
	placeWait = 15 * time.Second
	// reportEvery is how often a running agent's place is renewed, and its tokens noted.
	reportEvery = 2 * time.Second
	// copyTime is allowed for making a copy of a repository, on top of the limits on what runs in it.
	copyTime = 10 * time.Minute
)

var errTakenOver = errors.New("another attempt has taken over this run")

// agentJob is one paid run of an agent.
type agentJob struct {
	project *db.Project
	// id is the same for each attempt. owner is the rehearsal or the pursuit.
	id, owner string
	agent     headless.Agent
	// work runs the agent, and passes on its progress.
	work func(ctx context.Context, progress func(tokens int64)) (agentWork, error)
}

// agentWork is what a run leaves until it has been judged.
type agentWork struct {
	Attempt wire.Attempt `json:"attempt"`
	// Output is the agent's last word, after the reason if it was cut off.
	Output string `json:"output,omitempty"`
	// Run is the experience, cleaned and without its outcome. It is dropped when that has been captured.
	Run    json.RawMessage `json:"run,omitempty"`
	Judged bool            `json:"judged,omitempty"`

	patch []byte
}

// runner returns the agent of the worker's settings.
func (a *Activities) runner() (headless.Agent, error) {
	if !a.Settings.Runner.IsOn() {
		return headless.Agent{}, model.Errorf(model.ErrInvalid, "the runner is off, since it spends your money; set runner.agent and runner.nightlyTokens in the worker's settings")
	}
	return headless.New(a.Settings.Runner), nil
}

// runAgent does a job once, within the budget and the limit on agents at a time. A job that has been done is not done again.
func (a *Activities) runAgent(ctx context.Context, job agentJob) (runner.Admission, error) {
	admission, attempt, err := a.awaitPlace(ctx, job)
	if err != nil || admission != runner.Admitted {
		return admission, err
	}

	var used atomic.Int64
	working, stop := context.WithCancelCause(ctx)
	reporting := make(chan struct{})
	go func() {
		defer close(reporting)
		stop(keepPlace(working, job, attempt, &used))
	}()

	work, err := job.work(working, used.Store)
	takenOver := errors.Is(context.Cause(working), errTakenOver)
	stop(nil)
	<-reporting

	if takenOver {
		return admission, errTakenOver
	}
	if err != nil {
		return admission, errors.Join(err, endAgent(ctx, job, attempt, used.Load(), runner.AgentRun{}))
	}

	result, err := json.Marshal(work)
	if err != nil {
		return admission, err
	}
	return admission, endAgent(ctx, job, attempt, charge(job.agent, work.Attempt), runner.AgentRun{Result: result, Patch: work.patch})
}

// charge takes a run that may have used any number of tokens to have used all that it was allowed.
func charge(agent headless.Agent, attempt wire.Attempt) int64 {
	if attempt.Tokens == 0 && attempt.Error == "" {
		return agent.MaxTokens
	}
	return attempt.Tokens
}

func (a *Activities) awaitPlace(ctx context.Context, job agentJob) (runner.Admission, int, error) {
	nights, err := calendar.New(a.Settings.Schedule)
	if err != nil {
		return "", 0, err
	}

	for began := time.Now(); ; {
		admission, attempt, err := runner.AdmitAgent(ctx, job.project, runner.AgentRequest{
			ID: job.id, Owner: job.owner, Date: nights.Date(time.Now()),
			Reserve: job.agent.MaxTokens, Budget: int64(a.Settings.Runner.NightlyTokens), AtOnce: a.Settings.Runner.AtOnce,
		})
		if err != nil || admission != runner.Busy || time.Since(began) > placeWait {
			return admission, attempt, err
		}

		if err := throttle.Sleep(ctx, 200*time.Millisecond); err != nil {
			return admission, attempt, err
		}
	}
}

// keepPlace reports on a running agent until the context ends, or the run is no longer this attempt's.
func keepPlace(ctx context.Context, job agentJob, attempt int, used *atomic.Int64) error {
	for throttle.Sleep(ctx, reportEvery) == nil {
		stillOurs, err := runner.ReportAgent(ctx, job.project, job.id, attempt, used.Load())
		if err == nil && !stillOurs {
			return errTakenOver
		}
		if err != nil && ctx.Err() == nil {
			activity.GetLogger(ctx).Warn("could not report on a running agent", "error", err)
		}
	}
	return nil
}

// endAgent outlasts a cancel, and an outage for as long as the activity may run, since what it stores has been paid for.
func endAgent(ctx context.Context, job agentJob, attempt int, tokens int64, run runner.AgentRun) error {
	const writeLimit = 10 * time.Second

	for {
		writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeLimit)
		err := runner.EndAgent(writing, job.project, job.id, attempt, tokens, run)
		cancel()

		if !db.IsTransient(err) || throttle.Sleep(ctx, time.Second) != nil {
			return err
		}
	}
}

// workOf turns a result into what is stored. The run is given what only the caller knows: its task, and who started it.
func workOf(job agentJob, result headless.Result, run model.Experience) agentWork {
	work := agentWork{Output: result.Reply, Attempt: wire.Attempt{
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

	run.ID = job.id
	run.AgentType = job.agent.Type
	run.Timestamp = time.Now().Add(-result.Duration).UTC()
	run.Steps = result.Steps
	run.Execution.Duration = &work.Attempt.Duration
	run.Outcome.CostUSD = result.CostUSD
	if result.Tokens > 0 {
		run.Outcome.Tokens = new(float64(result.Tokens))
	}

	parsed, err := parseRun(run)
	if err != nil {
		// The work can still be judged, and has been paid for.
		work.Output += "\nThe run was not captured: " + err.Error()
		return work
	}
	work.Run = parsed.Body
	return work
}

func parseRun(run model.Experience) (*capture.Parsed, error) {
	record, err := capture.Encode(run)
	if err != nil {
		return nil, err
	}
	return capture.Parse(record, time.Now())
}

func loadWork(ctx context.Context, project *db.Project, id string) (work agentWork, err error) {
	stored, err := runner.LoadAgentRun(ctx, project, id)
	if err != nil {
		return work, err
	}

	work.patch = stored.Patch
	err = json.Unmarshal(stored.Result, &work)
	return work, err
}

// settleWork captures a run with the judgement on it, and keeps only that. The folder is the one that the run's copy was made of.
func (a *Activities) settleWork(ctx context.Context, project *db.Project, id, folder string, work agentWork, passed bool) error {
	work.Attempt.Passed = passed
	if work.Run != nil {
		captured, err := a.captureOwnRun(ctx, project, folder, work.Run, passed)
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
	return runner.SettleAgent(ctx, project, id, result)
}

// captureOwnRun stores a run unless it is excluded from capture, or holds something that was forgotten.
func (a *Activities) captureOwnRun(ctx context.Context, project *db.Project, folder string, body json.RawMessage, passed bool) (bool, error) {
	body, err := capture.WithOutcome(body, wire.LateOutcome{Success: &passed})
	if err != nil {
		return false, err
	}
	run, err := capture.Parse(body, time.Now())
	if err != nil {
		return false, err
	}

	forgotten, err := tombstone.Load(ctx, project)
	if err != nil || a.Settings.Capture.Excludes(project.Name, folder) || forgotten.Covers(run.ID, run.TaskID, run.Body) {
		return false, err
	}
	return true, insertRun(ctx, project, run)
}

func insertRun(ctx context.Context, project *db.Project, parsed *capture.Parsed) error {
	_, err := run.Insert(ctx, project, []run.Row{{ID: parsed.ID, Agent: parsed.Agent(), Hash: parsed.Hash, Body: parsed.Body}})
	return err
}
