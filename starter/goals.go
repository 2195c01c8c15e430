package starter

import (
	"cmp"
	"context"
	"net/url"

	temporal "go.temporal.io/sdk/client"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/workflows"
)

// Pursue starts a pursuit with the given id.
func (s *Starter) Pursue(ctx context.Context, project, id string, r wire.PursuitRequest) error {
	options := temporal.StartWorkflowOptions{ID: workflows.PursuitID(id), TaskQueue: s.TaskQueue, StaticSummary: "A goal of `" + project + "`"}
	return call(ctx, "start a pursuit", func(ctx context.Context) error {
		_, err := s.Client.ExecuteWorkflow(ctx, options, workflows.PursueGoal, planning.Goal{Project: project, ID: id, PursuitRequest: r})
		return err
	})
}

// Pursuing reports whether a pursuit's workflow is running. An empty workflowID stands for the usual one.
func (s *Starter) Pursuing(ctx context.Context, id, workflowID string) (bool, error) {
	return s.isRunning(ctx, cmp.Or(workflowID, workflows.PursuitID(id)))
}

// Steer pauses, resumes, steps or cancels a pursuit.
func (s *Starter) Steer(ctx context.Context, id string, control wire.Control) error {
	return call(ctx, string(control)+" pursuit "+id, func(ctx context.Context) error {
		if control == wire.Cancel {
			return s.Client.CancelWorkflow(ctx, workflows.PursuitID(id), "")
		}
		return s.Client.SignalWorkflow(ctx, workflows.PursuitID(id), "", workflows.ControlSignal, control)
	})
}

// Interrupt stops a pursuit's running step, and pauses it.
func (s *Starter) Interrupt(ctx context.Context, id string) error {
	return s.Steer(ctx, id, workflows.Interrupt)
}

// Reported tells a plan's workflow to look at its step now.
func (s *Starter) Reported(ctx context.Context, workflowID string) error {
	return call(ctx, "pass on a report", func(ctx context.Context) error {
		return s.Client.SignalWorkflow(ctx, workflowID, "", workflows.ReportSignal, nil)
	})
}

// PursuitPath is where the Web UI shows a pursuit. An empty workflowID stands for the usual one.
func (s *Starter) PursuitPath(id, workflowID string) string {
	return "/namespaces/" + s.Namespace + "/workflows/" + url.PathEscape(cmp.Or(workflowID, workflows.PursuitID(id)))
}
