package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdk "go.temporal.io/sdk/client"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestAnOpenTemporalStartsNoCommandAndNoAgent(t *testing.T) {
	t.Parallel()
	w := newRedWorkshop(t)
	w.agentDoes("solve")
	write(t, w.path("scenarios/one/task"), "")
	s := testenv.Start(t, w.configure, func(c *config.Config) {
		c.Plans.NightlyGoals = []string{"green-tests"}
		c.Sandbox.Command, c.Sandbox.Scenarios = c.Runner.Command, w.path("scenarios")
	})
	lesson := addLesson(t, s.Client, "Read the tests first.")

	stranger := testenv.Dial(t, s.Target).Client
	start := func(workflow, id string, input map[string]any) error {
		run := must(stranger.ExecuteWorkflow(t.Context(), sdk.StartWorkflowOptions{ID: id, TaskQueue: s.Target.TaskQueue}, workflow, input))(t)
		return run.Get(t.Context(), nil)
	}

	const refusal = "must be started through nightlearn"
	require.ErrorContains(t, start("PursueGoal", "", map[string]any{"project": "test", "goalName": "green-tests", "inCycle": true}), refusal)
	require.ErrorContains(t, start("ValidatePattern", "", map[string]any{"project": "test", "patternId": lesson}), refusal)
	require.ErrorContains(t, start("FindScenarios", "", map[string]any{"project": "test"}), refusal)
	require.NoError(t, start("SleepCycle", "sleep-test", map[string]any{"project": "test", "trigger": "nightly"}), "a cycle only learns")
	require.NoError(t, start("Night", "", map[string]any{"trigger": "nightly"}))

	assert.Empty(t, w.prompts())
	assert.Empty(t, must(client.Collect(s.Pursuits(t.Context()), 0))(t))
	assert.Equal(t, "met", pursue(t, s.Client, "green-tests").Status, "its owner's goals run")
}
