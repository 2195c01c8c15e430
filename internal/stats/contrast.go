// Package stats is the statistics: comparisons in history, control of false discoveries, and randomised trials.
package stats

import "math"

// z95 bounds a two-sided 95% interval.
const z95 = 1.96

// Sample is one run in a comparison. Samples of one task must be adjacent.
type Sample struct {
	// Stratum groups like runs; only runs of one stratum are compared. Strata are small numbers from 0.
	Stratum, Task int
	Exposed       bool
	Outcome       float64
}

// Comparison is the difference in outcome between exposed runs and like runs that were not.
type Comparison struct {
	Effect, SE float64
	// Tasks counts those in strata that have both kinds of run; With and Without count them by exposure.
	Tasks, With, Without int
	// Baseline is the mean outcome without exposure, among like runs.
	Baseline float64
}

// Z is the effect in standard errors, and 0 where nothing could be compared.
func (c Comparison) Z() float64 {
	if c.SE == 0 {
		return 0
	}
	return c.Effect / c.SE
}

// Interval is the effect's 95% interval.
func (c Comparison) Interval() (low, high float64) { return c.Effect - z95*c.SE, c.Effect + z95*c.SE }

// Reversed is the same comparison, with the arms swapped.
func (c Comparison) Reversed() Comparison {
	c.Baseline += c.Effect
	c.Effect, c.With, c.Without = -c.Effect, c.Without, c.With
	return c
}

// Exceeds is the z-score of the difference between this effect and another, from separate runs.
func (c Comparison) Exceeds(other Comparison) float64 {
	if c.SE == 0 || other.SE == 0 {
		return 0
	}
	return (c.Effect - other.Effect) / math.Hypot(c.SE, other.SE)
}

type stratum struct{ n, exposed, sum, sumExposed, squares float64 }

func (s *stratum) mixed() bool { return s.exposed > 0 && s.exposed < s.n }

// Compare estimates the effect of exposure within strata.
//
// The variance is taken under the hypothesis of no effect, and is the larger of two. One is clustered by task,
// because repeats of a task are not new evidence. The other is the permutation variance, which holds for rare
// actions, where the clustered one is too small.
func Compare(samples []Sample) Comparison {
	var strata []stratum
	for _, s := range samples {
		if s.Stratum >= len(strata) {
			strata = append(strata, make([]stratum, s.Stratum+1-len(strata))...)
		}
		st := &strata[s.Stratum]
		st.n++
		st.sum += s.Outcome
		st.squares += s.Outcome * s.Outcome
		if s.Exposed {
			st.exposed++
			st.sumExposed += s.Outcome
		}
	}

	var score, information, permuted, baseline float64
	for _, st := range strata {
		if st.mixed() {
			weight := st.exposed * (st.n - st.exposed) / st.n
			score += st.sumExposed - st.exposed*st.sum/st.n
			information += weight
			permuted += weight * (st.squares - st.sum*st.sum/st.n) / (st.n - 1)
			baseline += weight * (st.sum - st.sumExposed) / (st.n - st.exposed)
		}
	}

	// The floor keeps rounding errors in constant outcomes from looking like an effect.
	if permuted < 1e-9*information || information == 0 {
		return Comparison{}
	}
	c := Comparison{Effect: score / information, Baseline: baseline / information}
	c.SE = math.Sqrt(max(permuted, c.countTasks(samples, strata))) / information
	return c
}

// countTasks fills in the counts, and returns the variance clustered by task.
func (c *Comparison) countTasks(samples []Sample, strata []stratum) (variance float64) {
	for i := 0; i < len(samples); {
		var sum float64
		var with, without int
		for task := samples[i].Task; i < len(samples) && samples[i].Task == task; i++ {
			s := samples[i]
			st := &strata[samples[i].Stratum]
			if !st.mixed() {
				continue
			}

			exposure := -st.exposed / st.n
			if s.Exposed {
				exposure, with = exposure+1, 1
			} else {
				without = 1
			}
			sum += exposure * (s.Outcome - st.sum/st.n)
		}

		variance += sum * sum
		c.Tasks += max(with, without)
		c.With += with
		c.Without += without
	}
	return variance
}
