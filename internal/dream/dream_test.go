package dream_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// runs has eight agents try 30 actions at random, in two task types.
func runs(n int, chance func(*model.Run) float64) (all []*model.Run) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range n {
		run := &model.Run{ID: fmt.Sprint(i), Task: fmt.Sprint(i), Agent: fmt.Sprint("agent", i%8), TaskType: []string{"api", "web"}[i/8%2]}
		for action := range 30 {
			if random.Float64() < 0.3 {
				run.Actions = append(run.Actions, fmt.Sprintf("a%02d", action))
			}
		}

		if random.Float64() < 0.2 {
			run.Errors = []string{"out of memory"}
		}
		run.Score = new(map[bool]float64{true: 1}[random.Float64() < chance(run)])
		all = append(all, run)
	}

	return all
}

func dreamOn(t *testing.T, all []*model.Run, lessons ...*model.Lesson) ([]dream.Finding, *dream.Graph) {
	t.Helper()
	history := mining.NewHistory(all)
	graph := dream.NewGraph(nil, nil)
	require.NoError(t, graph.Learn(t.Context(), history, history, lessons))

	// All concepts of a type are alike.
	vectors := map[string][]float32{}
	for _, c := range graph.Concepts() {
		vectors[c.ID] = []float32{1}
	}

	graph.LinkSimilar(graph.Concepts(), vectors)
	graph.Prune()
	d := dream.Dream{Graph: graph, History: history, Recent: history, Lessons: lessons, Seed: 1, Settings: config.Default().Dream, MinSupport: 3, Level: 0.003}
	findings, record, err := d.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, len(history.ByAgent()), record.Agents, "every agent gets its turn")
	return findings, graph
}

func served(id string, taskTypes ...string) *model.Lesson {
	return &model.Lesson{Kind: contrast.Name, Pattern: wire.Pattern{
		ID: id, Status: wire.Trial, Actions: []string{"a07"}, TaskTypes: taskTypes, Evidence: wire.Evidence{Metric: wire.Success},
	}}
}

func only(t *testing.T, findings []dream.Finding, wanted wire.InsightType) dream.Finding {
	t.Helper()
	require.Len(t, findings, 1)
	assert.Equal(t, wanted, findings[0].Insight.Type)
	return findings[0]
}

func TestTwoActionsThatWorkOnlyTogether(t *testing.T) {
	all := runs(3000, func(r *model.Run) float64 {
		if r.TaskType == "api" && r.Did("a03") && r.Did("a21") {
			return 0.85
		}
		return 0.4
	})

	findings, graph := dreamOn(t, all)
	f := only(t, findings, wire.InsightNewPattern)
	assert.Equal(t, "In api, use `a03` together with `a21`.", f.Insight.SuggestedAction)
	assert.True(t, f.Insight.Emergent && f.Insight.Consensus && f.Insight.Actionable)

	degree := map[string]int{}
	for _, e := range graph.Edges() {
		degree[e.Source]++
		degree[e.Target]++
		assert.LessOrEqual(t, max(degree[e.Source], degree[e.Target]), dream.MaxEdges)
	}

	again, same := dreamOn(t, all)
	assert.Equal(t, findings, again)
	assert.Equal(t, graph.Concepts(), same.Concepts())
}

func TestALessonCarriesOverAndTwinsMerge(t *testing.T) {
	all := runs(1600, func(r *model.Run) float64 { return map[bool]float64{true: 0.7, false: 0.4}[r.Did("a07")] })
	findings, _ := dreamOn(t, all, served("1", "api"))
	assert.Equal(t, []string{"web"}, only(t, findings, wire.InsightConnection).Lesson.TaskTypes)
	findings, _ = dreamOn(t, all, served("1", "api"), served("2", "web"))
	assert.Equal(t, []string{"api", "web"}, only(t, findings, wire.InsightOptimization).Lesson.TaskTypes)

	for _, run := range all {
		if run.TaskType == "web" {
			run.Actions = model.Without(run.Actions, "a07")
		}
	}
	findings, _ = dreamOn(t, all, served("1", "api"))
	guess := only(t, findings, wire.InsightConnection).Insight
	assert.False(t, guess.Tested || guess.Actionable, "no run has tried it there")
}

func TestAnEarlyWarning(t *testing.T) {
	findings, _ := dreamOn(t, runs(1600, func(r *model.Run) float64 {
		return map[bool]float64{true: 0.2, false: 0.6}[r.TaskType == "web" && slices.Contains(r.Errors, "out of memory")]
	}))
	assert.Contains(t, only(t, findings, wire.InsightWarning).Insight.Description, `In web, an early "out of memory" foretells failure`)
}

func TestNoiseAndNothingGiveNoInsight(t *testing.T) {
	for _, n := range []int{0, 3000} {
		findings, _ := dreamOn(t, runs(n, func(*model.Run) float64 { return 0.5 }))
		assert.Empty(t, findings)
	}
}

func TestKindsThatFailGetLessOfTheBudget(t *testing.T) {
	past := []wire.Dream{{Hypotheses: map[string]wire.Tally{"good": {Tested: 20, Held: 5}, "bad": {Tested: 400}}}}
	assert.Equal(t, map[string]int{"good": 50, "bad": 50}, dream.Quotas([]string{"good", "bad"}, nil, 100))
	assert.Equal(t, map[string]int{"good": 88, "bad": 11}, dream.Quotas([]string{"good", "bad"}, past, 100))
}
