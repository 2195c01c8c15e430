package starter

import (
	"context"

	"go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/workflows"
)

// Rehearse starts the workflow of a rehearsal that has just been opened. An earlier run that is still there has recorded its ending, and is replaced.
func (s *Starter) Rehearse(ctx context.Context, project, id string) error {
	options := temporal.StartWorkflowOptions{
		ID: workflows.RehearsalID(id), TaskQueue: s.TaskQueue, StaticSummary: "A rehearsal in `" + project + "`",
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING,
	}
	return call(ctx, "start a rehearsal", func(ctx context.Context) error {
		_, err := s.Client.ExecuteWorkflow(ctx, options, workflows.Rehearse, rehearsal.Ref{Project: project, ID: id})
		return err
	})
}

// Rehearsing reports whether a rehearsal's workflow is running.
func (s *Starter) Rehearsing(ctx context.Context, id string) (bool, error) {
	return s.isRunning(ctx, workflows.RehearsalID(id))
}

// CancelRehearsal asks a rehearsal to stop.
func (s *Starter) CancelRehearsal(ctx context.Context, id string) error {
	return call(ctx, "cancel rehearsal "+id, func(ctx context.Context) error {
		return s.Client.CancelWorkflow(ctx, workflows.RehearsalID(id), "")
	})
}

// FindScenarios starts a search of a project's history, or joins the one that is running, and waits for it.
func (s *Starter) FindScenarios(ctx context.Context, project string) (found rehearsal.ScenariosFound, err error) {
	options := temporal.StartWorkflowOptions{ID: workflows.ScenariosID(project), TaskQueue: s.TaskQueue}

	var run temporal.WorkflowRun
	err = call(ctx, "start a search for scenarios", func(ctx context.Context) (err error) {
		run, err = s.Client.ExecuteWorkflow(ctx, options, workflows.FindScenarios, rehearsal.ScenarioSearch{Project: project, Recheck: true})
		return err
	})
	if err != nil {
		return found, err
	}

	if err := run.Get(ctx, &found); err != nil {
		return found, model.Errorf(model.ErrConflict, "the search for scenarios failed: %s", workflows.Cause(err))
	}
	return found, nil
}
