package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/activities"
	"github.com/nightlearn/nightlearn/client"
)

const (
	// projectsPerRun keeps a run's history small. A longer night continues as new.
	projectsPerRun = 100
	projectsAtOnce = 4
)

var scheduledAt = temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime")

// NightState is the argument and the result of Night. A schedule sets only Trigger.
type NightState struct {
	Trigger client.Trigger `json:"trigger"`
	activities.NightClaim
	// After is the last project that was dealt with.
	After string `json:"after,omitempty"`

	Completed     int `json:"completed"`
	Woken         int `json:"woken"`
	Failed        int `json:"failed"`
	AlreadyAsleep int `json:"alreadyAsleep"`
}

// Night is what both schedules start. It runs a SleepCycle for each project that has something to do.
func Night(ctx workflow.Context, n NightState) (NightState, error) {
	idle := n.Trigger == client.Idle
	if !idle && !n.Granted {
		scheduled, _ := workflow.GetTypedSearchAttributes(ctx).GetTime(scheduledAt)
		if err := workflow.ExecuteActivity(chore(ctx, "Claim the date"), do.ClaimNight, scheduled).Get(ctx, &n.NightClaim); err != nil || !n.Granted {
			return n, err
		}
	}
	// A nap takes one project at a time, looks again before each whether the fleet is still idle, and ends at the first wake.
	request := activities.DueRequest{Idle: idle, ByHand: n.ByHand, Limit: projectsPerRun}
	if idle {
		request.Limit = 1
	}
	for done := 0; done < projectsPerRun; done += request.Limit {
		var projects []string
		request.After = n.After
		if err := workflow.ExecuteActivity(chore(ctx, "List projects with work"), do.DueProjects, request).Get(ctx, &projects); err != nil {
			return n, err
		}
		if n.sleepAll(ctx, projects); len(projects) < request.Limit || idle && n.Woken > 0 {
			return n, nil
		}
	}
	return n, workflow.NewContinueAsNewError(ctx, Night, n)
}

func (n *NightState) sleepAll(ctx workflow.Context, projects []string) {
	selector, running := workflow.NewSelector(ctx), 0
	for _, project := range projects {
		if running == projectsAtOnce {
			selector.Select(ctx)
		}
		running, n.After = running+1, project
		selector.AddFuture(startCycle(ctx, activities.Cycle{Project: project, Trigger: n.Trigger}), func(f workflow.Future) {
			running--
			n.count(ctx, project, f)
		})
	}
	for running > 0 {
		selector.Select(ctx)
	}
}

// count notes how a project's cycle ended. A failure is that project's alone.
func (n *NightState) count(ctx workflow.Context, project string, cycle workflow.Future) {
	var status SleepStatus
	switch err := cycle.Get(ctx, &status); {
	case temporal.IsWorkflowExecutionAlreadyStartedError(err):
		n.AlreadyAsleep++
	case err != nil:
		n.Failed++
		workflow.GetLogger(ctx).Error("a cycle failed", "project", project, "error", Cause(err))
	case status.Status == client.Woken:
		n.Woken++
	default:
		n.Completed++
	}
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("%d completed, %d woken, %d failed, %d already asleep", n.Completed, n.Woken, n.Failed, n.AlreadyAsleep))
}
