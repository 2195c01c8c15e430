// Package workflows is the deterministic orchestration. It passes ids and counts, and touches nothing itself.
//
// A workflow may be in flight during an upgrade. If its history no longer replays, the worker starts it again from its beginning.
// So a workflow keeps what it has achieved in the database, and each of its activities is safe to repeat.
package workflows

import (
	"errors"
	"log/slog"
	"strings"
	"time"

	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/activities"
)

// The search attributes of a cycle.
var (
	ProjectAttribute = temporal.NewSearchAttributeKeyKeyword("NightlearnProject")
	PhaseAttribute   = temporal.NewSearchAttributeKeyKeyword("NightlearnPhase")
)

const (
	// heartbeatTimeout is how soon the work of a dead worker goes to another.
	heartbeatTimeout = 10 * time.Second
	shortTimeout     = 15 * time.Second
)

// These name the activities. Temporal needs only their methods, so they are nil.
var (
	cycles     *activities.Cycles
	plans      *activities.Planning
	rehearsals *activities.Rehearsals
)

// Register adds every workflow to a worker or a replayer.
func Register(r worker.WorkflowRegistry) {
	r.RegisterWorkflow(SleepCycle)
	r.RegisterWorkflow(Night)
	r.RegisterWorkflow(ValidatePattern)
	r.RegisterWorkflow(PursueGoal)
	r.RegisterWorkflow(ExecutePlan)
	r.RegisterWorkflow(Rehearse)
	r.RegisterWorkflow(RehearsePair)
	r.RegisterWorkflow(FindScenarios)
	r.RegisterWorkflow(WeeklyReport)
}

// retries go on through an outage. An activity itself marks the errors that are final.
func retries() *temporal.RetryPolicy {
	return &temporal.RetryPolicy{InitialInterval: 500 * time.Millisecond, MaximumInterval: 5 * time.Second}
}

// shortActivity sets the options of a short activity.
func shortActivity(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: shortTimeout, RetryPolicy: retries(), Summary: summary})
}

// longActivity sets the options of a long activity, which heartbeats and is waited for when it is cancelled.
func longActivity(ctx workflow.Context, summary string, limit time.Duration) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: limit, HeartbeatTimeout: heartbeatTimeout, WaitForCancellation: true, RetryPolicy: retries(), Summary: summary,
	})
}

// Cause returns the message of the error that began a failure, without Temporal's wrapping.
func Cause(err error) string {
	var application *temporal.ApplicationError
	if errors.As(err, &application) {
		return application.Message()
	}
	return err.Error()
}

// IsOutdated reports whether a history is of one of these workflows, and has steps that the workflow no longer takes.
func IsOutdated(recorded *history.History) bool {
	// The SDK gives no type to this error, only a code in its text.
	const nondeterminism = "TMPRL1100"

	replayer := worker.NewWorkflowReplayer()
	Register(replayer)

	started := recorded.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
	err := replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), recorded, worker.ReplayWorkflowHistoryOptions{
		OriginalExecution: workflow.Execution{ID: started.GetWorkflowId(), RunID: started.GetOriginalExecutionRunId()},
	})
	return err != nil && strings.Contains(err.Error(), nondeterminism)
}

// inParallel does the jobs from 0 to count, some at a time. The first error cancels the others, and is returned when they have ended.
func inParallel(ctx workflow.Context, count, atOnce int, job func(ctx workflow.Context, i int) error) (firstErr error) {
	working, cancel := workflow.WithCancel(ctx)
	defer cancel()

	next := 0
	lanes := workflow.NewWaitGroup(ctx)
	for range min(count, atOnce) {
		lanes.Go(working, func(ctx workflow.Context) {
			for next < count && firstErr == nil {
				mine := next
				next++

				if err := job(ctx, mine); err != nil && firstErr == nil {
					firstErr = err
					cancel()
				}
			}
		})
	}

	lanes.Wait(ctx)
	return firstErr
}
