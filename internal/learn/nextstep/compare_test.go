package nextstep

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

var corpora = flag.String("corpora", "", "files of gzipped JSON Lines with runs, between commas, for BenchmarkHeldOutRuns")

var algorithms = slices.Concat(model.SortedKeys(Learners), model.SortedKeys(DeepLearners))

// learned is what a cycle would store.
type learned struct {
	values   map[[2]string][]client.QValue
	networks map[string]*Network
}

func learn(tb testing.TB, runs []*model.Run, random *rand.Rand) learned {
	tb.Helper()
	networks, err := TrainNetworks(tb.Context(), runs, random)
	require.NoError(tb, err)
	return learned{model.GroupBy(Train(runs, 0, nil), func(v client.QValue) [2]string { return [2]string{v.Algorithm, v.State} }), networks}
}

func (l learned) advise(algorithm string, run *model.Run) []client.QValue {
	_, state := Walk(run)
	return Advise(algorithm, run, l.values[[2]string{TableOf(algorithm), state}], l.networks[algorithm])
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

		move := model.Move{Calls: []model.Call{{Head: fmt.Sprintf("tool%c%c", 'a'+stage, 'a'+tool)}}}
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
	for _, algorithm := range append([]string{"habit"}, algorithms...) {
		follow := func(run *model.Run) string { return append(l.advise(algorithm, run), client.QValue{})[0].Action }
		for range trials {
			shares[algorithm] += *repair(random, kinds, follow).Score / trials
		}
	}
	return shares
}

func TestSuggestionsBeatHabit(t *testing.T) {
	shares := successes(t, 2000, 1, rand.New(rand.NewPCG(1, 1)))
	for _, algorithm := range algorithms {
		assert.Greater(t, shares[algorithm], shares["habit"]+0.2, algorithm)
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

func readRuns(b *testing.B, name string) (runs []*model.Run) {
	b.Helper()
	file, err := os.Open(name)
	require.NoError(b, err)
	defer file.Close()
	in, err := gzip.NewReader(file)
	require.NoError(b, err)

	for decoder := json.NewDecoder(in); decoder.More(); {
		var e model.Experience
		require.NoError(b, decoder.Decode(&e))

		run := feature.Derive(&e)
		run.Ordinal = int64(1 + 1e9*model.Chance(run.ID))
		runs = append(runs, run)
	}
	return runs
}

// decision is a step of a held-out run at which the learners had a choice.
type decision struct {
	task, place string
	// followed says, by algorithm, whether the agent took its first suggestion.
	followed map[string]bool
	results  map[string]float64
}

func decisionsOf(run *model.Run, l learned) (decisions []decision) {
	for i := range run.Steps {
		before, after := *run, *run
		before.Steps = run.Steps[:i]
		after.Steps = run.Steps[i : i+1]
		_, state := Walk(&before)
		steps, _ := Walk(&after)
		if len(steps) == 0 || len(l.advise(Base, &before)) < 2 {
			continue
		}

		d := decision{task: run.Task, place: run.Agent + state, followed: map[string]bool{}, results: map[string]float64{"step worked": 1}}
		for _, algorithm := range algorithms {
			d.followed[algorithm] = l.advise(algorithm, &before)[0].Action == steps[0].Action
		}

		if steps[0].Failed {
			d.results["step worked"] = 0
		}
		if run.Score != nil {
			d.results["run succeeded"] = *run.Score
		}
		decisions = append(decisions, d)
	}
	return decisions
}

// gain says how much better a result was where the agent took an algorithm's suggestion than on average for that agent in that state.
// Its margin is for 95%, with the steps of one task as one piece of evidence.
func gain(decisions []decision, algorithm, result string) (mean, margin float64) {
	surplus := map[string]float64{}
	counts := map[string]float64{}
	total := 0.0
	for _, alike := range model.GroupBy(decisions, func(d decision) string { return d.place }) {
		usual := 0.0
		for _, d := range alike {
			usual += d.results[result] / float64(len(alike))
		}

		for _, d := range model.Filter(alike, func(d decision) bool { return d.followed[algorithm] }) {
			surplus[d.task] += d.results[result] - usual
			counts[d.task]++
			mean += d.results[result] - usual
			total++
		}
	}

	mean /= total
	for task, sum := range surplus {
		margin += math.Pow(sum-mean*counts[task], 2)
	}
	return mean, 1.96 * math.Sqrt(margin) / total
}

// BenchmarkHeldOutRuns splits real runs five ways by task, and tests each fifth on what the others taught.
func BenchmarkHeldOutRuns(b *testing.B) {
	const folds = 5
	if *corpora == "" {
		b.Skip("name the runs with -corpora")
	}

	for name := range strings.SplitSeq(*corpora, ",") {
		b.Run(filepath.Base(name), func(b *testing.B) {
			runs := readRuns(b, name)

			var decisions []decision
			for fold := range folds {
				isHeldOut := model.GroupBy(runs, func(r *model.Run) bool { return int(folds*model.Chance(r.Task)) == fold })
				l := learn(b, isHeldOut[false], rand.New(rand.NewPCG(uint64(fold), 3)))
				for _, run := range isHeldOut[true] {
					decisions = append(decisions, decisionsOf(run, l)...)
				}
			}

			require.NotEmpty(b, decisions, "the runs have no steps to choose between")
			for _, algorithm := range algorithms {
				followed := model.Filter(decisions, func(d decision) bool { return d.followed[algorithm] })
				line := fmt.Sprintf("%-15s taken at %4d of %d steps", algorithm, len(followed), len(decisions))
				for _, result := range model.SortedKeys(decisions[0].results) {
					mean, margin := gain(decisions, algorithm, result)
					line += fmt.Sprintf("; %s %+.1f ± %.1f", result, 100*mean, 100*margin)
				}
				b.Log(line)
			}
		})
	}
}
