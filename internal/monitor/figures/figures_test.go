package figures_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/figures"
)

var now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func chance(random *rand.Rand, p float64) float64 {
	return map[bool]float64{true: 1}[random.Float64() < p]
}

func TestNoDataGivesNoNumber(t *testing.T) {
	for _, group := range (figures.Period{}).Metrics().Groups() {
		for _, f := range group.Figures {
			assert.Nil(t, f.Value, f.Name)
			assert.NotEmpty(t, f.Note, f.Name)
		}
	}
}

func TestTheLiftsIntervalCoversTheTruth(t *testing.T) {
	const worlds, truth = 200, 0.9*0.15 - 0.5*0.05
	random := rand.New(rand.NewPCG(1, 1))
	covered := 0
	for range worlds {
		var observations []model.Observation
		for task := range 1000 {
			draws := []model.Draw{{PatternID: "helps", Chance: 0.9}, {PatternID: "harms", Chance: 0.5}}
			p := 0.5
			for i, effect := range []float64{0.15, -0.05} {
				draws[i].Served = random.Float64() < draws[i].Chance
				if draws[i].Served {
					p += effect
				}
			}

			measures := map[model.Metric]float64{wire.Success: chance(random, p)}
			for _, draw := range draws {
				observations = append(observations, model.Observation{Draw: draw, Task: fmt.Sprint(task), Measures: measures})
			}
		}

		if lift := (figures.Period{Impact: figures.Measure(observations)}).Metrics().Impact[0]; *lift.Low < truth && truth < *lift.High {
			covered++
		}
	}
	assert.InDelta(t, 0.95, float64(covered)/worlds, 0.04)
}

func TestTrends(t *testing.T) {
	fit := func(values ...float64) wire.Trend {
		var points []wire.Point
		for i, value := range values {
			points = append(points, wire.Point{Day: now.AddDate(0, 0, i), Value: value / 100})
		}
		return figures.Fit("success", wire.Share, points)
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

func TestABaselinesSuccessIsAShareOfTheRunsWithAnOutcome(t *testing.T) {
	sums := model.Sums{}.Plus(model.SumsOf(&model.Run{}), 30).Plus(model.SumsOf(&model.Run{Score: new(1.0)}), 10)
	first := figures.Baselines([]model.Tally{{Sums: sums}})[0].First
	assert.Equal(t, []any{40, 10, new(1.0)}, []any{first.Runs, first.WithOutcome, first.Success})
}
