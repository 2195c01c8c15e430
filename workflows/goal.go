package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
)

// The signals of a pursuit.
const (
	// ControlSignal carries a wire.Control to PursueGoal, which passes it to the running plan.
	ControlSignal = "control"
	// ReportSignal tells ExecutePlan that an agent has reported.
	ReportSignal = "report"
)

// The statuses in which a pursuit ends.
const (
	goalMet       = "met"
	goalPlanned   = "planned"
	goalFailed    = "failed"
	goalCancelled = "cancelled"
)

const (
	// A pursuit that waits for its folder looks soon at first, and then seldom.
	firstFolderLook, lastFolderLook = time.Second, time.Minute
	// folderLooksPerRun keeps a run's history small. They take three hours, and a longer wait continues as new.
	folderLooksPerRun = 200
)

// PursuitID is the workflow id of a pursuit.
func PursuitID(id string) string { return "goal-" + id }

// PursuitEnd is the result of PursueGoal.
type PursuitEnd struct {
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

// PursueGoal measures, plans, and runs each plan as a child, until the goal is measured as met or it runs out of plans.
func PursueGoal(ctx workflow.Context, request planning.Goal) (PursuitEnd, error) {
	request.Project = cmp.Or(request.Project, model.DefaultProject)
	request.ID = cmp.Or(request.ID, workflow.GetInfo(ctx).OriginalRunID)
	if err := model.CheckProject(request.Project); err != nil {
		return PursuitEnd{}, err
	}

	p := &pursuit{Goal: request, gate: gate{Paused: request.Stepped}}
	workflow.Go(ctx, p.takeControls)

	end, err := p.run(ctx)
	switch {
	case workflow.IsContinueAsNewError(err):
		return end, err
	case ctx.Err() != nil:
		end = PursuitEnd{Status: goalCancelled, Reason: p.keepUnfinished(ctx)}
		err = nil
	case err != nil:
		end = PursuitEnd{Status: goalFailed, Reason: Cause(err)}
	}

	return end, cmp.Or(p.record(ctx, end), err)
}

// pursuit is one run of PursueGoal. Its constraints shrink as its plans use them up.
type pursuit struct {
	planning.Goal
	outset planning.Outset
	gate   gate

	// plan is the running child, if there is one, and last is where the one before it left the world.
	plan workflow.ChildWorkflowFuture
	last PlanEnd
}

// run plans and executes in turn. The goal is met when a plan from the measured state has no steps.
func (p *pursuit) run(ctx workflow.Context) (PursuitEnd, error) {
	if err := p.begin(ctx); err != nil {
		return PursuitEnd{}, err
	}
	if p.outset.MetBy != "" {
		return PursuitEnd{goalMet, "the branch " + p.outset.MetBy + " meets it, and still waits for review"}, nil
	}

	for number := 0; ; number++ {
		course, err := p.planCourse(ctx, number)
		switch {
		case err != nil:
			return PursuitEnd{}, err
		case course.Why != "":
			return PursuitEnd{goalFailed, p.last.Trouble + course.Why}, nil
		case len(course.Steps) == 0:
			return PursuitEnd{Status: goalMet}, p.deliver(ctx)
		case p.DryRun:
			return PursuitEnd{Status: goalPlanned}, nil
		case number > p.outset.MaxReplans:
			return PursuitEnd{goalFailed, fmt.Sprintf("%sgave up after %d plans", p.last.Trouble, number)}, nil
		}

		if err := p.execute(ctx, number, course); err != nil {
			return PursuitEnd{}, err
		}
		if p.last.Fatal != "" {
			return PursuitEnd{goalFailed, p.last.Fatal}, nil
		}
	}
}

// begin measures the state, as soon as no other pursuit works in the same folder.
func (p *pursuit) begin(ctx workflow.Context) error {
	pause := firstFolderLook
	for range folderLooksPerRun {
		var outset planning.Outset
		if err := workflow.ExecuteActivity(longActivity(ctx, "Measure the state", senseLimit), plans.BeginPursuit, p.Goal).Get(ctx, &outset); err != nil {
			return err
		}
		if outset.WaitsFor == "" {
			p.outset = outset
			p.last.State = outset.State
			return nil
		}

		if err := workflow.Sleep(ctx, pause); err != nil {
			return err
		}
		pause = min(pause+pause/4, lastFolderLook)
	}

	// A paused pursuit can keep a folder for days, and every later cycle would wait behind this one.
	if p.InCycle {
		return temporal.NewNonRetryableApplicationError("another pursuit kept the folder for three hours", "Busy", nil)
	}

	// A permit is not carried over. Nothing has been planned yet that it could be meant for.
	next := p.Goal
	next.Stepped = p.gate.Paused
	return workflow.NewContinueAsNewError(ctx, PursueGoal, next)
}

func (p *pursuit) planCourse(ctx workflow.Context, number int) (course planning.Course, err error) {
	err = workflow.ExecuteActivity(longActivity(ctx, "Plan", senseLimit), plans.PlanCourse, p.Goal, number, p.last.State).Get(ctx, &course)
	return course, err
}

// execute runs a course as a child, which takes over the permits and gives back those that it did not use.
func (p *pursuit) execute(ctx workflow.Context, number int, course planning.Course) error {
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("Running plan %d, of %d steps", number+1, len(course.Steps)))
	options := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          fmt.Sprint(PursuitID(p.ID), "-plan-", number+1),
		WaitForCancellation: true,
		ParentClosePolicy:   enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
	})

	p.plan = workflow.ExecuteChildWorkflow(options, ExecutePlan, PlanInput{Pursuit: p.Goal, Steps: course.Steps, State: p.last.State, Gate: p.gate})
	p.gate.Permits = 0

	var end PlanEnd
	if err := p.plan.Get(ctx, &end); err != nil {
		return err
	}

	p.plan = nil
	p.last = end
	p.gate.Permits += end.Permits
	p.narrowConstraints(end)
	return nil
}

// narrowConstraints takes off what a plan used, since the constraints are on the pursuit as a whole.
func (p *pursuit) narrowConstraints(end PlanEnd) {
	left := &p.Constraints
	left.ExcludedActions = append(left.ExcludedActions, end.Unsafe...)
	if left.MaxCost != nil {
		left.MaxCost = new(*left.MaxCost - end.Cost)
	}
	if left.MaxDuration != nil {
		left.MaxDuration = new(*left.MaxDuration - end.Duration)
	}
}

// deliver turns the work that was done in a copy into a branch.
func (p *pursuit) deliver(ctx workflow.Context) error {
	if !p.outset.InCopy {
		return nil
	}
	return workflow.ExecuteActivity(longActivity(ctx, "Make a branch of the changes", senseLimit), plans.DeliverBranch, p.Goal).Get(ctx, nil)
}

// keepUnfinished makes a branch of what a nightly goal had done when its cycle ended. It returns the trouble, if that fails.
func (p *pursuit) keepUnfinished(ctx workflow.Context) (trouble string) {
	if !p.InCycle || !p.outset.InCopy {
		return ""
	}

	ctx, _ = workflow.NewDisconnectedContext(ctx)
	options := longActivity(ctx, "Make a branch of the finished steps", senseLimit)
	if err := workflow.ExecuteActivity(options, plans.DeliverUnfinished, p.Goal).Get(ctx, nil); err != nil {
		return "its finished steps could not be kept: " + Cause(err)
	}
	return ""
}

// record stores the ending, even of a pursuit that was cancelled.
func (p *pursuit) record(ctx workflow.Context, end PursuitEnd) error {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return workflow.ExecuteActivity(shortActivity(ctx, "Record the goal as "+end.Status), plans.EndPursuit, p.Goal, end.Status, end.Reason).Get(ctx, nil)
}

// takeControls passes each control to the running plan, and remembers it for the next.
// The exception is a permit for one step, which only one of them may have.
func (p *pursuit) takeControls(ctx workflow.Context) {
	for {
		control := receiveControl(ctx)

		planHasIt := p.passToPlan(ctx, control)
		if control == wire.StepOnce && planHasIt {
			continue
		}
		p.gate.apply(control)
	}
}

// passToPlan reports false if no plan is running, or if it has just ended.
func (p *pursuit) passToPlan(ctx workflow.Context, control wire.Control) bool {
	if p.plan == nil {
		return false
	}
	return p.plan.SignalChildWorkflow(ctx, ControlSignal, control).Get(ctx, nil) == nil
}
