// Package replay picks the runs that deserve a second look: surprising, failed and novel ones.
//
// The replay feeds topics and dreams. Statistical tests use all runs, since a sample chosen by outcome would bias them.
package replay

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// One replayed run in oldOneIn is an old one, so that a cycle's novelties do not crowd out what came before.
const oldOneIn = 4

// Priorities scores each run. All scores are above 0.
func Priorities(runs []*model.Run) map[*model.Run]float64 {
	type tally struct{ runs, scored, sum float64 }
	like := map[[2]string]tally{}
	texts := map[string]float64{}
	for _, run := range runs {
		t := like[[2]string{run.Agent, run.TaskType}]
		if t.runs++; run.Score != nil {
			t.scored++
			t.sum += *run.Score
		}
		like[[2]string{run.Agent, run.TaskType}] = t
		texts[run.Text]++
	}

	priorities := make(map[*model.Run]float64, len(runs))
	for _, run := range runs {
		t := like[[2]string{run.Agent, run.TaskType}]
		novelty := (1/math.Sqrt(t.runs) + 1/math.Sqrt(texts[run.Text])) / 2
		negativeErrorRate, _ := run.Measure(wire.ErrorRate)
		surprise := 0.0
		failure := -negativeErrorRate
		if run.Score != nil {
			surprise = math.Abs(*run.Score - t.sum/t.scored)
			failure = max(failure, 1-*run.Score)
		}
		priorities[run] = surprise + min(1, run.TDError)/2 + failure/4 + novelty/2
	}

	return priorities
}

// Select draws up to size runs without replacement, each in proportion to its priority.
// Runs with an ordinal above since are the new ones.
func Select(runs []*model.Run, since int64, size int, random *rand.Rand) []*model.Run {
	runs = slices.SortedFunc(slices.Values(runs), func(a, b *model.Run) int { return cmp.Compare(a.ID, b.ID) })
	keys := Priorities(runs)
	for _, run := range runs {
		keys[run] = random.ExpFloat64() / keys[run]
	}

	slices.SortStableFunc(runs, func(a, b *model.Run) int { return cmp.Compare(keys[a], keys[b]) })
	isNew := model.GroupBy(runs, func(run *model.Run) bool { return run.Ordinal > since })
	fresh := isNew[true]
	old := isNew[false]
	fresh = fresh[:min(len(fresh), size-min(len(old), size/oldOneIn))]
	return slices.Concat(fresh, old[:min(len(old), size-len(fresh))])
}
