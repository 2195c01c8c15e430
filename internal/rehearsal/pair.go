package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// Pair is one scenario of a rehearsal, to be done with the advice and without it.
type Pair struct {
	Rehearsal Ref `json:"rehearsal"`
	Cue
}

// Arm is one run of a pair.
type Arm struct {
	Pair
	With bool `json:"with"`
}

// ArmStatus says whether a run has taken place.
type ArmStatus string

// The statuses of a run.
const (
	ArmRan ArmStatus = "ran"
	// ArmWaits for a place among the running agents.
	ArmWaits ArmStatus = "waits"
	// ArmUnpaid cannot run until there is a new budget.
	ArmUnpaid ArmStatus = "unpaid"
)

func (arm Arm) runID(script Script) string {
	return model.OwnRunID(arm.Rehearsal.ID, script.Key, strconv.Itoa(arm.Number), strconv.FormatBool(arm.With))
}

// advice is what the arm is told.
func (arm Arm) advice(script Script) (text string, patterns []wire.Pattern) {
	if arm.With {
		return script.Advice.With, []wire.Pattern{script.Advice.Pattern}
	}
	return script.Advice.Without, []wire.Pattern{}
}

// record is the part of the arm's run that the agent does not tell. It names the lesson, so that following the lesson is not later mined as evidence for it.
func (arm Arm) record(script Script, task, dir string) model.Record {
	run := model.Record{TaskID: taskID(arm.Scenario)}
	run.Execution.Input = map[string]any{"task": task}
	run.Context = wire.RunContext{StartedBy: "rehearsal:" + arm.Rehearsal.ID, WorkingDir: dir}
	if arm.With && script.Advice.Pattern.ID != "" {
		run.Context.PatternsUsed = []string{script.Advice.Pattern.ID}
	}
	return run
}

// RunArm has the agent work on a scenario, unless it has already.
func (wk *Worker) RunArm(ctx context.Context, arm Arm) (status ArmStatus, err error) {
	if err := wk.requireRunningRehearsal(ctx, arm.Rehearsal); err != nil {
		return "", err
	}

	project := wk.Pool.Project(arm.Rehearsal.Project)
	script, err := loadScript(ctx, project, arm.Rehearsal.ID)
	if err != nil {
		return "", err
	}

	job := runner.Job{Project: project, ID: arm.runID(script), Owner: arm.Rehearsal.ID, Agent: wk.harness()}
	work := wk.workInSandbox
	if script.On == wire.FromHistory {
		work = wk.workOnCommit
		job.Agent, err = wk.runner.Agent()
		if err != nil {
			return "", err
		}
	}

	job.Work = func(ctx context.Context, progress func(int64)) (runner.Work, error) {
		return work(ctx, job, arm, script, progress)
	}

	switch admission, err := wk.runner.RunAgent(ctx, job); admission {
	case runner.Busy:
		return ArmWaits, err
	case runner.BudgetSpent:
		return ArmUnpaid, err
	default:
		return ArmRan, err
	}
}

func (wk *Worker) workInSandbox(ctx context.Context, job runner.Job, arm Arm, script Script, progress func(int64)) (runner.Work, error) {
	text, patterns := arm.advice(script)
	result, dir, err := wk.runHarness(ctx, arm.Scenario, text, patterns, progress)
	if err != nil {
		return runner.Work{}, err
	}

	work := runner.WorkOf(job, result, arm.record(script, arm.Scenario, dir))
	work.Attempt.Passed = passes(result)
	return work, nil
}

func (wk *Worker) workOnCommit(ctx context.Context, job runner.Job, arm Arm, script Script, progress func(int64)) (work runner.Work, err error) {
	t, err := wk.taskOf(ctx, arm, script)
	if err != nil {
		return work, err
	}

	err = t.atStart(ctx, func(s *runner.Site) error {
		failure, err := s.Prepare(ctx)
		if err != nil || failure != "" {
			work.Attempt.Error = capture.Clean(failure)
			return err
		}
		if err := s.Copy.BeginWork(ctx); err != nil {
			return err
		}

		advice, _ := arm.advice(script)
		result, err := job.Agent.Run(ctx, headless.Job{Folder: s.Folder, Dir: s.Dir, Prompt: prompt(advice, t.Scenario), Progress: progress})
		if err != nil {
			return err
		}

		// Whatever goes wrong from here on, the run must not be paid for again.
		work = runner.WorkOf(job, result, arm.record(script, t.Task, s.Dir))
		work.Patch, work.Attempt.Ignored, err = t.codeChanges(ctx, s)
		if err != nil && ctx.Err() == nil {
			work.Attempt.Error = capture.Clean(fmt.Sprint("the agent's changes could not be read: ", err))
			return nil
		}
		return err
	})
	return work, err
}

func (wk *Worker) taskOf(ctx context.Context, arm Arm, script Script) (*task, error) {
	h, err := wk.history(ctx, arm.Rehearsal.Project)
	if err != nil {
		return nil, err
	}
	return h.task(ctx, arm.Scenario, script.Advice.File)
}

// JudgeArm runs a scenario's tests on what the agent did, and captures the run with that outcome. It reports whether the harness broke.
func (wk *Worker) JudgeArm(ctx context.Context, arm Arm) (broken bool, err error) {
	if err := wk.requireRunningRehearsal(ctx, arm.Rehearsal); err != nil {
		return false, err
	}

	project := wk.Pool.Project(arm.Rehearsal.Project)
	script, err := loadScript(ctx, project, arm.Rehearsal.ID)
	if err != nil {
		return false, err
	}

	id := arm.runID(script)
	work, err := runner.LoadWork(ctx, project, id)
	if err != nil || work.Judged {
		return work.Attempt.Error != "", err
	}

	switch {
	case work.Attempt.Error != "":
		work.Run = nil
		return true, wk.runner.SettleWork(ctx, project, id, "", work, false)
	case script.On == wire.FromSandbox:
		return false, wk.runner.SettleWork(ctx, project, id, wk.Settings.Sandbox.Scenarios, work, work.Attempt.Passed)
	}

	t, err := wk.taskOf(ctx, arm, script)
	if err != nil {
		return false, err
	}

	// With no changes there is nothing to run: the tests are known to fail at the scenario's start.
	passed := false
	if len(work.Patch) > 0 {
		j, err := t.judge(ctx, work.Patch)
		if err != nil {
			return false, err
		}
		passed = j.failure == ""
	}
	return false, wk.runner.SettleWork(ctx, project, id, t.workspace.Dir, work, passed)
}

// RecordPair adds a pair whose runs have been judged to its rehearsal. After a run that broke, the other is not made.
func (wk *Worker) RecordPair(ctx context.Context, pair Pair) (err error) {
	project := wk.Pool.Project(pair.Rehearsal.Project)
	script, err := loadScript(ctx, project, pair.Rehearsal.ID)
	if err != nil {
		return err
	}

	with, errWith := runner.LoadWork(ctx, project, Arm{pair, true}.runID(script))
	without, errWithout := runner.LoadWork(ctx, project, Arm{pair, false}.runID(script))
	problem := pairError(with.Attempt, without.Attempt)
	if err := errors.Join(errWith, errWithout); err != nil && (problem == "" || !errors.Is(err, model.ErrNotFound)) {
		return err
	}

	return addPair(ctx, project, pair.Rehearsal.ID, wire.Pair{
		Number: pair.Number, Scenario: pair.Scenario, WithFirst: pair.WithFirst, With: with.Attempt, Without: without.Attempt, Error: problem,
	})
}
