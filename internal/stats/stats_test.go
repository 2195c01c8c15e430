package stats_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/stats"
)

func flip(random *rand.Rand, chance float64) float64 {
	if random.Float64() < chance {
		return 1
	}
	return 0
}

// Each world has no effect, and a trap that a plain test falls into.
func TestComparisonsKeepTheirErrorRate(t *testing.T) {
	for name, world := range map[string]func(*rand.Rand, int) []stats.Sample{
		"strong agents have habits": func(r *rand.Rand, task int) []stats.Sample {
			skill := 0.2 + 0.6*float64(task%2)
			return []stats.Sample{{Stratum: task % 2, Task: task, Exposed: r.Float64() < skill, Outcome: flip(r, skill)}}
		},
		"agents repeat a task alike": func(r *rand.Rand, task int) (samples []stats.Sample) {
			exposed := r.Float64() < 0.5
			outcome := flip(r, 0.5)
			for agent := range 10 {
				samples = append(samples, stats.Sample{Stratum: agent, Task: task, Exposed: exposed, Outcome: outcome})
			}
			return samples
		},
		"the action and failure are rare": func(r *rand.Rand, task int) []stats.Sample {
			return []stats.Sample{{Task: task, Exposed: task < 15, Outcome: flip(r, 0.93)}}
		},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		alarms := 0
		for range 1000 {
			var samples []stats.Sample
			for task := range 200 {
				samples = append(samples, world(random, task)...)
			}
			if math.Abs(stats.Compare(samples).Z()) > 1.96 {
				alarms++
			}
		}
		assert.Less(t, alarms, 70, name)
	}
}

func TestVariantsOfOneEffectDoNotLowerTheBar(t *testing.T) {
	claims := []stats.Claim{{Cost: 0.09, Subject: "doubtful"}}
	for range 50 {
		claims = append(claims, stats.Claim{Subject: "true"})
	}

	assert.InDelta(t, 0.02, stats.Cutoff(claims, 0.02), 1e-9)
	for _, subject := range []string{"a", "b", "c"} {
		claims = append(claims, stats.Claim{Subject: subject})
	}
	assert.InDelta(t, 0.1, stats.Cutoff(claims, 0.02), 1e-9)
}

// The holdout shrinks while outcomes rise, which would fool a plain difference of means.
func TestATrialsIntervalHoldsAtEveryLook(t *testing.T) {
	for _, effect := range []float64{0, 0.15} {
		random := rand.New(rand.NewPCG(3, 4))
		missed := 0
		proven := 0
		const trials = 150
		for range trials {
			var units []stats.Unit
			var low, high float64
			wrong := false
			for look := range 30 {
				chance := 0.5 + 0.015*float64(look)
				baseline := 0.3 + 0.01*float64(look)
				for range 60 {
					served := flip(random, chance)
					units = append(units, stats.Unit{Served: served == 1, Chance: chance, Outcome: flip(random, baseline+effect*served)})
				}

				stats.Adjust(units)
				low, high = stats.Weigh(units).Interval(0.05)
				wrong = wrong || effect < low || effect > high
			}

			if wrong {
				missed++
			}
			if low > 0 {
				proven++
			}
		}
		assert.Less(t, missed, trials/10)
		assert.InDelta(t, trials*math.Ceil(effect), proven, trials/20)
	}
}
