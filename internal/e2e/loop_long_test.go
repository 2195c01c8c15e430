//go:build long

package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestTheLoopCloses(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	fleet := simulation.New(1)
	live := func(days int) (last simulation.Day, served []client.Pattern) {
		for range days {
			last = must(fleet.Work(t.Context(), s.Client, 3000))(t)
			testenv.Learn(t, s.Client)
		}
		return last, testenv.Patterns(t, s.Client, client.Trial, client.Proven)
	}

	day, served := live(7)
	assert.Greater(t, day.Gain/day.Possible, 0.7)
	served = slices.DeleteFunc(served, func(p client.Pattern) bool { return p.Source == client.FromTransfer })
	for _, advice := range []string{"freeze_clock", "reuse_connections", "warm_caches", "pnpm audit --prod", "isolate_database run_in_parallel"} {
		if found := find(served, advice); assert.Len(t, found, 1, advice) {
			assert.Equal(t, client.Proven, found[0].Status, advice)
			assert.Positive(t, found[0].Evidence.Trial.Low, advice)
		}
	}
	assert.Empty(t, find(served, "trust_changelog"), "history praised it, and its trial did not")
	assert.Len(t, find(served, "-trust_changelog"), 1, "the opposite was learned")

	receivers := map[string]client.Status{}
	for _, transfer := range must(client.Collect(s.Transfers(t.Context(), "test-executor", ""), 0))(t) {
		if slices.Contains(must(s.Pattern(t.Context(), transfer.CopyID))(t).Actions, "wait_for_network_idle") {
			receivers[transfer.To] = transfer.Status
		}
	}

	assert.Equal(t, client.Proven, receivers["visual-tester"])
	assert.Equal(t, client.Retired, receivers["requirements-validator"], "it harms this agent alone")
	assert.Contains(t, ok(t, s.Client, "transfer", "status"), "of those decided")
	assert.Contains(t, ok(t, s.Client, "dream", "insights", "--type", "new_pattern"), "`isolate_database` together with `run_in_parallel`")
	assert.Contains(t, ok(t, s.Client, "dream", "graph", "isolate_database"), "technique run_in_parallel")

	news := must(s.News(t.Context(), "chaos-engineer", ""))(t)
	fleet.Turned = true
	_, served = live(2)
	assert.Empty(t, find(served, "reuse_connections"), "a proven pattern that turns is withdrawn within two nights")
	assert.Len(t, find(served, "ramp_up_slowly"), 1, "its neighbour stays")
	changed := must(s.News(t.Context(), "chaos-engineer", news.Cursor))(t).Patterns
	assert.Equal(t, client.Retired, find(changed, "reuse_connections")[0].Status)
	assert.Empty(t, find(changed, "fixed_sleep"))

	s.Restart(t, func(c *config.Config) { c.Trials.Holdout = 0 })
	testenv.Learn(t, s.Client)
	assert.Empty(t, testenv.Patterns(t, s.Client, client.Proven), "with trials off, nothing is called proven")
	ask := client.RecallRequest{AgentType: "test-generator", TaskType: "unit-test"}
	for range 20 {
		assert.Len(t, find(must(s.Recall(t.Context(), ask))(t).Patterns, "freeze_clock"), 1)
	}
}

func TestNoiseTeachesNothing(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	fleet := simulation.New(4)
	fleet.Inert = true
	for range 5 {
		testenv.Learn(t, s.Client, fleet.Unadvised(1500)...)
	}

	assert.Empty(t, testenv.Patterns(t, s.Client, client.Trial, client.Proven))
	assert.Empty(t, must(client.Collect(s.Insights(t.Context(), ""), 0))(t))
	assert.Contains(t, ok(t, s.In("empty"), "dream", "run"), "No insights")

	ok(t, s.Client, "dream", "run", "--about", "freeze clock", "--seed", "7")
	first := must(s.Neighbourhood(t.Context(), "technique:freeze_clock"))(t)
	assert.Greater(t, first.Concept.Activation, must(s.Neighbourhood(t.Context(), "technique:warm_caches"))(t).Concept.Activation)
	ok(t, s.Client, "dream", "run", "--about", "freeze clock", "--seed", "7")
	assert.Equal(t, first, must(s.Neighbourhood(t.Context(), "technique:freeze_clock"))(t), "a seed repeats its dream")
	assert.Contains(t, ok(t, s.Client, "dream", "history"), "freeze clock")
}
