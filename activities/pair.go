package activities

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// Pair is one scenario of a rehearsal, to be done with the advice and without it.
type Pair struct {
	Rehearsal Rehearsal `json:"rehearsal"`
	rehearsal.Cue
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

// BudgetSpent is the reason for work that the runner's budget has stopped.
const BudgetSpent = "today's budget, runner.nightlyTokens, has too little left for another run"

func (arm Arm) runID(script rehearsal.Script) string {
	return model.OwnRunID(arm.Rehearsal.ID, script.Key, strconv.Itoa(arm.Number), strconv.FormatBool(arm.With))
}

// advice is what the arm is told.
func (arm Arm) advice(script rehearsal.Script) (text string, patterns []wire.Pattern) {
	if arm.With {
		return script.Advice.With, []wire.Pattern{script.Advice.Pattern}
	}
	return script.Advice.Without, []wire.Pattern{}
}

// experience is the part of the arm's run that the agent does not tell. Naming the lesson keeps obedience from counting as evidence for it.
func (arm Arm) experience(script rehearsal.Script, task, dir string) model.Experience {
	run := model.Experience{TaskID: rehearsal.TaskID(arm.Scenario)}
	run.Execution.Input = map[string]any{"task": task}
	run.Context = wire.RunContext{StartedBy: "rehearsal:" + arm.Rehearsal.ID, WorkingDir: dir}
	if arm.With && script.Advice.Pattern.ID != "" {
		run.Context.PatternsUsed = []string{script.Advice.Pattern.ID}
	}
	return run
}

// RunArm has the agent work on a scenario, unless it has already.
func (a *Activities) RunArm(ctx context.Context, arm Arm) (status ArmStatus, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()

	if err := a.requireRunningRehearsal(ctx, arm.Rehearsal); err != nil {
		return "", err
	}

	project := a.Store.Project(arm.Rehearsal.Project)
	script, err := rehearsal.LoadScript(ctx, project, arm.Rehearsal.ID)
	if err != nil {
		return "", err
	}

	job := agentJob{project: project, id: arm.runID(script), owner: arm.Rehearsal.ID, agent: a.harness()}
	work := a.workInSandbox
	if script.On == wire.FromHistory {
		work = a.workOnCommit
		job.agent, err = a.runner()
		if err != nil {
			return "", err
		}
	}

	job.work = func(ctx context.Context, progress func(int64)) (agentWork, error) {
		return work(ctx, job, arm, script, progress)
	}

	switch admission, err := a.runAgent(ctx, job); admission {
	case runner.Busy:
		return ArmWaits, err
	case runner.BudgetSpent:
		return ArmUnpaid, err
	default:
		return ArmRan, err
	}
}

func (a *Activities) workInSandbox(ctx context.Context, job agentJob, arm Arm, script rehearsal.Script, progress func(int64)) (agentWork, error) {
	text, patterns := arm.advice(script)
	result, dir, err := a.runHarness(ctx, arm.Scenario, text, patterns, progress)
	if err != nil {
		return agentWork{}, err
	}

	work := workOf(job, result, arm.experience(script, arm.Scenario, dir))
	work.Attempt.Passed = passes(result)
	return work, nil
}

func (a *Activities) workOnCommit(ctx context.Context, job agentJob, arm Arm, script rehearsal.Script, progress func(int64)) (work agentWork, err error) {
	t, err := a.taskOf(ctx, arm, script)
	if err != nil {
		return work, err
	}

	err = t.atStart(ctx, func(s *site) error {
		failure, err := s.Prepare(ctx)
		if err != nil || failure != "" {
			work.Attempt.Error = capture.Clean(failure)
			return err
		}
		if err := s.copy.BeginWork(ctx); err != nil {
			return err
		}

		advice, _ := arm.advice(script)
		result, err := job.agent.Run(ctx, headless.Job{Folder: s.folder, Dir: s.Dir, Prompt: rehearsal.Prompt(advice, t.Scenario), Progress: progress})
		if err != nil {
			return err
		}

		// Whatever goes wrong from here on, the run must not be paid for again.
		work = workOf(job, result, arm.experience(script, t.Task, s.Dir))
		work.patch, work.Attempt.Ignored, err = t.codeChanges(ctx, s)
		if err != nil && ctx.Err() == nil {
			work.Attempt.Error = capture.Clean(fmt.Sprint("the agent's changes could not be read: ", err))
			return nil
		}
		return err
	})
	return work, err
}

func (a *Activities) taskOf(ctx context.Context, arm Arm, script rehearsal.Script) (*task, error) {
	h, err := a.history(ctx, arm.Rehearsal.Project)
	if err != nil {
		return nil, err
	}
	return h.task(ctx, arm.Scenario, script.Advice.File)
}

// codeChanges returns what an agent changed, less its changes to the files that judge, which it lists.
func (t *task) codeChanges(ctx context.Context, s *site) (patch []byte, ignored []string, err error) {
	const mostListed = 20

	if err := s.copy.KeepAll(ctx); err != nil {
		return nil, nil, err
	}
	changed, err := s.copy.Changed(ctx)
	if err != nil {
		return nil, nil, err
	}

	ignored = model.Filter(changed, t.judges)
	if err := s.copy.Drop(ctx, ignored); err != nil {
		return nil, nil, err
	}
	patch, err = s.copy.Patch(ctx)
	return patch, capture.CleanList(ignored[:min(len(ignored), mostListed)]), err
}

// JudgeArm runs a scenario's tests on what the agent did, and captures the run with that outcome. It reports whether the harness broke.
func (a *Activities) JudgeArm(ctx context.Context, arm Arm) (broken bool, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()

	if err := a.requireRunningRehearsal(ctx, arm.Rehearsal); err != nil {
		return false, err
	}

	project := a.Store.Project(arm.Rehearsal.Project)
	script, err := rehearsal.LoadScript(ctx, project, arm.Rehearsal.ID)
	if err != nil {
		return false, err
	}

	id := arm.runID(script)
	work, err := loadWork(ctx, project, id)
	if err != nil || work.Judged {
		return work.Attempt.Error != "", err
	}

	switch {
	case work.Attempt.Error != "":
		work.Run = nil
		return true, a.settleWork(ctx, project, id, "", work, false)
	case script.On == wire.FromSandbox:
		return false, a.settleWork(ctx, project, id, a.Settings.Sandbox.Scenarios, work, work.Attempt.Passed)
	}

	t, err := a.taskOf(ctx, arm, script)
	if err != nil {
		return false, err
	}

	// The tests are known to fail on the start as it is.
	passed := false
	if len(work.patch) > 0 {
		j, err := t.judge(ctx, work.patch)
		if err != nil {
			return false, err
		}
		passed = j.failure == ""
	}
	return false, a.settleWork(ctx, project, id, t.workspace.Dir, work, passed)
}

// RecordPair adds a pair whose runs have been judged to its rehearsal. After a run that broke, the other is not made.
func (a *Activities) RecordPair(ctx context.Context, pair Pair) (err error) {
	defer func() { err = classify(ctx, err) }()

	project := a.Store.Project(pair.Rehearsal.Project)
	script, err := rehearsal.LoadScript(ctx, project, pair.Rehearsal.ID)
	if err != nil {
		return err
	}

	with, errWith := loadWork(ctx, project, Arm{pair, true}.runID(script))
	without, errWithout := loadWork(ctx, project, Arm{pair, false}.runID(script))
	problem := rehearsal.PairError(with.Attempt, without.Attempt)
	if err := errors.Join(errWith, errWithout); err != nil && (problem == "" || !errors.Is(err, model.ErrNotFound)) {
		return err
	}

	return rehearsal.AddPair(ctx, project, pair.Rehearsal.ID, wire.Pair{
		Number: pair.Number, Scenario: pair.Scenario, WithFirst: pair.WithFirst, With: with.Attempt, Without: without.Attempt, Error: problem,
	})
}
