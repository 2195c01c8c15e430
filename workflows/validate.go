package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/activities"
)

// ValidateID is the workflow id of a pattern's sandbox validation.
func ValidateID(subject activities.Subject) string {
	return "validate-" + subject.Project + "-" + subject.PatternID
}

// ValidatePattern runs the operator's scenarios with and without a pattern, and adds the result to its evidence.
func ValidatePattern(ctx workflow.Context, subject activities.Subject) error {
	var scenarios activities.Scenarios
	if err := workflow.ExecuteActivity(chore(ctx, "List the scenarios"), do.ListScenarios).Get(ctx, &scenarios); err != nil {
		return err
	}
	differences := make([]float64, len(scenarios.Names))
	for i, name := range scenarios.Names {
		run := workflow.ExecuteActivity(labour(ctx, "Run a scenario with and without the pattern", scenarios.Limit), do.RunScenario, subject, name)
		if err := run.Get(ctx, &differences[i]); err != nil {
			return err
		}
	}
	return workflow.ExecuteActivity(chore(ctx, "Add the result to the evidence"), do.RecordSandbox, subject, differences).Get(ctx, nil)
}
