package starter

import (
	"context"
	"errors"

	"go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/workflows"
)

// Sleep starts a manual cycle with the given id, or queues it behind the project's running one.
func (s *Starter) Sleep(ctx context.Context, c cycle.Request) error {
	options := temporal.StartWorkflowOptions{TaskQueue: s.TaskQueue, StaticSummary: workflows.SleepSummary(c)}
	return call(ctx, "start a cycle", func(ctx context.Context) error {
		_, err := s.Client.SignalWithStartWorkflow(ctx, workflows.SleepID(c.Project), workflows.RequestSignal, c,
			options, workflows.SleepCycle, workflows.SleepInput{Request: c})
		return err
	})
}

// Wake ends a project's running cycle, and reports whether there was one.
func (s *Starter) Wake(ctx context.Context, project string, wake wire.Wake) (wasAsleep bool, err error) {
	err = call(ctx, "wake "+project, func(ctx context.Context) error {
		return s.Client.SignalWorkflow(ctx, workflows.SleepID(project), "", workflows.WakeSignal, wake)
	})
	if errors.Is(err, model.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Asleep reports whether a project's workflow is running.
func (s *Starter) Asleep(ctx context.Context, project string) (bool, error) {
	return s.isRunning(ctx, workflows.SleepID(project))
}

func (s *Starter) isRunning(ctx context.Context, workflowID string) (running bool, err error) {
	err = call(ctx, "look at "+workflowID, func(ctx context.Context) error {
		description, err := s.Client.DescribeWorkflow(ctx, workflowID, "")
		running = err == nil &&
			(description.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING || description.Status == enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW)
		return err
	})
	if errors.Is(err, model.ErrNotFound) {
		return false, nil
	}
	return running, err
}

// Validate starts a lesson's sandbox validation, or joins the one that is running. If it waits, it returns the scenarios too.
func (s *Starter) Validate(ctx context.Context, project, lessonID string, wait bool) (result wire.SandboxRun, err error) {
	subject := rehearsal.Subject{Project: project, PatternID: lessonID}
	options := temporal.StartWorkflowOptions{ID: workflows.ValidateID(subject), TaskQueue: s.TaskQueue}
	var run temporal.WorkflowRun
	err = call(ctx, "start the validation", func(ctx context.Context) (err error) {
		run, err = s.Client.ExecuteWorkflow(ctx, options, workflows.ValidatePattern, subject)
		return err
	})
	if err == nil && wait {
		if err = run.Get(ctx, &result.Scenarios); err != nil {
			err = model.Errorf(model.ErrConflict, "the validation failed: %s", workflows.Cause(err))
		}
	}
	result.WorkflowID = options.ID
	return result, err
}

// CyclePath is where the Web UI shows a project's cycle, when a run id is added.
func (s *Starter) CyclePath(project string) string {
	return "/namespaces/" + s.Namespace + "/workflows/" + workflows.SleepID(project) + "/"
}
