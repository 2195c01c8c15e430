package stats

import "math"

const (
	// trialAlpha is the chance that a trial's interval ever misses the effect, however often it is looked at. Half is on each side.
	trialAlpha = 0.1
	// tightestAt is the scale, in tasks, that the interval is tuned for. It stays valid at every size.
	tightestAt = 50
	// plausibleEffect is the size of effect, in standard deviations of the outcome, that Odds expects.
	plausibleEffect = 0.3
	// baselineMemory is how many tasks the running baseline averages over.
	baselineMemory = 200
	// MinArm is how many tasks each arm needs before a trial says anything.
	MinArm  = 5
	maxOdds = 200
)

// Unit is one task of a randomised trial.
type Unit struct {
	Stratum string
	Served  bool
	// Chance is the probability with which it was to be served. It may change between tasks.
	Chance  float64
	Outcome float64
}

// Trial is the effect of being served, as assigned.
type Trial struct {
	Comparison
	// Spread is the standard deviation of the outcome among like tasks.
	Spread float64
	radius float64
}

// Weigh compares the arms of a trial, whose units are in the order that they happened.
//
// Each outcome is taken less a baseline from earlier tasks only. The sum is then a martingale, which gives an
// interval (a normal-mixture confidence sequence) that holds under repeated looks and changing holdouts.
func Weigh(units []Unit) Trial {
	type mean struct{ value, n float64 }
	var all mean
	var score, information, observed, expected, squares float64
	strata := map[string]mean{}
	t := Trial{Comparison: Comparison{Tasks: len(units)}}
	for i, u := range units {
		if i == 0 {
			all.value = u.Outcome
		}
		// A stratum's own mean takes over from the overall one as it gathers tasks.
		const priorTasks = 10
		own := strata[u.Stratum]
		residual := u.Outcome - (own.value*own.n+all.value*priorTasks)/(own.n+priorTasks)
		for _, m := range []*mean{&own, &all} {
			m.n = min(m.n+1, baselineMemory)
			m.value += (u.Outcome - m.value) / m.n
		}
		strata[u.Stratum] = own

		assignment, weight := -u.Chance, u.Chance*(1-u.Chance)
		if u.Served {
			assignment, t.With = assignment+1, t.With+1
		} else {
			t.Baseline, t.Without = t.Baseline+u.Outcome, t.Without+1
		}
		score, information, squares = score+assignment*residual, information+weight, squares+residual*residual
		observed, expected = observed+assignment*assignment*residual*residual, expected+weight*residual*residual
	}
	if min(t.With, t.Without) < MinArm || squares == 0 {
		return t
	}
	variance := max(observed, expected)
	t.Baseline /= float64(t.Without)
	t.Spread = math.Sqrt(squares / float64(len(units)))
	t.Effect, t.SE = score/information, math.Sqrt(variance)/information
	mixture := t.Spread * t.Spread * tightestAt / 4
	t.radius = math.Sqrt((variance+mixture)*math.Log((variance+mixture)/(mixture*trialAlpha*trialAlpha))) / information
	return t
}

// Informative reports whether both arms are large enough, and outcomes varied.
func (t Trial) Informative() bool { return t.SE > 0 }

// Interval is a 90% interval that holds at all looks together.
func (t Trial) Interval() (low, high float64) { return t.Effect - t.radius, t.Effect + t.radius }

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
