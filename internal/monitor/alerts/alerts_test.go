package alerts_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/alerts"
)

var now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func chance(random *rand.Rand, p float64) float64 {
	return map[bool]float64{true: 1}[random.Float64() < p]
}

// night simulates 19 agents that each do 100 runs, in a mix of easy and hard tasks that changes from night to night.
func night(random *rand.Rand, n int, fall float64) (tallies []model.Tally) {
	for agent := range 19 {
		easy := 10 + random.IntN(80)
		for kind, runs := range []int{easy, 100 - easy} {
			tally := model.Tally{Night: n, Agent: fmt.Sprint("agent", agent), TaskType: fmt.Sprint(kind)}
			p := 0.85 - 0.35*float64(kind)
			if agent == 0 {
				p -= fall
			}

			for range runs {
				tally.Sums = tally.Sums.Plus(model.SumsOf(&model.Run{Score: new(chance(random, p))}), 1)
			}
			tallies = append(tallies, tally)
		}
	}
	return tallies
}

// alarms returns the share of nights on which a steady fleet has an alert, and on which a fall would have been noticed at once.
func alarms(nights int, fall float64) (falseAlarms, detected float64) {
	random := rand.New(rand.NewPCG(1, 1))
	var tallies []model.Tally
	for n := range nights + 1 {
		tallies = model.Filter(tallies, func(t model.Tally) bool { return t.Night > n-alerts.WatchedNights })
		if slices.ContainsFunc(alerts.Check(now, model.Vitals{}, slices.Concat(tallies, night(random, n, fall)), nil), func(a wire.Alert) bool { return a.Subject == "agent0" }) {
			detected += 1 / float64(nights)
		}
		tallies = append(tallies, night(random, n, 0)...)
		if len(alerts.Check(now, model.Vitals{}, tallies, nil)) > 0 {
			falseAlarms += 1 / float64(nights)
		}
	}

	return falseAlarms, detected
}

func TestAlarmsAreRareAndQuick(t *testing.T) {
	falseAlarms, detected := alarms(200, 0.25)
	assert.Less(t, falseAlarms, 0.05)
	assert.Greater(t, detected, 0.9)
}

func BenchmarkAlarms(b *testing.B) {
	for b.Loop() {
		for _, fall := range []float64{0.1, 0.2, 0.3} {
			falseAlarms, detected := alarms(2000, fall)
			b.Logf("false alarms on %.1f%% of nights; a fall of %.0f points is noticed on its first night in %.0f%%", 100*falseAlarms, 100*fall, 100*detected)
		}
	}
}
