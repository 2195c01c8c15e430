package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// MinArm is how many tasks each arm needs before a trial says anything.
	MinArm = 5
	// plausibleEffect is the size of effect, in standard deviations of the outcome, that Odds expects.
	plausibleEffect = 0.3
	maxOdds         = 200
)

// These are the sizes of effect, in standard deviations, that a trial is made to find. Any other size is found too, a little later.
var (
	// An amount, such as tokens, may change a little in a large fleet, or by so much that a few tasks show it.
	amountScales = []float64{0.2, 0.7, 1}
	// A rate, such as success, seldom moves by more than 20 points, which is 0.4 standard deviations.
	rateScales = []float64{0.15, 0.35}
)

// Unit is one task of a randomised trial.
type Unit struct {
	Served bool
	// Chance is the probability with which it was to be served. It may change between tasks.
	Chance  float64
	Outcome float64
	// Known lists facts about the task that were settled before its draw.
	Known []string

	// Expected is the outcome that other tasks predict, and Weight how far that prediction is trusted. Adjust sets both.
	Expected, Weight float64
}

// Trial is the effect of being served, as assigned.
type Trial struct {
	Comparison
	// Spread is the standard deviation of the outcome among like tasks.
	Spread float64
	// IsRate says that the outcome is a rate and not an amount. The caller sets it.
	IsRate bool
}

// Weigh compares the arms of a trial whose units have been adjusted.
//
// Each outcome, less its prediction, is multiplied by how its draw departed from its chance. The sum of these behaves as a
// random walk, which gives evidence and intervals that hold under repeated looks and changing holdouts.
func Weigh(units []Unit) Trial {
	t := Trial{Comparison: Comparison{Tasks: len(units)}}

	var score, information, weights float64
	varies := false
	for _, u := range units {
		score += u.Weight * u.assignment() * (u.Outcome - u.Expected)
		information += u.Weight * u.Chance * (1 - u.Chance)
		weights += u.Weight
		varies = varies || u.Outcome != units[0].Outcome

		if u.Served {
			t.With++
		} else {
			t.Without++
			t.Baseline += u.Outcome
		}
	}

	if min(t.With, t.Without) < MinArm || !varies {
		return t
	}

	t.Baseline /= float64(t.Without)
	t.Effect = score / information

	// The variance is the larger of two. The one that the draws really gave is too small when a small arm saw no rare outcome.
	var observed, expected, squares float64
	for _, u := range units {
		noise := u.Outcome - u.Expected - t.Effect*u.assignment()
		observed += math.Pow(u.Weight*u.assignment()*noise, 2)
		expected += math.Pow(u.Weight*noise, 2) * u.Chance * (1 - u.Chance)
		squares += u.Weight * noise * noise
	}

	t.Spread = math.Sqrt(squares / weights)
	t.SE = math.Sqrt(max(observed, expected)) / information
	t.SE *= smallSampleFactor(t.Z(), len(units))
	return t
}

func (u Unit) assignment() float64 {
	if u.Served {
		return 1 - u.Chance
	}
	return -u.Chance
}

// smallSampleFactor widens a standard error so that Student's t, with few tasks behind its variance, can be read as a normal score.
func smallSampleFactor(score float64, tasks int) float64 {
	const fitted, enough = 2, 1000

	score = min(30, max(1, math.Abs(score)))
	if tasks > enough {
		return 1
	}

	tail := distuv.StudentsT{Sigma: 1, Nu: float64(tasks - fitted)}.Survival(score)
	return score / -distuv.UnitNormal.Quantile(max(1e-300, tail))
}

// Informative reports whether both arms are large enough, and outcomes varied.
func (t Trial) Informative() bool { return t.SE > 0 }

// likelihoodRatio is how many times likelier a score is if the advice helps than if it does nothing.
// If it does nothing, the chance that this ever reaches 1/level is at most level.
func (t Trial) likelihoodRatio(z, precision float64) float64 {
	scales := amountScales
	if t.IsRate {
		scales = rateScales
	}

	var ratio float64
	for _, scale := range scales {
		signal := scale * scale * precision
		shrunk := z * math.Sqrt(signal/(1+signal))
		ratio += 2 * Tail(-shrunk) * math.Exp(min(600, shrunk*shrunk/2)) / math.Sqrt(1+signal)
	}
	return ratio / float64(len(scales))
}

// precision is about a quarter of the tasks, when half of them are withheld.
func (t Trial) precision() float64 { return math.Pow(t.Spread/t.SE, 2) }

// boundary is the score from which a trial of some precision is evidence at a level.
func (t Trial) boundary(precision, level float64) float64 {
	low, high := 0.0, 1000.0
	for range 40 {
		middle := (low + high) / 2
		if t.likelihoodRatio(middle, precision)*level < 1 {
			low = middle
		} else {
			high = middle
		}
	}

	return high
}

// Interval bounds the effect. The chance that the true effect ever lies below it, at any look, is level; and likewise above it.
func (t Trial) Interval(level float64) (low, high float64) {
	if !t.Informative() {
		return 0, 0
	}

	radius := t.SE * t.boundary(t.precision(), level)
	return t.Effect - radius, t.Effect + radius
}

// TasksToShow estimates how many tasks in all would show an effect at a level, if the noise stays as it is.
func (t Trial) TasksToShow(effect, level float64) int {
	const most = 1e7

	tasks := float64(t.Tasks)
	for ; tasks < most; tasks *= 1.05 {
		growth := tasks / float64(t.Tasks)
		if math.Abs(effect)/t.SE*math.Sqrt(growth) >= t.boundary(t.precision()*growth, level) {
			break
		}
	}
	return int(tasks)
}

// Ratios say how many times likelier the trial is if the advice helps, and if it harms, than if it does nothing.
func (t Trial) Ratios() (helps, harms float64) {
	const most = 1e9
	if !t.Informative() {
		return 1, 1
	}
	return min(most, t.likelihoodRatio(t.Z(), t.precision())), min(most, t.likelihoodRatio(-t.Z(), t.precision()))
}

// Odds is how many times likelier the trial is if the advice helps than if it harms.
func (t Trial) Odds() float64 {
	if !t.Informative() {
		return 1
	}
	return Odds(t.Comparison, t.Spread)
}

// Odds weighs a randomised or paired comparison, given the outcome's standard deviation.
func Odds(c Comparison, spread float64) float64 {
	scale := plausibleEffect * spread
	z := c.Z() * scale / math.Hypot(scale, c.SE)
	return min(maxOdds, max(1.0/maxOdds, Tail(-z)/Tail(z)))
}
