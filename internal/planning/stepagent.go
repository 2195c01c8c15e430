package planning

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning/prompt"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// lessonsPerPrompt is how many a step is told for its task, and how many more for its failing output.
const lessonsPerPrompt = 5

func (s *openStep) runID() string { return model.OwnRunID(s.ID) }

func (s *openStep) task() string { return cmp.Or(s.action.Description, s.action.ID) }

// runStepAgent has the runner carry out a step. What the agent changed is put aside, until measuring accepts it.
func (wk *Worker) runStepAgent(ctx context.Context, s *openStep) (outcome, error) {
	agent, err := wk.runner.Agent()
	if err != nil {
		return outcome{}, err
	}

	job := runner.Job{Project: s.world.project, ID: s.runID(), Owner: s.Pursuit.ID, Agent: agent}
	job.Work = func(ctx context.Context, progress func(int64)) (runner.Work, error) {
		return wk.workOnStep(ctx, job, s, progress)
	}

	switch admission, err := wk.runner.RunAgent(ctx, job); {
	case err != nil || admission == runner.Busy:
		return stillRunning, err
	case admission == runner.BudgetSpent:
		return outcome{StepInterrupted, runner.NoBudgetLeft}, nil
	}

	work, err := runner.LoadWork(ctx, job.Project, job.ID)
	if work.Attempt.Error != "" {
		return outcome{StepInterrupted, "the agent could not work: " + work.Attempt.Error}, err
	}

	// An agent that ran out of time may still have done enough, and the sensors will tell. If no sensor can, the step has failed.
	if work.Attempt.TimedOut && onlyRecords(s.action) {
		return outcome{StepFailed, work.Output}, err
	}
	return outcome{StepSucceeded, work.Output}, err
}

func (wk *Worker) workOnStep(ctx context.Context, job runner.Job, s *openStep, progress func(int64)) (work runner.Work, err error) {
	pursuit, errPursuit := loadPursuit(ctx, job.Project, s.Pursuit.ID)
	patch, errPatch := loadPatch(ctx, job.Project, s.Pursuit.ID)
	if err := errors.Join(errPursuit, errPatch); err != nil {
		return work, err
	}

	text, told, err := wk.brief(ctx, s, pursuit, job.Agent.Type)
	if err != nil {
		return work, err
	}

	err = wk.atSite(ctx, s.world, patch, func(at *runner.Site) error {
		// The work is measured in a fresh copy, so that the goal is met by what the branch will hold and by nothing else.
		at.IsSpoilt = true
		if err := at.Copy.BeginWork(ctx); err != nil {
			return err
		}
		result, err := job.Agent.Run(ctx, headless.Job{Folder: at.Folder, Dir: at.Dir, Prompt: text, Progress: progress})
		if err != nil {
			return err
		}

		run := model.Record{TaskID: s.Pursuit.ID}
		run.Execution.Input = map[string]any{"task": s.task()}
		run.Context = wire.RunContext{StartedBy: "pursuit:" + s.Pursuit.ID, WorkingDir: at.Dir, PatternsUsed: told}
		work = runner.WorkOf(job, result, run)

		// Whatever goes wrong from here on, the run must not be paid for again.
		err = at.Copy.KeepAll(ctx)
		if err == nil {
			work.Patch, err = at.Copy.Patch(ctx)
		}
		if err != nil && ctx.Err() == nil {
			work.Attempt.Error = capture.Clean(fmt.Sprint("its changes could not be read: ", err))
			return nil
		}
		return err
	})
	return work, err
}

// brief writes a step's prompt, and returns the ids of the lessons in it.
func (wk *Worker) brief(ctx context.Context, s *openStep, pursuit wire.Pursuit, agentType string) (text string, told []string, err error) {
	lessons, err := wk.recallFor(ctx, s, agentType)
	for _, l := range lessons {
		told = append(told, l.ID)
	}

	return capture.Clean(prompt.Brief{
		Action:   s.action,
		Goal:     prompt.Goal(s.Pursuit.GoalName, s.world.goal),
		State:    pursuit.State,
		Findings: s.world.work.Findings,
		Earlier:  model.Filter(pursuit.Steps, func(step wire.PlanStep) bool { return step.ID != s.ID }),
		Lessons:  recall.Text(model.Public(lessons), nil),
		Guarded:  s.world.work.Census != nil,
	}.String()), told, err
}

// recallFor returns the lessons for a step. None is withheld, because the runs of a goal take no part in trials.
func (wk *Worker) recallFor(ctx context.Context, s *openStep, agentType string) ([]*model.Lesson, error) {
	task := wire.RecallRequest{AgentType: agentType, K: lessonsPerPrompt, Input: map[string]any{"task": s.task() + ", for " + s.world.goalLabel()}}
	lessons, _, err := wk.Advice.Pick(ctx, s.world.project, recall.QueryOf(task))
	if err != nil || s.world.work.Findings == "" {
		return lessons, err
	}

	failure := wire.RecallRequest{AgentType: agentType, K: lessonsPerPrompt, Error: s.world.work.Findings, ErrorOnly: true}
	forFailure, _, err := wk.Advice.Pick(ctx, s.world.project, recall.QueryOf(failure))
	isNew := func(l *model.Lesson) bool {
		return !slices.ContainsFunc(lessons, func(told *model.Lesson) bool { return told.ID == l.ID })
	}
	return append(lessons, model.Filter(forFailure, isNew)...), err
}
