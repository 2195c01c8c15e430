package render_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/render"
)

func TestAnAmountIsWrittenInItsUnit(t *testing.T) {
	for unit, amounts := range map[wire.Unit]map[float64]string{
		wire.Share:        {0: "0%", 0.0001: "0.1%", 0.004: "0.4%", 0.42: "42%", 0.9999: "99.9%", 1: "100%"},
		wire.Points:       {0.052: "+5.2", -0.01: "-1.0"},
		wire.Dollars:      {0.0123: "$0.012", 12.5: "$12.50", -3: "-$3.00"},
		wire.Milliseconds: {42: "42 ms", 1500: "1.5 s", -1500: "-1.5 s", 180_000: "3 min", 9_000_000: "2.5 h"},
		"":                {3: "3", 3.14: "3.1", 250.7: "251"},
	} {
		for value, want := range amounts {
			assert.Equal(t, want, render.Amount(unit, &value), "%v in %q", value, unit)
		}
		assert.Equal(t, render.NoData, render.Amount(unit, nil))
	}
}

func TestAnEffectIsWrittenInItsMetric(t *testing.T) {
	for metric, want := range map[wire.Metric]string{
		"":               "+200.0 points of success",
		wire.Success:     "+200.0 points of success",
		wire.ErrorRate:   "+200.0 points fewer failed steps",
		wire.Duration:    "+0.0 s saved",
		wire.Cost:        "+2.000 USD saved",
		wire.Steps:       "+2.0 steps saved",
		wire.StepsLost:   "+2.0 steps saved",
		wire.FailedSteps: "+2.00 fewer failed steps",
		wire.Corrections: "+2.00 fewer corrections",
		wire.Tokens:      "+2 tokens saved",
	} {
		wording := render.Word(metric, &wire.Estimate{Effect: 2})
		assert.Equal(t, want, wording.Effect+" "+wording.Unit, metric)
	}
}

func TestAnEstimatesOwnMetricOverrulesTheGivenOne(t *testing.T) {
	estimate := &wire.Estimate{Metric: wire.Duration, Effect: 1500, Low: -200, High: 3200, Tasks: 40, Withheld: 19}

	assert.Equal(t, "+1.5 s saved (-0.2 to +3.2) on 40 tasks, 19 of them withheld", render.Estimate(wire.Success, estimate))
}
