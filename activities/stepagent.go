package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/planning/library"
	"github.com/nightlearn/nightlearn/internal/planning/prompt"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// lessonsPerPrompt is how many a step is told for its task, and how many more for its failing output.
const lessonsPerPrompt = 5

func (s *openStep) runID() string { return model.OwnRunID(s.ID) }

func (s *openStep) task() string { return cmp.Or(s.action.Description, s.action.ID) }

// runStepAgent has the runner carry out a step. What the agent changed is put aside, until measuring accepts it.
func (a *Activities) runStepAgent(ctx context.Context, s *openStep) (outcome, error) {
	agent, err := a.runner()
	if err != nil {
		return outcome{}, err
	}

	job := agentJob{project: s.world.project, id: s.runID(), owner: s.Pursuit.ID, agent: agent}
	job.work = func(ctx context.Context, progress func(int64)) (agentWork, error) {
		return a.workOnStep(ctx, job, s, progress)
	}

	switch admission, err := a.runAgent(ctx, job); {
	case err != nil || admission == runner.Busy:
		return stillRunning, err
	case admission == runner.BudgetSpent:
		return outcome{StepInterrupted, BudgetSpent}, nil
	}

	work, err := loadWork(ctx, job.project, job.id)
	if work.Attempt.Error != "" {
		return outcome{StepInterrupted, "the agent could not work: " + work.Attempt.Error}, err
	}

	// An agent that was cut off may have done enough, which only a sensor can tell.
	if work.Attempt.TimedOut && library.OnlyRecords(s.action) {
		return outcome{StepFailed, work.Output}, err
	}
	return outcome{StepSucceeded, work.Output}, err
}

func (a *Activities) workOnStep(ctx context.Context, job agentJob, s *openStep, progress func(int64)) (work agentWork, err error) {
	pursuit, errPursuit := planning.LoadPursuit(ctx, job.project, s.Pursuit.ID)
	patch, errPatch := planning.LoadPatch(ctx, job.project, s.Pursuit.ID)
	if err := errors.Join(errPursuit, errPatch); err != nil {
		return work, err
	}

	text, told, err := a.brief(ctx, s, pursuit, job.agent.Type)
	if err != nil {
		return work, err
	}

	err = a.atSite(ctx, s.world, patch, func(at *site) error {
		// The work is measured in a fresh copy, so that the goal is met by what the branch will hold and by nothing else.
		at.spoilt = true
		if err := at.copy.BeginWork(ctx); err != nil {
			return err
		}
		result, err := job.agent.Run(ctx, headless.Job{Folder: at.folder, Dir: at.Dir, Prompt: text, Progress: progress})
		if err != nil {
			return err
		}

		run := model.Experience{TaskID: s.Pursuit.ID}
		run.Execution.Input = map[string]any{"task": s.task()}
		run.Context = wire.RunContext{StartedBy: "pursuit:" + s.Pursuit.ID, WorkingDir: at.Dir, PatternsUsed: told}
		work = workOf(job, result, run)

		// Whatever goes wrong from here on, the run must not be paid for again.
		err = at.copy.KeepAll(ctx)
		if err == nil {
			work.patch, err = at.copy.Patch(ctx)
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
func (a *Activities) brief(ctx context.Context, s *openStep, pursuit wire.Pursuit, agentType string) (text string, told []string, err error) {
	lessons, err := a.recallFor(ctx, s, agentType)
	for _, l := range lessons {
		told = append(told, l.ID)
	}

	return capture.Clean(prompt.Step{
		Action:   s.action,
		Goal:     prompt.Goal(s.Pursuit.GoalName, s.world.goal),
		State:    pursuit.State,
		Findings: s.world.work.Findings,
		Earlier:  model.Filter(pursuit.Steps, func(step wire.PlanStep) bool { return step.ID != s.ID }),
		Lessons:  recall.Text(model.Public(lessons), nil),
		Guarded:  s.world.work.Census != nil,
	}.String()), told, err
}

// recallFor withholds nothing: a goal is there to be reached, and its runs are no part of a live trial.
func (a *Activities) recallFor(ctx context.Context, s *openStep, agentType string) ([]*model.Lesson, error) {
	project := s.world.project
	contents := recall.Contents{Embedder: a.Embedder.Name()}

	served, errLessons := lesson.All(ctx, project, wire.Trial, wire.Proven)
	vectors, errVectors := lesson.Vectors(ctx, project, contents.Embedder, 0)
	topics, errTopics := run.Topics(ctx, project)
	if err := errors.Join(errLessons, errVectors, errTopics); err != nil {
		return nil, err
	}

	contents.Lessons = lifecycle.WithoutHazards(served)
	contents.Vectors = vectors
	contents.Topics = topics
	catalogue := recall.NewCatalogue(contents)

	embed := func(text string) ([]float32, error) {
		vectors, err := a.Embedder.Embed(ctx, []string{text})
		return vectors[text], err
	}

	task := wire.RecallRequest{AgentType: agentType, Input: map[string]any{"task": s.task() + ", for " + s.world.goalLabel()}}
	lessons, err := catalogue.Recall(recall.QueryOf(task), lessonsPerPrompt, embed)
	if err != nil || s.world.work.Findings == "" {
		return lessons, err
	}

	failure := wire.RecallRequest{AgentType: agentType, Error: s.world.work.Findings, ErrorOnly: true}
	forFailure, err := catalogue.Recall(recall.QueryOf(failure), lessonsPerPrompt, embed)
	return append(lessons, model.Filter(forFailure, func(l *model.Lesson) bool { return !slices.Contains(lessons, l) })...), err
}
