package routing

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/qvalue"
)

func value(algorithm, taskType, agent string, value float64, visits int) wire.QValue {
	return wire.QValue{Algorithm: algorithm, State: taskType, Action: agent, Value: value, Visits: visits}
}

func TestSignals(t *testing.T) {
	even := map[string]float64{"a": 0, "b": 0}
	fitted := map[string]float64{"a": 0, "b": 1}
	strongA := []wire.QValue{value(qvalue.Rewards, "web", "a", 0.8, 100), value(qvalue.Rewards, "web", "b", 0.6, 100)}
	dearA := append([]wire.QValue{value(qvalue.Costs, "web", "a", 1, 100), value(qvalue.Costs, "web", "b", 0.1, 100)}, strongA...)
	for name, c := range map[string]struct {
		Question
		want string
	}{
		"the static fit decides a cold start":   {Question{TaskType: "web", Fits: fitted}, "b"},
		"outcomes overrule the static fit":      {Question{TaskType: "web", Fits: fitted, Values: strongA}, "a"},
		"a new task type leans on the others":   {Question{TaskType: "new", Fits: even, Values: strongA}, "a"},
		"money is free unless it has a weight":  {Question{TaskType: "web", Fits: even, Values: dearA}, "a"},
		"a cost weight buys the cheaper agent":  {Question{TaskType: "web", Fits: even, Values: dearA, CostWeight: 0.5}, "b"},
		"a few successes do not lock the route": {Question{TaskType: "web", Fits: even, Values: []wire.QValue{value(qvalue.Rewards, "web", "a", 1, 5)}}, "b"},
	} {
		assert.Equal(t, c.want, decide(c.Question, rand.New(rand.NewPCG(1, 1))).AgentType, name)
	}
}

func TestWeightRisesOverTwentyVisits(t *testing.T) {
	for visits, want := range map[int]float64{0: 0, 10: 0.2, 20: 0.4, 500: 0.4} {
		q := Question{Fits: map[string]float64{"a": 0}, Values: []wire.QValue{value(qvalue.Rewards, "", "a", 1, visits)}}
		assert.InDelta(t, want, decide(q, rand.New(rand.NewPCG(1, 1))).Scores[0].Weight, 1e-9)
	}
}

func TestExplorationRate(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	rate := func(exploration float64, critical bool) (share float64) {
		for range 20_000 {
			if decide(Question{Fits: map[string]float64{"a": 1, "b": 0}, Exploration: exploration, Critical: critical}, random).AgentType == "b" {
				share += 1.0 / 20_000
			}
		}
		return share
	}
	assert.InDelta(t, 0.05, rate(0.05, false), 0.005)
	assert.InDelta(t, 0.01, rate(0.05, true), 0.003)
	assert.Zero(t, rate(0, false))
}

func handOffs(edges ...string) wire.HandOffs {
	var runs []*model.Run
	for i, edge := range edges {
		for _, agent := range edge {
			runs = append(runs, &model.Run{Task: fmt.Sprint(i), Agent: string(agent), Ordinal: int64(len(runs))})
		}
	}
	return HandOffs(runs)
}

func TestHandOffs(t *testing.T) {
	assert.Equal(t, wire.HandOffs{Agents: 3, Edges: 2}, handOffs("aabc"), "too few edges to judge")
	assert.Equal(t, wire.HandOffs{Agents: 5, Edges: 5, MinCut: new(2)}, handOffs("abcdea"))
	assert.Equal(t, wire.HandOffs{Agents: 6, Edges: 7, MinCut: new(1), Critical: true}, handOffs("abca", "defd", "cd"), "no agent has only one edge")
}

func TestMinCutMatchesExhaustiveSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		n := 2 + random.IntN(7)
		weights := make([][]int, n)
		for i := range weights {
			weights[i] = make([]int, n)
			for j := range i {
				weights[i][j] = random.IntN(2)
				weights[j][i] = weights[i][j]
			}
		}

		want := n * n
		for side := 1; side < 1<<n-1; side++ {
			cut := 0
			for i := range n {
				for j := range i {
					cut += weights[i][j] * ((side>>i ^ side>>j) & 1)
				}
			}
			want = min(want, cut)
		}
		require.Equal(t, want, minCut(weights))
	}
}
