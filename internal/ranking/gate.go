package ranking

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// MinExamples is how many new examples a challenge needs.
	MinExamples = 100
	// MaxExamples bounds a cycle's training. Task types share it evenly, so that an old one is replayed however busy a new one is.
	MaxExamples = 2000
	// The latest heldOut of the new examples are the test, which a challenger passes at one-sided p < 0.005.
	heldOut, passZ = 0.3, 2.58
)

// Version is a ranker, and the test that it passed.
type Version struct {
	Ranker Ranker
	Report wire.Ranking
}

// Improve challenges the present ranker with a trained adapter, and then with trained paths. It returns those that won.
// The present one has seen the examples up to an ordinal. There is one example for each task.
func Improve(ctx context.Context, present Ranker, seen int64, examples []Example, graph *Graph, random *rand.Rand) (won []Version, err error) {
	examples = slices.SortedFunc(slices.Values(examples), func(a, b Example) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	fresh := len(model.Filter(examples, func(e Example) bool { return e.Ordinal > seen }))
	if fresh < MinExamples {
		return nil, nil
	}

	split := len(examples) - int(heldOut*float64(fresh))
	train := examples[:split]
	test := examples[split:]
	challenge := func(name string, challenger Ranker) {
		if report, passed := compare(present, challenger, test, graph); passed {
			present = challenger
			report.Reason = name + " ranked later tasks better"
			won = append(won, Version{present, report})
		}
	}

	adapter, err := present.Adapter.Train(ctx, train, random)
	if err != nil {
		return nil, err
	}

	challenge("a trained adapter", Ranker{adapter, present.Paths})
	withPaths, err := present.TrainPaths(ctx, train, graph)
	if err != nil {
		return nil, err
	}
	challenge("trained graph weights", withPaths)
	return won, nil
}

// compare is a paired test. The gain must also be greater than it is with the tasks' texts swapped among like tasks:
// a ranker that has only learned which lessons are popular would starve the others' trials.
func compare(present, challenger Ranker, test []Example, graph *Graph) (report wire.Ranking, passed bool) {
	var before, after, gains, ownGains []float64
	byType := model.GroupBy(test, func(e Example) string { return e.TaskType })
	for _, taskType := range model.SortedKeys(byType) {
		alike := byType[taskType]
		for i, e := range alike {
			swapped := e.Shortlist
			swapped.Meaning = alike[(i+len(alike)/2)%len(alike)].Meaning
			old := e.NDCG(present.Scores(e.Shortlist, graph))
			now := e.NDCG(challenger.Scores(e.Shortlist, graph))
			anyGain := e.NDCG(challenger.Scores(swapped, graph)) - e.NDCG(present.Scores(swapped, graph))
			before = append(before, old)
			after = append(after, now)
			gains = append(gains, now-old)
			ownGains = append(ownGains, now-old-anyGain)
		}
	}
	report = wire.Ranking{Tasks: len(test), Before: new(stat.Mean(before, nil)), After: new(stat.Mean(after, nil)), Z: zScore(gains)}
	return report, report.Z > passZ && zScore(ownGains) > passZ
}

func zScore(differences []float64) float64 {
	mean, deviation := stat.MeanStdDev(differences, nil)
	return mean / max(1e-3, stat.StdErr(deviation, float64(len(differences))))
}
