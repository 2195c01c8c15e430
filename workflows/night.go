package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
)

const (
	// projectsPerRun keeps a run's history small. A longer night continues as new.
	projectsPerRun = 100
	projectsAtOnce = 4
)

var scheduledAt = temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime")

// NightState is the argument and the result of Night. A schedule sets only Trigger.
type NightState struct {
	Trigger wire.Trigger `json:"trigger"`
	cycle.NightClaim
	// After is the last project that was dealt with.
	After string `json:"after,omitempty"`

	Completed     int `json:"completed"`
	Woken         int `json:"woken"`
	Failed        int `json:"failed"`
	AlreadyAsleep int `json:"alreadyAsleep"`
}

// night is one run of Night.
type night struct {
	NightState
	// running holds the cycles that have been started and not yet counted.
	running []workflow.ChildWorkflowFuture
	woken   bool
}

// Night is what both schedules start. It runs a SleepCycle for each project that has something to do.
// A wake goes to the cycles that are running, and no more are started.
func Night(ctx workflow.Context, state NightState) (NightState, error) {
	n := &night{NightState: state}
	workflow.Go(ctx, n.passOnWakes)

	err := n.run(ctx)
	return n.NightState, err
}

func (n *night) run(ctx workflow.Context) error {
	idle := n.Trigger == wire.Idle
	if !idle && !n.Granted {
		scheduled, _ := workflow.GetTypedSearchAttributes(ctx).GetTime(scheduledAt)
		if err := workflow.ExecuteActivity(shortActivity(ctx, "Claim the date"), cycles.ClaimNight, scheduled).Get(ctx, &n.NightClaim); err != nil || !n.Granted {
			return err
		}
	}

	// An idle run takes one project at a time. Before each it checks that no agent is busy, and it ends at the first wake.
	request := cycle.DueRequest{Idle: idle, ByHand: n.ByHand, Limit: projectsPerRun}
	if idle {
		request.Limit = 1
	}

	for done := 0; done < projectsPerRun; done += request.Limit {
		var projects []string
		request.After = n.After
		if err := workflow.ExecuteActivity(shortActivity(ctx, "List projects with work"), cycles.DueProjects, request).Get(ctx, &projects); err != nil {
			return err
		}

		n.sleepAll(ctx, projects)
		if len(projects) < request.Limit || n.woken || idle && n.Woken > 0 {
			return nil
		}
	}

	return workflow.NewContinueAsNewError(ctx, Night, n.NightState)
}

func (n *night) passOnWakes(ctx workflow.Context) {
	for {
		wake := receiveWake(ctx, workflow.GetSignalChannel(ctx, WakeSignal))

		n.woken = true
		for _, cycle := range slices.Clone(n.running) {
			if err := cycle.SignalChildWorkflow(ctx, WakeSignal, wake).Get(ctx, nil); err != nil {
				workflow.GetLogger(ctx).Info("a cycle ended before the wake reached it", "error", err)
			}
		}
	}
}

func (n *night) sleepAll(ctx workflow.Context, projects []string) {
	selector := workflow.NewSelector(ctx)
	for _, project := range projects {
		if len(n.running) == projectsAtOnce {
			selector.Select(ctx)
		}
		if n.woken {
			break
		}

		child := startCycle(ctx, cycle.Request{Project: project, Trigger: n.Trigger})
		n.running = append(n.running, child)
		n.After = project

		selector.AddFuture(child, func(workflow.Future) {
			n.running = slices.DeleteFunc(n.running, func(other workflow.ChildWorkflowFuture) bool { return other == child })
			n.count(ctx, project, child)
		})
	}

	for len(n.running) > 0 {
		selector.Select(ctx)
	}
}

// queueBehind asks a project that is asleep for its nightly cycle afterwards, since only that one pursues the night's goals.
func (n *night) queueBehind(ctx workflow.Context, project string) {
	if n.Trigger != wire.Nightly || n.woken {
		return
	}

	// This child has another id than the project's cycles, so it queues itself behind the running one.
	options := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON})
	child := workflow.ExecuteChildWorkflow(options, SleepCycle, SleepInput{Request: cycle.Request{Project: project, Trigger: n.Trigger}})
	if err := child.GetChildWorkflowExecution().Get(ctx, nil); err != nil {
		workflow.GetLogger(ctx).Error("could not queue a nightly cycle", "project", project, "error", Cause(err))
	}
}

// count notes how a project's cycle ended. A failure is that project's alone.
func (n *night) count(ctx workflow.Context, project string, cycle workflow.Future) {
	var status SleepStatus
	switch err := cycle.Get(ctx, &status); {
	case temporal.IsWorkflowExecutionAlreadyStartedError(err):
		n.AlreadyAsleep++
		n.queueBehind(ctx, project)
	case err != nil:
		n.Failed++
		workflow.GetLogger(ctx).Error("a cycle failed", "project", project, "error", Cause(err))
	case status.Status == wire.Woken:
		n.Woken++
	default:
		n.Completed++
	}
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("%d completed, %d woken, %d failed, %d already asleep", n.Completed, n.Woken, n.Failed, n.AlreadyAsleep))
}

// WeeklyReport stores every project's report on the last seven days, and returns how many there are.
func WeeklyReport(ctx workflow.Context) (stored int, err error) {
	err = workflow.ExecuteActivity(longActivity(ctx, "Store each project's report", time.Hour), cycles.StoreReports).Get(ctx, &stored)
	return stored, err
}
