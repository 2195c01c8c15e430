package trial

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// Reading is a trial's tasks on one metric, oldest first.
type Reading struct {
	Metric model.Metric
	units  []stats.Unit
	cycles []int
	// followed says of each task whether it did as the lesson says, whatever its arm.
	followed []bool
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
			r.followed = append(r.followed, didFollow(o))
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
	if metric == wire.Success || len(scores) == 1 {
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
	return Reading{r.Metric, r.units[i:], r.cycles[i:], r.followed[i:]}
}

// Weigh compares the arms.
func (r Reading) Weigh() stats.Trial {
	t := stats.Weigh(r.units)
	t.IsRate = r.Metric == wire.Success
	return t
}
