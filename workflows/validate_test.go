package workflows_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/workflows"
)

// validate runs scenarios of a minute each, two at a time, and returns the differences that became evidence.
func validate(b *bench, names ...string) (recorded []float64) {
	b.fake("ListScenarios", 0, func(context.Context) (rehearsal.SandboxPlan, error) {
		return rehearsal.SandboxPlan{Names: names, Limit: time.Hour, AtOnce: 2}, nil
	})
	b.fake("CompareScenario", 2, func(_ context.Context, _ rehearsal.Subject, name string) (wire.SandboxScenario, error) {
		if name == "broken" {
			return wire.SandboxScenario{Name: name, Error: "exited with 127"}, nil
		}
		return wire.SandboxScenario{Name: name, Runs: 4, With: 3, Without: 1}, nil
	}).After(time.Minute)

	b.fake("RecordSandbox", 2, func(_ context.Context, _ rehearsal.Subject, differences []float64) error {
		recorded = differences
		return nil
	})

	b.ExecuteWorkflow(workflows.ValidatePattern, rehearsal.Subject{Project: "shop", PatternID: "1"})
	return recorded
}

func TestAValidationLeavesOutAScenarioThatBroke(t *testing.T) {
	b := newBench(t)

	assert.Equal(t, []float64{0.5, 0.5, 0.5}, validate(b, "a", "broken", "b", "c"))
	require.NoError(t, b.GetWorkflowError())
	assert.Equal(t, 2*time.Minute, b.elapsed())
}

func TestABrokenHarnessChangesNoEvidence(t *testing.T) {
	b := newBench(t)

	assert.Nil(t, validate(b, "a", "broken", "broken"))
	assert.ErrorContains(t, b.GetWorkflowError(), "the harness is broken in 2 of 3 scenarios")
}
