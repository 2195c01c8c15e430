package analysis_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/analysis"
	"github.com/nightlearn/nightlearn/internal/model"
)

var now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func chance(random *rand.Rand, p float64) float64 {
	return map[bool]float64{true: 1}[random.Float64() < p]
}

func TestNoDataGivesNoNumber(t *testing.T) {
	for _, group := range (analysis.Period{}).Metrics().Groups() {
		for _, f := range group.Figures {
			assert.Nil(t, f.Value, f.Name)
			assert.NotEmpty(t, f.Note, f.Name)
		}
	}
}

func TestTheLiftsIntervalCoversTheTruth(t *testing.T) {
	const worlds, truth = 200, 0.9*0.15 - 0.5*0.05
	random, covered := rand.New(rand.NewPCG(1, 1)), 0
	for range worlds {
		var observations []model.Observation
		for task := range 1000 {
			draws := []model.Draw{{PatternID: "helps", Chance: 0.9}, {PatternID: "harms", Chance: 0.5}}
			p := 0.5
			for i, effect := range []float64{0.15, -0.05} {
				if draws[i].Served = random.Float64() < draws[i].Chance; draws[i].Served {
					p += effect
				}
			}
			measures := map[model.Metric]float64{client.Success: chance(random, p)}
			for _, draw := range draws {
				observations = append(observations, model.Observation{Draw: draw, Task: fmt.Sprint(task), Measures: measures})
			}
		}
		if lift := (analysis.Period{Impact: analysis.Measure(observations)}).Metrics().Impact[0]; *lift.Low < truth && truth < *lift.High {
			covered++
		}
	}
	assert.InDelta(t, 0.95, float64(covered)/worlds, 0.04)
}

func TestTrends(t *testing.T) {
	fit := func(values ...float64) client.Trend {
		var points []client.Point
		for i, value := range values {
			points = append(points, client.Point{Day: now.AddDate(0, 0, i), Value: value / 100})
		}
		return analysis.Fit("success", client.Share, points)
	}
	assert.Equal(t, "unknown", fit(10, 90).Direction)
	assert.Equal(t, "steady", fit(50, 53, 48, 52, 49).Direction)
	assert.Equal(t, "falling", fit(60, 58, 57, 54, 53).Direction)
	assert.Nil(t, fit(50, 60, 71, 80).Projection.Value, "no promise of 100%")
	assert.InDelta(t, 0.43, *fit(10, 11, 12, 13).Projection.Value, 1e-6)
	level := fit(40, 48, 55, 63, 70, 71, 70, 70, 71, 70)
	assert.Equal(t, "plateau", level.Direction)
	assert.InDelta(t, 0.70, *level.Projection.Value, 0.05)
	assert.Less(t, *level.Projection.Low, *level.Projection.Value)
}

// night simulates 19 agents that each do 100 runs, in a mix of easy and hard tasks that changes from night to night.
func night(random *rand.Rand, n int, fall float64) (tallies []model.Tally) {
	for agent := range 19 {
		easy := 10 + random.IntN(80)
		for kind, runs := range []int{easy, 100 - easy} {
			tally, p := model.Tally{Night: n, Agent: fmt.Sprint("agent", agent), TaskType: fmt.Sprint(kind)}, 0.85-0.35*float64(kind)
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
		tallies = model.Filter(tallies, func(t model.Tally) bool { return t.Night > n-analysis.WatchedNights })
		if slices.ContainsFunc(analysis.Alerts(now, model.Vitals{}, slices.Concat(tallies, night(random, n, fall)), nil), func(a client.Alert) bool { return a.Subject == "agent0" }) {
			detected += 1 / float64(nights)
		}
		if tallies = append(tallies, night(random, n, 0)...); len(analysis.Alerts(now, model.Vitals{}, tallies, nil)) > 0 {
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

func TestAlertsAndTheLinksThatTheyBreak(t *testing.T) {
	ago := func(hours int) time.Time { return now.Add(-time.Duration(hours) * time.Hour) }
	for want, change := range map[[2]string]func(*model.Vitals){
		{"", ""}:                            func(v *model.Vitals) { v.LastCompleted, v.Backlog = ago(200), 5 }, // a quiet week has just ended
		{"", "capture"}:                     func(v *model.Vitals) { v.LastRun = ago(200) },
		{"", "consolidation"}:               func(v *model.Vitals) { v.Enabled = false },
		{"", "dreaming"}:                    func(v *model.Vitals) { v.Undreamed, v.LastDream = true, ago(60) },
		{"", "outcomes"}:                    func(v *model.Vitals) { v.LastRecall = time.Time{} },
		{"no_cycle", "consolidation"}:       func(v *model.Vitals) { v.LastCompleted, v.OldestWaiting, v.Backlog = ago(49), ago(40), 5 },
		{"failing_cycles", "consolidation"}: func(v *model.Vitals) { v.LastError = "disk full" },
		{"backlog", "consolidation"}:        func(v *model.Vitals) { v.Backlog, v.LeftBehind, v.LastIntake = 900, 400, 500 },
		{"open_recalls", "outcomes"}:        func(v *model.Vitals) { v.Recalls, v.Quoted = 50, 2 },
	} {
		v := model.Vitals{
			Enabled: true, CreatedAt: ago(500), LastRun: ago(1), OldestWaiting: ago(1), LastCompleted: ago(8), LastConsolidated: ago(8), LastDream: ago(8),
			FirstServed: ago(400), LastRecall: ago(1),
		}
		change(&v)
		var got [2]string
		alerts := analysis.Alerts(now, v, nil, nil)
		for _, alert := range alerts {
			got[0] += alert.Kind
		}
		for _, link := range (analysis.Loop{Now: now, Vitals: v, Alerts: alerts}).Links() {
			if link.State == analysis.Broken {
				got[1] += link.Name
				require.NotEmpty(t, link.Remedy)
			}
		}
		assert.Equal(t, want, got)
	}
}
