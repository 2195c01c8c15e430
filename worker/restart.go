package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"go.temporal.io/api/common/v1"
	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/nightlearn/nightlearn/workflows"
)

// restartOutdated starts again each running workflow whose history this program cannot replay, as after an upgrade that changed its steps.
// Otherwise it would be stuck for good. It keeps its id, its argument, its parent and its signals.
func (c Config) restartOutdated(ctx context.Context) (problems error) {
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"}
	for {
		page, err := c.Starter.Client.ListWorkflow(ctx, request)
		if err != nil {
			return errors.Join(problems, fmt.Errorf("list the running workflows: %w", err))
		}

		for _, listed := range page.GetExecutions() {
			if listed.GetTaskQueue() != c.Starter.TaskQueue {
				continue
			}
			if err := c.restartIfOutdated(ctx, listed.GetExecution()); err != nil {
				problems = errors.Join(problems, fmt.Errorf("workflow %s: %w", listed.GetExecution().GetWorkflowId(), err))
			}
		}

		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return problems
		}
	}
}

func (c Config) restartIfOutdated(ctx context.Context, execution *common.WorkflowExecution) error {
	var recorded history.History
	for events := c.Starter.Client.GetWorkflowHistory(ctx, execution.GetWorkflowId(), execution.GetRunId(), false, 0); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return fmt.Errorf("read its history: %w", err)
		}
		recorded.Events = append(recorded.Events, event)
	}

	firstTask := slices.IndexFunc(recorded.GetEvents(), func(event *history.HistoryEvent) bool {
		return event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
	})
	if firstTask < 0 || !workflows.IsOutdated(&recorded) {
		return nil
	}

	slog.Info("a workflow of another version starts again", "workflow", execution.GetWorkflowId())
	_, err := c.Starter.Client.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: c.Starter.Namespace, WorkflowExecution: execution, WorkflowTaskFinishEventId: recorded.GetEvents()[firstTask].GetEventId(),
		Reason: "its history is of another version of Nightlearn",
	})
	return err
}
