package nextstep

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

var algorithms = slices.Concat(model.SortedKeys(Learners), model.SortedKeys(DeepLearners))

// learned is what a cycle would store.
type learned struct {
	values   map[[2]string][]wire.QValue
	networks map[string]*Network
}

func learn(tb testing.TB, runs []*model.Run, random *rand.Rand) learned {
	tb.Helper()
	networks, err := TrainNetworks(tb.Context(), runs, random)
	require.NoError(tb, err)
	return learned{model.GroupBy(Train(runs, 0, nil), func(v wire.QValue) [2]string { return [2]string{v.Algorithm, v.State} }), networks}
}

func (l learned) advise(algorithm string, run *model.Run) []wire.QValue {
	_, state := Walk(run)
	return Advise(algorithm, run, l.values[[2]string{tableOf(algorithm), state}], l.networks[algorithm])
}

// repair simulates a run of three stages, each with four tools. A wrong tool fails, and the third failure ends the run.
// Habit favours a tool that is not the best. With several kinds of task, which only the task's text tells apart, each has its own best tools.
func repair(random *rand.Rand, kinds int, advise func(*model.Run) string) *model.Run {
	kind := random.IntN(kinds)
	run := &model.Run{Agent: "coder", TaskType: "repair", Task: fmt.Sprint(random.Uint64()), Score: new(1.0)}
	run.Text = "Repair the " + []string{"parser", "schema", "layout", "socket"}[kind] + " before the release"

	for stage, failures := 0, 0; stage < 3; {
		tool := []int{0, 0, 0, 1, 2, 3}[random.IntN(6)]
		if advice := advise(run); advice != "" {
			tool = int(advice[len(advice)-1] - 'a')
		}

		move := model.Step{Calls: []model.Call{{Head: fmt.Sprintf("tool%c%c", 'a'+stage, 'a'+tool)}}}
		move.Failed = random.Float64() > []float64{0.5, 0.9, 0.3, 0.1}[(tool+2*stage+kind)%4]
		if move.Failed {
			failures++
		} else {
			stage++
		}

		run.Steps = append(run.Steps, move)
		if failures == 3 {
			run.Score = new(0.0)
			break
		}
	}

	return run
}

func byHabit(*model.Run) string { return "" }

func habits(n, kinds int, random *rand.Rand) []*model.Run {
	runs := make([]*model.Run, n)
	for i := range runs {
		runs[i] = repair(random, kinds, byHabit)
		runs[i].Ordinal = int64(i + 1)
	}
	return runs
}

// successes trains on runs by habit, and returns the share of runs that succeed when led by each algorithm.
func successes(tb testing.TB, trainingRuns, kinds int, random *rand.Rand) map[string]float64 {
	tb.Helper()
	const trials = 1000
	l := learn(tb, habits(trainingRuns, kinds, random), random)

	shares := map[string]float64{}
	for _, algorithm := range append([]string{habit}, algorithms...) {
		follow := func(run *model.Run) string { return append(l.advise(algorithm, run), wire.QValue{})[0].Action }
		for range trials {
			shares[algorithm] += *repair(random, kinds, follow).Score / trials
		}
	}
	return shares
}

func TestSuggestionsBeatHabit(t *testing.T) {
	shares := successes(t, 2000, 1, rand.New(rand.NewPCG(1, 1)))
	for _, algorithm := range algorithms {
		assert.Greater(t, shares[algorithm], shares[habit]+0.2, algorithm)
	}
}

func TestNetworksSeeTheTask(t *testing.T) {
	shares := successes(t, 2000, 4, rand.New(rand.NewPCG(1, 1)))
	for algorithm := range DeepLearners {
		assert.Greater(t, shares[algorithm], shares[Base]+0.2, algorithm)
	}
}

func TestBackpropagationMatchesFiniteDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	n := newNetwork([]string{"a", "b", "c"}, []string{"x", "y"}, random)
	for i := range n.Weights {
		n.Weights[i] = random.NormFloat64()
	}
	weights := n.layers(n.Weights)
	inputs := []input{{0, 1}, {2, 0.5}}
	slopes := []slope{{3, 0.7}, {5, -2}}

	var h hidden
	loss := func() (sum float64) {
		weights.activate(inputs, &h)
		for _, s := range slopes {
			sum += s.value * weights.output(s.row, &h)
		}
		return sum
	}

	before := loss()
	gradient := make([]float64, len(n.Weights))
	weights.backpropagate(n.layers(gradient), inputs, &h, slopes)

	const nudge = 1e-7
	for i, slope := range gradient {
		n.Weights[i] += nudge
		require.InDelta(t, (loss()-before)/nudge, slope, 1e-5, "weight %d", i)
		n.Weights[i] -= nudge
	}
}

func TestTrainingRepeatsAndStopsWhenWoken(t *testing.T) {
	runs := habits(50, 2, rand.New(rand.NewPCG(1, 1)))
	first := learn(t, runs, rand.New(rand.NewPCG(2, 2)))
	second := learn(t, runs, rand.New(rand.NewPCG(2, 2)))
	assert.Equal(t, first.networks, second.networks)

	woken, wake := context.WithCancel(t.Context())
	wake()
	_, err := TrainNetworks(woken, runs, rand.New(rand.NewPCG(2, 2)))
	require.ErrorIs(t, err, context.Canceled)
}

func BenchmarkRepair(b *testing.B) {
	const worlds = 10
	for b.Loop() {
		for _, c := range []struct{ runs, kinds int }{{100, 1}, {2000, 1}, {100, 4}, {2000, 4}} {
			sums := map[string]float64{}
			for world := range worlds {
				for algorithm, share := range successes(b, c.runs, c.kinds, rand.New(rand.NewPCG(uint64(world), 2))) {
					sums[algorithm] += share
				}
			}

			means := map[string]string{}
			for algorithm, sum := range sums {
				means[algorithm] = fmt.Sprintf("%.0f%%", 100*sum/worlds)
			}
			b.Logf("%4d runs, %d kinds of task: %v", c.runs, c.kinds, means)
		}
	}
}

func BenchmarkTrainNetworks(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	runs := habits(10_000, 4, random)
	for b.Loop() {
		_, err := TrainNetworks(b.Context(), runs, random)
		require.NoError(b, err)
	}
}
