package workflows

import (
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/internal/cycle"
)

// startCycle starts a cycle as a child under its project's fixed id. The child outlives its parent.
func startCycle(ctx workflow.Context, c cycle.Request) workflow.ChildWorkflowFuture {
	return workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: SleepID(c.Project), ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON, StaticSummary: SleepSummary(c),
	}), SleepCycle, SleepInput{Request: c})
}

// SleepSummary is a cycle's one line in the Web UI.
func SleepSummary(c cycle.Request) string {
	return "Sleep of `" + c.Project + "` (" + string(c.Trigger) + ")"
}

// handOver runs the cycle under the project's own id, and passes wakes on. If the project is asleep, the cycle is queued there.
func (s *sleep) handOver(ctx workflow.Context) (SleepStatus, error) {
	id := SleepID(s.cycle.Project)
	s.status.HandedTo = id
	workflow.SetCurrentDetails(ctx, "Handed over to `"+id+"`")
	for {
		child := startCycle(ctx, s.cycle)
		err := child.GetChildWorkflowExecution().Get(ctx, nil)
		if err == nil {
			workflow.Go(ctx, func(ctx workflow.Context) { forwardWakes(ctx, id) })
			err := child.Get(ctx, &s.status)
			return s.status, err
		}
		if !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			return s.status, err
		}

		// The signal fails if that cycle has ended in the meantime, and then there is room for ours.
		if workflow.SignalExternalWorkflow(ctx, id, "", RequestSignal, s.cycle).Get(ctx, nil) == nil {
			return s.status, nil
		}
	}
}

func forwardWakes(ctx workflow.Context, id string) {
	for {
		wake := receiveWake(ctx, workflow.GetSignalChannel(ctx, WakeSignal))
		if err := workflow.SignalExternalWorkflow(ctx, id, "", WakeSignal, wake).Get(ctx, nil); err != nil {
			workflow.GetLogger(ctx).Info("the cycle ended before the wake reached it", "error", err)
		}
	}
}
