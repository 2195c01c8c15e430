package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func awaitPursuit(t *testing.T, c *client.Client, id string, wanted func(*client.Pursuit) bool) (p client.Pursuit) {
	t.Helper()
	testenv.Eventually(t, "pursuit "+id, func() bool {
		p = must(c.Pursuit(t.Context(), id))(t)
		return wanted(&p) || p.Ended()
	})
	return p
}

func over(*client.Pursuit) bool { return false }

func claim(t *testing.T, c *client.Client, claim client.Claim) (step client.PlanStep) {
	t.Helper()
	testenv.Eventually(t, "a step to claim", func() bool {
		steps := must(c.ClaimStep(t.Context(), claim))(t).Items
		if len(steps) > 0 {
			step = steps[0]
		}
		return len(steps) > 0
	})
	return step
}

func story(p client.Pursuit) (steps []string) {
	for _, step := range p.Steps {
		steps = append(steps, step.Action+" "+step.Status)
	}
	return steps
}

// A typical request is a standard goal, from a repository in a random state.
func TestStoredPlansAreReusedOnlyWhereTheyHold(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client) // Only a project that exists keeps its plans.
	random := rand.New(rand.NewPCG(1, 1))
	library := must(s.Library(t.Context()))(t)
	hits := 0
	require.Len(t, library.Goals, 10)
	require.GreaterOrEqual(t, len(library.Actions), 30)

	for i := range 200 {
		problem := client.Problem{GoalName: library.Goals[random.IntN(10)].Name, State: client.Facts{
			"build.ok": true, "tests.passing": random.IntN(3) > 0, "lint.clean": random.IntN(3) > 0, "coverage.line": 30 + 60*random.Float64(),
			"tests.flaky": random.IntN(3), "security.vulnerabilities": random.IntN(4),
		}}

		plan := must(s.Plan(t.Context(), problem))(t)
		fresh := must(s.In(fmt.Sprint("fresh", i)).Plan(t.Context(), problem))(t)
		require.True(t, plan.Solved, problem.GoalName)
		assert.InDelta(t, fresh.Cost, plan.Cost, map[bool]float64{false: 0.1 * fresh.Cost}[plan.Optimal])

		if plan.Reused && i >= 100 {
			hits++
		}
	}
	t.Logf("%d of the second hundred requests reused a plan", hits)
	assert.GreaterOrEqual(t, hits, 50)

	unsolvable := run(t, s.Client, "goal: {a: true}", "plan", "solve", "-", "--format", "json")
	assert.Equal(t, 1, unsolvable.status)
	assert.Equal(t, "unsolvable", fromJSON[client.Plan](t, unsolvable.out).Reason)
}
