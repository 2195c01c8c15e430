package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
)

// ValidateID is the workflow id of a lesson's sandbox validation.
func ValidateID(subject rehearsal.Subject) string {
	return "validate-" + subject.Project + "-" + subject.PatternID
}

// ValidatePattern runs the operator's scenarios with and without a lesson, and adds the result to its evidence.
// A scenario that is an error is left out. If most are, the harness is broken, and the evidence stays as it was.
func ValidatePattern(ctx workflow.Context, subject rehearsal.Subject) ([]wire.SandboxScenario, error) {
	var scenarios rehearsal.SandboxPlan
	if err := workflow.ExecuteActivity(shortActivity(ctx, "List the scenarios"), rehearsals.ListScenarios).Get(ctx, &scenarios); err != nil {
		return nil, err
	}
	running := longActivity(ctx, "Run a scenario with and without the lesson", scenarios.Limit)

	tallies := make([]wire.SandboxScenario, len(scenarios.Names))
	err := inParallel(running, len(tallies), max(1, scenarios.AtOnce), func(ctx workflow.Context, i int) error {
		return workflow.ExecuteActivity(ctx, rehearsals.CompareScenario, subject, scenarios.Names[i]).Get(ctx, &tallies[i])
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
	return tallies, workflow.ExecuteActivity(shortActivity(ctx, "Add the result to the evidence"), rehearsals.RecordSandbox, subject, differences).Get(ctx, nil)
}
