package trial

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/client"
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
	nights []int
}

// Read picks the best metric that most of the observations have, and gathers them into tasks.
func Read(l *model.Lesson, observations []model.Observation) Reading {
	for _, metric := range metricsOf(l) {
		measured := model.Filter(observations, func(o model.Observation) bool { _, known := o.Measures[metric]; return known })
		if 2*len(measured) > len(observations) {
			return ReadAs(metric, measured)
		}
	}
	return ReadAs(l.Evidence.Metric, observations)
}

// ReadAs gathers observations into tasks. A task keeps its first draw, and has the mean outcome of its runs.
func ReadAs(metric model.Metric, observations []model.Observation) Reading {
	r := Reading{Metric: metric}
	position, runs := map[string]int{}, []float64{}
	for _, o := range observations {
		value, known := o.Measures[metric]
		if !known {
			continue
		}
		i, seen := position[o.Task]
		if !seen {
			i, position[o.Task], runs = len(r.units), len(r.units), append(runs, 0)
			r.units = append(r.units, stats.Unit{Stratum: o.Agent + "\x00" + o.TaskType, Served: o.Served, Chance: o.Chance})
			r.nights = append(r.nights, o.Night)
		}
		runs[i]++
		r.units[i].Outcome += (value - r.units[i].Outcome) / runs[i]
	}
	return r
}

// Since returns the tasks from a night on.
func (r Reading) Since(night int) Reading {
	i, _ := slices.BinarySearch(r.nights, night)
	return Reading{r.Metric, r.units[i:], r.nights[i:]}
}

// Weigh compares the arms.
func (r Reading) Weigh() stats.Trial { return stats.Weigh(r.units) }

// Change returns the night from which to compare again, if outcomes are plainly worse than they were.
//
// A proven pattern's holdout is too small to show harm quickly, but harm shows at once in the many served tasks.
// Other causes show there too, so a change only calls for a closer look.
func (r Reading) Change() (night int, found bool) {
	nights := slices.Compact(slices.Clone(r.nights))
	worst, effectFell := float64(fallZ), false
	for back := 1; back < len(nights); back += (back + 3) / 4 {
		split, _ := slices.BinarySearch(r.nights, nights[len(nights)-back])
		before, after := r.units[:split], r.units[split:]
		if fall := servedFall(before, after); fall > worst {
			night, worst, found = nights[len(nights)-back], fall, true
		}
		effectFell = effectFell || stats.Weigh(before).Exceeds(stats.Weigh(after).Comparison) > effectFallZ
	}
	// Tasks that were picked for showing a low effect cannot also be the test of it.
	if effectFell && !found {
		return nights[len(nights)-1] + 1, true
	}
	return night, found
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
	a, b := outcomes(before), outcomes(after)
	if min(len(a), len(b)) < minChangeTasks {
		return 0
	}
	variance := max(1e-12, stat.Variance(slices.Concat(a, b), nil))
	return (stat.Mean(a, nil) - stat.Mean(b, nil)) / math.Sqrt(variance/float64(len(a))+variance/float64(len(b)))
}

// HarmsSuccess reports whether a trial that is judged on another metric shows that fewer tasks succeed.
func HarmsSuccess(observations []model.Observation) bool {
	t := ReadAs(client.Success, observations).Weigh()
	_, high := t.Interval()
	return t.Informative() && high < 0
}
