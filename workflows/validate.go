package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/activities"
	"github.com/nightlearn/nightlearn/client/wire"
)

// ValidateID is the workflow id of a pattern's sandbox validation.
func ValidateID(subject activities.Subject) string {
	return "validate-" + subject.Project + "-" + subject.PatternID
}

// ValidatePattern runs the operator's scenarios with and without a pattern, and adds the result to its evidence.
// A scenario that is an error is left out. If most are, the harness is broken, and the evidence stays as it was.
func ValidatePattern(ctx workflow.Context, subject activities.Subject) ([]wire.SandboxScenario, error) {
	var scenarios activities.Scenarios
	if err := workflow.ExecuteActivity(shortActivity(ctx, "List the scenarios"), do.ListScenarios).Get(ctx, &scenarios); err != nil {
		return nil, err
	}
	running := longActivity(ctx, "Run a scenario with and without the lesson", scenarios.Limit)
	if scenarios.AtOnce == 0 {
		return nil, validateAsFirstReleased(running, subject, scenarios.Names)
	}

	tallies := make([]wire.SandboxScenario, len(scenarios.Names))
	err := inParallel(running, len(tallies), scenarios.AtOnce, func(ctx workflow.Context, i int) error {
		return workflow.ExecuteActivity(ctx, do.CompareScenario, subject, scenarios.Names[i]).Get(ctx, &tallies[i])
	})
	if err != nil {
		return nil, err
	}

	var differences []float64
	var broken []wire.SandboxScenario
	for _, tally := range tallies {
		if tally.Error == "" {
			differences = append(differences, tally.Difference())
		} else {
			broken = append(broken, tally)
		}
	}

	if len(broken) > len(differences) {
		message := fmt.Sprintf("the harness is broken in %d of %d scenarios, so no evidence has changed; %s: %s", len(broken), len(tallies), broken[0].Name, broken[0].Error)
		return nil, temporal.NewNonRetryableApplicationError(message, "Failed", nil)
	}
	return tallies, recordSandbox(ctx, subject, differences)
}

// validateAsFirstReleased finishes a validation that an earlier release began, one scenario at a time.
func validateAsFirstReleased(ctx workflow.Context, subject activities.Subject, names []string) error {
	differences := make([]float64, len(names))
	for i, name := range names {
		if err := workflow.ExecuteActivity(ctx, do.RunScenario, subject, name).Get(ctx, &differences[i]); err != nil {
			return err
		}
	}
	return recordSandbox(ctx, subject, differences)
}

func recordSandbox(ctx workflow.Context, subject activities.Subject, differences []float64) error {
	return workflow.ExecuteActivity(shortActivity(ctx, "Add the result to the evidence"), do.RecordSandbox, subject, differences).Get(ctx, nil)
}
