package trial

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// A change is a fall this clear in the served tasks' outcomes, or in the effect itself.
	fallZ, effectFallZ = 4, 3
	minChangeTasks     = 15
)

// Reading is a trial's tasks on one metric, oldest first.
type Reading struct {
	Metric model.Metric
	units  []stats.Unit
	cycles []int
}

// Read gathers observations into tasks. A task keeps its first draw. It has the mean success of its runs, and the sum of all else.
func Read(metric model.Metric, observations []model.Observation) Reading {
	r := Reading{Metric: metric}

	var values [][]float64
	position := map[string]int{}
	for _, o := range observations {
		value, isKnown := o.Measures[metric]
		if !isKnown {
			continue
		}

		if _, seen := position[o.Task]; !seen {
			position[o.Task] = len(r.units)
			facts := append([]string{"agent " + o.Agent, "type " + o.TaskType}, o.Known...)
			r.units = append(r.units, stats.Unit{Served: o.Served, Chance: o.Chance, Known: facts})
			r.cycles = append(r.cycles, o.Night)
			values = append(values, nil)
		}
		values[position[o.Task]] = append(values[position[o.Task]], value)
	}

	for i := range r.units {
		r.units[i].Outcome = total(metric, values[i])
	}
	stats.Adjust(r.units)
	return r
}

// total joins the scores of one task's runs, so that advice which leads to retries pays for them.
func total(metric model.Metric, scores []float64) float64 {
	if metric == client.Success || len(scores) == 1 {
		return stat.Mean(scores, nil)
	}

	sum := mining.ScaleOffset(metric)
	for _, score := range scores {
		sum += math.Exp(-score) - mining.ScaleOffset(metric)
	}
	return -math.Log(sum)
}

// Since returns the tasks from a cycle on.
func (r Reading) Since(cycle int) Reading {
	i, _ := slices.BinarySearch(r.cycles, cycle)
	return Reading{r.Metric, r.units[i:], r.cycles[i:]}
}

// Weigh compares the arms.
func (r Reading) Weigh() stats.Trial { return stats.Weigh(r.units) }

// Change returns the cycle from which to compare again, if outcomes are plainly worse than they were.
//
// A proven pattern's holdout is too small to show harm quickly, but harm shows at once in the many served tasks.
// Other causes show there too, so a change only calls for a closer look.
func (r Reading) Change() (cycle int, found bool) {
	cycles := slices.Compact(slices.Clone(r.cycles))
	worst := float64(fallZ)
	effectFell := false
	for back := 1; back < len(cycles); back += (back + 3) / 4 {
		split, _ := slices.BinarySearch(r.cycles, cycles[len(cycles)-back])
		before := r.units[:split]
		after := r.units[split:]
		if fall := servedFall(before, after); fall > worst {
			cycle = cycles[len(cycles)-back]
			worst = fall
			found = true
		}
		effectFell = effectFell || stats.Weigh(before).Exceeds(stats.Weigh(after).Comparison) > effectFallZ
	}

	// Tasks that were picked for showing a low effect cannot also be the test of it.
	if effectFell && !found {
		return cycles[len(cycles)-1] + 1, true
	}
	return cycle, found
}

// servedFall is the z-score by which served tasks did better before than after.
func servedFall(before, after []stats.Unit) float64 {
	outcomes := func(units []stats.Unit) (values []float64) {
		for _, u := range units {
			if u.Served {
				values = append(values, u.Outcome)
			}
		}
		return values
	}

	a := outcomes(before)
	b := outcomes(after)
	if min(len(a), len(b)) < minChangeTasks {
		return 0
	}
	variance := max(1e-12, stat.Variance(slices.Concat(a, b), nil))
	return (stat.Mean(a, nil) - stat.Mean(b, nil)) / math.Sqrt(variance/float64(len(a))+variance/float64(len(b)))
}
