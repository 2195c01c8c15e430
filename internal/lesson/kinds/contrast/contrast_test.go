package contrast_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
	"github.com/nightlearn/nightlearn/internal/stats"
)

var options = contrast.Options{MinSupport: 3, Level: 0.02}

// world makes n runs that do each of four actions at random. Truth sets the chance of success, and may change the run.
func world(seed uint64, n int, truth func(e *model.Record, did func(string) bool, i int) float64) []*model.Run {
	random := rand.New(rand.NewPCG(seed, 0))
	runs := make([]*model.Run, n)
	for i := range runs {
		e := &model.Record{ID: fmt.Sprint(i), AgentType: fmt.Sprint("agent", i%2), TaskType: "job", Timestamp: time.Unix(int64(i), 0)}
		e.Execution.Input = map[string]any{"os": []string{"linux", "mac", "windows"}[random.IntN(3)]}
		for _, j := range random.Perm(4) {
			if random.Float64() < 0.4 {
				e.Context.DecisionsMade = append(e.Context.DecisionsMade, "abcd"[j:j+1])
			}
		}

		chance := truth(e, func(action string) bool { return slices.Contains(e.Context.DecisionsMade, action) }, i)
		e.Execution.Success = new(random.Float64() < chance)
		runs[i] = feature.Derive(e)
	}

	return runs
}

func when(condition bool, value float64) float64 {
	if condition {
		return value
	}
	return 0
}

func advice(lessons []*model.Lesson) (all []string) {
	for _, l := range lessons {
		all = append(all, mining.Advice(l))
	}
	return all
}

func TestContrasts(t *testing.T) {
	type truth = func(e *model.Record, did func(string) bool, i int) float64
	for name, c := range map[string]struct {
		truth  truth
		wanted []string
	}{
		"plain causes": {
			func(_ *model.Record, did func(string) bool, _ int) float64 {
				return 0.5 + when(did("a"), 0.2) - when(did("b"), 0.2)
			},
			[]string{"In job, use `a`.", "In job, avoid `b`."},
		},
		"a cause that depends on an attribute": {
			func(e *model.Record, did func(string) bool, _ int) float64 {
				return 0.5 + when(did("a"), when(e.Execution.Input["os"] == "mac", 0.45)-0.15)
			},
			[]string{"In job, when os is mac, use `a`.", "In job, when os is not mac, avoid `a`."},
		},
		"an action that travels with the cause": {
			func(e *model.Record, did func(string) bool, i int) float64 {
				if did("a") && i%10 > 1 {
					e.Context.DecisionsMade = append([]string{"follower"}, e.Context.DecisionsMade...)
				}
				return 0.4 + when(did("a"), 0.3)
			},
			[]string{"In job, use `a`."},
		},
		"the last decision is a symptom": {
			func(e *model.Record, _ func(string) bool, i int) float64 {
				e.Context.DecisionsMade = []string{"start", []string{"submit", "give_up"}[i/2%2]}
				return 0.9 - when(i/2%2 == 1, 0.8)
			},
			nil,
		},
		"failing runs go on, and so do more of everything": {
			func(e *model.Record, _ func(string) bool, i int) float64 {
				e.Context.DecisionsMade = nil
				for turn := range 1 + i/2%2*5 {
					e.Context.DecisionsMade = append(e.Context.DecisionsMade, model.Hash(fmt.Sprint(i, turn))[:1])
				}
				return 1 - float64(i/2%2)
			},
			nil,
		},
		"recent runs overturn old ones": {
			func(_ *model.Record, did func(string) bool, i int) float64 {
				return 0.5 + when(did("a"), 0.25-when(i > 3000, 0.55))
			},
			[]string{"In job, avoid `a`."},
		},
		"time saved by giving up is no saving": {
			func(e *model.Record, did func(string) bool, i int) float64 {
				e.Execution.Duration = new(100 + float64(i%7) - when(did("a"), 40) - when(did("b"), 30))
				return 0.6 - when(did("b"), 0.3)
			},
			[]string{"In job, use `a`.", "In job, avoid `b`."},
		},
	} {
		t.Run(name, func(t *testing.T) {
			lessons, _, err := contrast.Find(t.Context(), mining.NewHistory(world(1, 4000, c.truth)), options)
			require.NoError(t, err)
			assert.ElementsMatch(t, c.wanted, advice(lessons))
		})
	}
}

func TestObeyingAdviceIsNoEvidence(t *testing.T) {
	runs := world(1, 2000, func(_ *model.Record, did func(string) bool, _ int) float64 { return 0.3 + when(did("a"), 0.4) })
	for _, run := range runs {
		run.Advised = []string{"a"}
	}
	lessons, _, err := contrast.Find(t.Context(), mining.NewHistory(runs), options)
	require.NoError(t, err)
	assert.Empty(t, lessons)
}

func TestLookingEveryNightRarelyFindsAnythingInNoise(t *testing.T) {
	fooled := 0
	const worlds, cycles = 40, 15
	for seed := range uint64(worlds) {
		runs := world(seed, 60*cycles, func(*model.Record, func(string) bool, int) float64 { return 0.5 })
		for cycle := 1; cycle <= cycles; cycle++ {
			lessons, _, err := contrast.Find(t.Context(), mining.NewHistory(runs[:60*cycle]), contrast.Options{MinSupport: 3, Level: stats.Level(0.02, cycle)})
			require.NoError(t, err)
			if len(lessons) > 0 {
				fooled++
				break
			}
		}
	}
	assert.LessOrEqual(t, fooled, worlds/10)
}

func TestTheMarksOfABigTaskAreNoCauses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))

	var runs []*model.Run
	for i := range 600 {
		steps := []string{"ls", "make test", "git add -A", "git status"}
		seconds := 60.0
		if isBig := random.IntN(2) == 0; isBig {
			steps[0] = "grep -r cart ."
			steps[2] = "gh pr create"
			seconds = 600
		}
		if usesCache := random.IntN(2) == 0; usesCache {
			steps[1] = "make test-cached"
			seconds /= 2
		}

		e := runtest.Experience(i, steps...)
		e.Execution.Duration = new(1000 * seconds * (1 + random.Float64()))
		runs = append(runs, feature.Derive(e))
	}

	lessons, _, err := contrast.Find(t.Context(), mining.NewHistory(runs), options)
	require.NoError(t, err)
	require.NotEmpty(t, lessons)
	assert.Subset(t, []string{"Use `make test-cached`.", "Avoid `make test`."}, advice(lessons))
}
