package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/activities"
	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

// The signals of a pursuit.
const (
	// ControlSignal carries a client.Control to PursueGoal, which passes it to the running plan.
	ControlSignal = "control"
	// ReportSignal tells ExecutePlan that an agent has reported.
	ReportSignal = "report"
)

// PursuitID is the workflow id of a pursuit.
func PursuitID(id string) string { return "goal-" + id }

// PursuitEnd is the result of PursueGoal.
type PursuitEnd struct {
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

// gate holds a paused pursuit between steps.
type gate struct {
	Paused  bool `json:"paused,omitempty"`
	Permits int  `json:"permits,omitempty"`
}

func (g *gate) apply(control client.Control) {
	if control == client.StepOnce {
		g.Permits++
	} else {
		*g = gate{Paused: control == client.Pause}
	}
}

// PursueGoal measures, plans, and runs each plan as a child, until the goal is measured as met or it runs out of plans.
func PursueGoal(ctx workflow.Context, p activities.Pursuit) (PursuitEnd, error) {
	p.Project, p.ID = cmp.Or(p.Project, model.DefaultProject), cmp.Or(p.ID, workflow.GetInfo(ctx).OriginalRunID)
	if err := model.CheckProject(p.Project); err != nil {
		return PursuitEnd{}, err
	}
	pursuit := &pursuit{Pursuit: p, gate: gate{Paused: p.Stepped}}
	workflow.Go(ctx, pursuit.takeControls)
	end, err := pursuit.run(ctx)
	if ctx.Err() != nil {
		end, err = PursuitEnd{Status: "cancelled"}, nil
	} else if err != nil {
		end = PursuitEnd{Status: "failed", Reason: Cause(err)}
	}
	ending, _ := workflow.NewDisconnectedContext(ctx)
	return end, cmp.Or(workflow.ExecuteActivity(chore(ending, "Record the goal as "+end.Status), do.EndPursuit, p, end.Status, end.Reason).Get(ending, nil), err)
}

type pursuit struct {
	activities.Pursuit
	gate gate
	// plan is the running child, if there is one.
	plan workflow.ChildWorkflowFuture
}

func (p *pursuit) takeControls(ctx workflow.Context) {
	for controls := workflow.GetSignalChannel(ctx, ControlSignal); ; {
		var control client.Control
		controls.Receive(ctx, &control)
		// A permit belongs to the running plan, unless that has just ended.
		if passed := p.plan != nil && p.plan.SignalChildWorkflow(ctx, ControlSignal, control).Get(ctx, nil) == nil; !passed || control != client.StepOnce {
			p.gate.apply(control)
		}
	}
}

func (p *pursuit) run(ctx workflow.Context) (PursuitEnd, error) {
	var outset activities.Outset
	if err := workflow.ExecuteActivity(labour(ctx, "Measure the state", senseLimit), do.BeginPursuit, p.Pursuit).Get(ctx, &outset); err != nil {
		return PursuitEnd{}, err
	}
	for number, last := 0, (PlanEnd{State: outset.State}); ; number++ {
		var course activities.Course
		if err := workflow.ExecuteActivity(labour(ctx, "Plan", senseLimit), do.PlanCourse, p.Pursuit, number, last.State).Get(ctx, &course); err != nil {
			return PursuitEnd{}, err
		}
		switch {
		case course.Why != "":
			return PursuitEnd{"failed", last.Trouble + course.Why}, nil
		case len(course.Steps) == 0:
			return PursuitEnd{Status: "met"}, nil
		case p.DryRun:
			return PursuitEnd{Status: "planned"}, nil
		case number > outset.MaxReplans:
			return PursuitEnd{"failed", fmt.Sprintf("%sgave up after %d plans", last.Trouble, number)}, nil
		}
		workflow.SetCurrentDetails(ctx, fmt.Sprintf("Running plan %d, of %d steps", number+1, len(course.Steps)))
		p.plan = workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID: fmt.Sprint(PursuitID(p.ID), "-plan-", number+1), WaitForCancellation: true, ParentClosePolicy: enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
		}), ExecutePlan, PlanInput{Pursuit: p.Pursuit, Steps: course.Steps, State: last.State, Gate: p.gate})
		p.gate.Permits, last = 0, PlanEnd{}
		if err := p.plan.Get(ctx, &last); err != nil {
			return PursuitEnd{}, err
		}
		p.plan, p.gate.Permits = nil, p.gate.Permits+last.Permits
		p.Constraints.ExcludedActions = append(p.Constraints.ExcludedActions, last.Unsafe...)
		// The constraints are on the pursuit as a whole.
		if limit := p.Constraints.MaxCost; limit != nil {
			p.Constraints.MaxCost = new(*limit - last.Cost)
		}
		if limit := p.Constraints.MaxDuration; limit != nil {
			p.Constraints.MaxDuration = new(*limit - last.Duration)
		}
	}
}
