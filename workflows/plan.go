package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/planning"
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
	Pursuit planning.Goal          `json:"pursuit"`
	Steps   []planning.PlannedStep `json:"steps"`
	State   wire.Facts             `json:"state"`
	Gate    gate                   `json:"gate"`
}

// PlanEnd is where a plan left the world.
type PlanEnd struct {
	State wire.Facts `json:"state"`
	// Trouble says why it stopped short, as the start of a longer reason.
	Trouble string `json:"trouble,omitempty"`
	// Fatal says why no other plan can help.
	Fatal string `json:"fatal,omitempty"`
	// Unsafe lists the actions whose result is unknown, and that must not be planned again.
	Unsafe  []string `json:"unsafe,omitempty"`
	Permits int      `json:"permits,omitempty"`
	// Cost and Duration are those of the steps that ran, as planned.
	Cost     float64 `json:"cost"`
	Duration float64 `json:"duration"`
}

// ExecutePlan runs steps, and measures after each. It stops when the goal is met, a step fails, or the rest no longer fits.
func ExecutePlan(ctx workflow.Context, in PlanInput) (PlanEnd, error) {
	work := &interruptible{gate: &in.Gate}
	workflow.Go(ctx, work.takeControls)

	end := PlanEnd{State: in.State}
	for i, planned := range in.Steps {
		if err := in.Gate.pass(ctx); err != nil {
			return end, err
		}

		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Step %d of %d, by %s", i+1, len(in.Steps), planned.Executor))
		step := planning.Execution{Pursuit: in.Pursuit, PlannedStep: planned, ID: fmt.Sprint(workflow.GetInfo(ctx).WorkflowExecution.ID, "-step-", i+1)}
		if err := work.finish(ctx, func(ctx workflow.Context) error { return runStep(ctx, step) }); err != nil {
			return end, err
		}

		var measured planning.Measurement
		err := work.finish(ctx, func(ctx workflow.Context) (err error) {
			measured, err = measureStep(ctx, step, end.State, in.Steps[i+1:])
			return err
		})
		if err != nil {
			return end, err
		}

		end.add(planned, measured)
		if measured.Met || end.Trouble != "" {
			break
		}
	}

	end.Permits = in.Gate.Permits
	return end, nil
}

func (end *PlanEnd) add(step planning.PlannedStep, measured planning.Measurement) {
	end.State = measured.State
	end.Fatal = measured.Fatal
	end.Cost += step.Cost
	end.Duration += step.Duration

	if measured.Status == planning.StepInterrupted {
		end.Unsafe = []string{step.Action}
	}

	goesOn := measured.Status == planning.StepSucceeded && measured.OnCourse
	if !measured.Met && !goesOn {
		end.Trouble = fmt.Sprintf("%s %s, and the goal is not met; ", step.Action, measured.Status)
	}
}

// runStep calls the activity until the step has ended. A command ends in one call. An agent's step, or a queued cycle, is looked at again.
func runStep(ctx workflow.Context, step planning.Execution) error {
	if step.Executor == planning.BySleepCycle {
		askForCycle(ctx, &step)
	}

	began := workflow.Now(ctx)
	options := longActivity(ctx, "Carry out "+step.Action, step.Limit+time.Minute)
	for {
		var ended bool
		if err := workflow.ExecuteActivity(options, plans.RunStep, step).Get(ctx, &ended); err != nil || ended {
			return err
		}

		pause := step.Limit / agentLooks
		if step.Executor == planning.BySleepCycle {
			// No signal tells of a cycle's end, so the first looks come soon.
			pause = min(pause, workflow.Now(ctx).Sub(began)/4)
		}
		workflow.GetSignalChannel(ctx, ReportSignal).ReceiveWithTimeout(ctx, max(time.Second, pause), nil)

		step.Overdue = workflow.Now(ctx).Sub(began) > step.Limit
	}
}

// askForCycle notes in the step how its cycle stands. Under its own id the child hands over, and so queues behind a cycle that is running.
func askForCycle(ctx workflow.Context, step *planning.Execution) {
	step.Limit = max(step.Limit, queuedCycleLimit)

	var status SleepStatus
	if err := workflow.ExecuteChildWorkflow(ctx, SleepCycle, SleepInput{Request: cycle.Request{Project: step.Pursuit.Project}}).Get(ctx, &status); err != nil {
		step.Cycle = wire.Failed
		return
	}

	step.Cycle = status.Status
	step.CycleID = status.CycleID
}

func measureStep(ctx workflow.Context, step planning.Execution, before wire.Facts, later []planning.PlannedStep) (measured planning.Measurement, err error) {
	var rest []string
	for _, planned := range later {
		rest = append(rest, planned.Action)
	}

	err = workflow.ExecuteActivity(longActivity(ctx, "Measure the state", senseLimit), plans.MeasureStep, step, before, rest).Get(ctx, &measured)
	return measured, err
}
