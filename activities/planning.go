package activities

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/planning"
)

// Planning are the activities of PursueGoal and ExecutePlan.
type Planning struct {
	Worker *planning.Worker
}

// BeginPursuit gives the pursuit a place to work, and measures the state there.
func (a *Planning) BeginPursuit(ctx context.Context, g planning.Goal) (planning.Outset, error) {
	return a.Worker.BeginPursuit(ctx, g, execution(ctx).ID)
}

// PlanCourse makes the pursuit's next plan.
func (a *Planning) PlanCourse(ctx context.Context, g planning.Goal, number int, state wire.Facts) (planning.Course, error) {
	return a.Worker.PlanCourse(ctx, g, number, state)
}

// RunStep carries out a step, or looks how an agent is getting on with it.
func (a *Planning) RunStep(ctx context.Context, step planning.Execution) (ended bool, err error) {
	step.WorkflowID = execution(ctx).ID
	return a.Worker.RunStep(ctx, step)
}

// MeasureStep measures the state after a step.
func (a *Planning) MeasureStep(ctx context.Context, step planning.Execution, before wire.Facts, rest []string) (planning.Measurement, error) {
	step.WorkflowID = execution(ctx).ID
	return a.Worker.MeasureStep(ctx, step, before, rest)
}

// DeliverBranch puts the changes that met the goal on a new branch.
func (a *Planning) DeliverBranch(ctx context.Context, g planning.Goal) error {
	return a.Worker.MakeBranch(ctx, g, false)
}

// DeliverUnfinished does the same with the finished steps of a nightly goal that was cut short.
func (a *Planning) DeliverUnfinished(ctx context.Context, g planning.Goal) error {
	return a.Worker.MakeBranch(ctx, g, true)
}

// EndPursuit records how the pursuit ended.
func (a *Planning) EndPursuit(ctx context.Context, g planning.Goal, status, reason string) error {
	return a.Worker.EndPursuit(ctx, g, status, reason)
}
