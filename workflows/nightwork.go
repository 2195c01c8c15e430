package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
)

// pursueNightly is the work of a nightly cycle after its phases: the goals, and then rehearsals with what is left of the budget.
// What comes of each is on its own record, and does not fail the night.
func pursueNightly(ctx workflow.Context, c cycle.Request, goals []string) {
	for i, goal := range goals {
		p := planning.Goal{Project: c.Project, ID: fmt.Sprint(c.ID, "-", i+1), InCycle: true, PursuitRequest: wire.PursuitRequest{GoalName: goal}}
		options := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: PursuitID(p.ID), WaitForCancellation: true})

		err := workflow.ExecuteChildWorkflow(options, PursueGoal, p).Get(ctx, nil)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			workflow.GetLogger(ctx).Error("a nightly goal failed", "goal", goal, "error", Cause(err))
		}
	}

	if c.Trigger != wire.Nightly {
		return
	}
	if err := rehearseNightly(ctx, c.Project); err != nil && ctx.Err() == nil {
		workflow.GetLogger(ctx).Error("a nightly rehearsal failed", "project", c.Project, "error", Cause(err))
	}
}

// rehearseNightly takes the most valuable undecided lessons one after another, for as long as each rehearsal completes.
func rehearseNightly(ctx workflow.Context, project string) error {
	for done := 0; ; done++ {
		r := rehearsal.Ref{Project: project, IsNightly: true}
		err := workflow.ExecuteActivity(shortActivity(ctx, "Choose a lesson to rehearse"), rehearsals.OpenNightlyRehearsal, project, done).Get(ctx, &r.ID)
		if err != nil || r.ID == "" {
			return err
		}

		var end RehearsalEnd
		err = workflow.ExecuteChildWorkflow(asChild(ctx, RehearsalID(r.ID)), Rehearse, r).Get(ctx, &end)
		if err != nil || end.Status != wire.RehearsalCompleted {
			return err
		}
	}
}
