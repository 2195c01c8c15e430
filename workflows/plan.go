package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/activities"
	"github.com/nightlearn/nightlearn/client"
)

const (
	// senseLimit is for all sensors together; each has its own limit too.
	senseLimit = 2 * time.Hour
	// agentLooks is how often a waiting step is looked at, for a lease that has run out or a report whose signal was lost.
	agentLooks = 120
	// queuedCycleLimit is how long a step waits for a cycle that is queued behind another.
	queuedCycleLimit = 12 * time.Hour
)

// PlanInput is the argument of ExecutePlan.
type PlanInput struct {
	Pursuit activities.Pursuit       `json:"pursuit"`
	Steps   []activities.PlannedStep `json:"steps"`
	State   client.Facts             `json:"state"`
	Gate    gate                     `json:"gate"`
}

// PlanEnd is where a plan left the world.
type PlanEnd struct {
	State client.Facts `json:"state"`
	// Trouble says why it stopped short, as the start of a longer reason.
	Trouble string `json:"trouble,omitempty"`
	// Unsafe lists the actions whose result is unknown, and that must not be planned again.
	Unsafe  []string `json:"unsafe,omitempty"`
	Permits int      `json:"permits,omitempty"`
	// Cost and Duration are those of the steps that ran, as planned.
	Cost     float64 `json:"cost"`
	Duration float64 `json:"duration"`
}

// ExecutePlan runs steps, and measures after each. It stops when the goal is met, a step fails, or the rest no longer fits.
func ExecutePlan(ctx workflow.Context, in PlanInput) (PlanEnd, error) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		for controls := workflow.GetSignalChannel(ctx, ControlSignal); ; {
			var control client.Control
			controls.Receive(ctx, &control)
			in.Gate.apply(control)
		}
	})
	end := PlanEnd{State: in.State}
	for i, planned := range in.Steps {
		if err := workflow.Await(ctx, func() bool { return !in.Gate.Paused || in.Gate.Permits > 0 }); err != nil {
			return end, err
		}
		in.Gate.Permits = max(0, in.Gate.Permits-1)
		step := activities.Step{Pursuit: in.Pursuit, PlannedStep: planned, ID: fmt.Sprint(workflow.GetInfo(ctx).WorkflowExecution.ID, "-step-", i+1)}
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Step %d of %d, by %s", i+1, len(in.Steps), planned.Executor))
		if err := runStep(ctx, step); err != nil {
			return end, err
		}
		var rest []string
		for _, later := range in.Steps[i+1:] {
			rest = append(rest, later.Action)
		}
		var m activities.Measurement
		if err := workflow.ExecuteActivity(labour(ctx, "Measure the state", senseLimit), do.MeasureStep, step, end.State, rest).Get(ctx, &m); err != nil {
			return end, err
		}
		end.State, end.Permits, end.Cost, end.Duration = m.State, in.Gate.Permits, end.Cost+planned.Cost, end.Duration+planned.Duration
		if m.Status == activities.StepInterrupted {
			end.Unsafe = []string{planned.Action}
		}
		if !m.Met && (m.Status != activities.StepSucceeded || !m.OnCourse) {
			end.Trouble = fmt.Sprintf("%s %s, and the goal is not met; ", planned.Action, m.Status)
		}
		if m.Met || end.Trouble != "" {
			break
		}
	}
	return end, nil
}

func runStep(ctx workflow.Context, step activities.Step) error {
	if step.Executor == activities.BySleepCycle {
		var status SleepStatus
		// Under its own id the child hands over, and so queues behind a cycle that is running.
		child := workflow.ExecuteChildWorkflow(ctx, SleepCycle, SleepInput{Cycle: activities.Cycle{Project: step.Pursuit.Project}})
		step.Cycle = client.Failed
		if child.Get(ctx, &status) == nil {
			step.Cycle = status.Status
			step.CycleID = status.CycleID
		}
		step.Limit = max(step.Limit, queuedCycleLimit)
	}

	began := workflow.Now(ctx)
	options, deadline := labour(ctx, "Carry out "+step.Action, step.Limit+time.Minute), workflow.Now(ctx).Add(step.Limit)
	for reports := workflow.GetSignalChannel(ctx, ReportSignal); ; step.Overdue = workflow.Now(ctx).After(deadline) {
		var ended bool
		if err := workflow.ExecuteActivity(options, do.RunStep, step).Get(ctx, &ended); err != nil || ended {
			return err
		}

		pause := step.Limit / agentLooks
		if step.Executor == activities.BySleepCycle {
			// No signal tells of a cycle's end, so the first looks come soon.
			pause = min(pause, workflow.Now(ctx).Sub(began)/4)
		}
		reports.ReceiveWithTimeout(ctx, max(time.Second, pause), nil)
	}
}

// pursueNightly runs a night's goals one after another. A goal that is not reached is on record, and does not fail the night.
func pursueNightly(ctx workflow.Context, cycle activities.Cycle, goals []string) {
	for i, goal := range goals {
		p := activities.Pursuit{Project: cycle.Project, ID: fmt.Sprint(cycle.ID, "-", i+1), InCycle: true, PursuitRequest: client.PursuitRequest{GoalName: goal}}
		options := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: PursuitID(p.ID), WaitForCancellation: true})
		if err := workflow.ExecuteChildWorkflow(options, PursueGoal, p).Get(ctx, nil); ctx.Err() != nil {
			return
		} else if err != nil {
			workflow.GetLogger(ctx).Error("a nightly goal failed", "goal", goal, "error", Cause(err))
		}
	}
}
