// Package runner starts headless coding agents for plans and rehearsals, within a nightly budget of tokens.
package runner

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/calendar"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// placeWait is how long an activity waits for a place among the running agents. Its workflow then asks again,
	// so that waiting does not use up the worker's slots.
	placeWait = 15 * time.Second
	// reportEvery is how often a running agent's place is renewed, and its tokens noted.
	reportEvery = 2 * time.Second
	// CopyTime is allowed for making a copy of a repository, on top of the limits on what runs in it.
	CopyTime = 10 * time.Minute
)

var errTakenOver = errors.New("another attempt has taken over this run")

// Runner works by the settings of the worker, and never by those of a request.
type Runner struct {
	Settings *config.Config
}

// Job is one paid run of an agent.
type Job struct {
	Project *db.Project
	// ID is the same for each attempt. Owner is the id of the rehearsal or the pursuit.
	ID, Owner string
	Agent     headless.Agent
	// Work runs the agent, and passes on its progress.
	Work func(ctx context.Context, progress func(tokens int64)) (Work, error)
}

// Agent returns the agent of the worker's settings.
func (r *Runner) Agent() (headless.Agent, error) {
	if !r.Settings.Runner.IsOn() {
		return headless.Agent{}, model.Errorf(model.ErrInvalid, "the runner is off, since it spends your money; set runner.agent and runner.nightlyTokens in the worker's settings")
	}
	return agents.Headless(r.Settings.Runner), nil
}

// RunAgent does a job once, within the budget and the limit on agents at a time. A job that has been done is not done again.
func (r *Runner) RunAgent(ctx context.Context, job Job) (Admission, error) {
	admission, attempt, err := r.awaitPlace(ctx, job)
	if err != nil || admission != Admitted {
		return admission, err
	}

	var used atomic.Int64
	working, stop := context.WithCancelCause(ctx)
	reporting := make(chan struct{})
	go func() {
		defer close(reporting)
		stop(keepPlace(working, job, attempt, &used))
	}()

	work, err := job.Work(working, used.Store)
	takenOver := errors.Is(context.Cause(working), errTakenOver)
	stop(nil)
	<-reporting

	if takenOver {
		return admission, errTakenOver
	}
	if err != nil {
		return admission, errors.Join(err, endAgent(ctx, job, attempt, used.Load(), AgentRun{}))
	}

	result, err := json.Marshal(work)
	if err != nil {
		return admission, err
	}
	return admission, endAgent(ctx, job, attempt, charge(job.Agent, work.Attempt), AgentRun{Result: result, Patch: work.Patch})
}

// charge returns the tokens to take from the budget. A run that reported none is charged all that it was allowed.
func charge(agent headless.Agent, attempt wire.Attempt) int64 {
	if attempt.Tokens == 0 && attempt.Error == "" {
		return agent.MaxTokens
	}
	return attempt.Tokens
}

func (r *Runner) awaitPlace(ctx context.Context, job Job) (Admission, int, error) {
	nights, err := calendar.New(r.Settings.Schedule)
	if err != nil {
		return "", 0, err
	}

	for began := time.Now(); ; {
		admission, attempt, err := admitAgent(ctx, job.Project, AgentRequest{
			ID: job.ID, Owner: job.Owner, Date: nights.Date(time.Now()),
			Reserve: job.Agent.MaxTokens, Budget: int64(r.Settings.Runner.NightlyTokens), AtOnce: r.Settings.Runner.AtOnce,
		})
		if err != nil || admission != Busy || time.Since(began) > placeWait {
			return admission, attempt, err
		}

		if err := throttle.Sleep(ctx, 200*time.Millisecond); err != nil {
			return admission, attempt, err
		}
	}
}

// keepPlace renews the agent's place and notes its tokens, until the context ends. It fails if another attempt has taken over the run.
func keepPlace(ctx context.Context, job Job, attempt int, used *atomic.Int64) error {
	for throttle.Sleep(ctx, reportEvery) == nil {
		stillOurs, err := reportAgent(ctx, job.Project, job.ID, attempt, used.Load())
		if err == nil && !stillOurs {
			return errTakenOver
		}
		if err != nil && ctx.Err() == nil {
			slog.Warn("could not report on a running agent", "error", err)
		}
	}
	return nil
}

// endAgent stores a run's result. The run has been paid for, so this goes on after a cancel, and retries through an outage.
func endAgent(ctx context.Context, job Job, attempt int, tokens int64, run AgentRun) error {
	const writeLimit = 10 * time.Second

	for {
		writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeLimit)
		err := EndAgent(writing, job.Project, job.ID, attempt, tokens, run)
		cancel()

		if !db.IsTransient(err) || throttle.Sleep(ctx, time.Second) != nil {
			return err
		}
	}
}

// NoBudgetLeft is the reason for work that the runner's budget has stopped.
const NoBudgetLeft = "today's budget, runner.nightlyTokens, has too little left for another run"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "agent_runs", Forgotten: `t.id = ANY(f.runs) OR ` + table.HasText, Expires: table.Expiry{After: table.MetricDays, Since: "created_at"}},
}

// Workspace reads the operator's file anew each time, so that an edit needs no restart.
func (r *Runner) Workspace(project string) (*workspace.Workspace, error) {
	all, err := workspace.Load(r.Settings.Plans.FileToRead())
	if w := all[project]; w != nil {
		return w, nil
	}
	return &workspace.Workspace{}, err
}

// ErrNoWorkspace says that the worker's file has no entry for a project.
func ErrNoWorkspace(project string) error {
	return model.Errorf(model.ErrInvalid, "the worker does not know where project %s is; run `nightlearn plan setup` in its repository", project)
}

// Projects lists those that the worker's file names. A broken file is only logged, so that the night's cycles still run.
func (r *Runner) Projects() []string {
	all, err := workspace.Load(r.Settings.Plans.FileToRead())
	if err != nil {
		slog.Error("tonight's goals and rehearsals are left out", "error", err)
	}
	return model.SortedKeys(all)
}
