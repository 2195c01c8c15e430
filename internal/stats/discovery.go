package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Tail is the chance that a standard normal variable exceeds z.
func Tail(z float64) float64 { return math.Erfc(z/math.Sqrt2) / 2 }

// BinomialTail is the chance of k or more successes in n tries.
func BinomialTail(k, n int, p float64) float64 {
	return distuv.Beta{Alpha: float64(k), Beta: float64(n - k + 1)}.CDF(p)
}

// Level is the error rate that a look may spend. Later looks get less, since each is another chance to be fooled;
// not much less, since they mostly see the same runs, and retest what earlier ones found.
func Level(rate float64, look int) float64 { return rate / (1 + math.Log(float64(max(1, look)))) }

// Claim is a tested hypothesis.
type Claim struct {
	// Cost is its p-value divided by its share of the error budget. All shares add up to 1.
	Cost float64
	// Subject is the same for claims that would end as one lesson.
	Subject string
}

// Cutoff returns the greatest cost at which a claim is a discovery, by weighted Benjamini-Hochberg.
// It counts distinct subjects, so that the many variants of one true effect do not lower the bar for all.
func Cutoff(claims []Claim, level float64) float64 {
	sorted := slices.SortedFunc(slices.Values(claims), func(a, b Claim) int { return cmp.Compare(a.Cost, b.Cost) })
	subjects := map[string]bool{}
	cutoff := level
	for _, claim := range sorted {
		subjects[claim.Subject] = true
		if bar := level * float64(len(subjects)); claim.Cost <= bar {
			cutoff = bar
		}
	}

	return cutoff
}

// HistoryCeiling is the most confidence that history alone can give: agents chose their actions, and easy tasks flatter them.
const HistoryCeiling = 0.85

// HistoryConfidence turns a historical z-score into a probability that the advice helps.
func HistoryConfidence(z float64) float64 {
	return 0.5 + (HistoryCeiling-0.5)*(1-2*Tail(max(0, z)/2))
}

// SightingConfidence is the probability that advice helps, given how many tasks were seen to follow it and get on.
func SightingConfidence(sightings int) float64 {
	const unseen = 0.7
	return unseen + (HistoryCeiling-unseen)*float64(sightings)/float64(sightings+3)
}

// Update multiplies a probability's odds.
func Update(probability, odds float64) float64 {
	return probability * odds / (probability*odds + 1 - probability)
}
