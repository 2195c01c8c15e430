package render_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
)

func TestAnAmountIsWrittenInItsUnit(t *testing.T) {
	for unit, amounts := range map[client.Unit]map[float64]string{
		client.Share:        {0: "0%", 0.0001: "0.1%", 0.004: "0.4%", 0.42: "42%", 0.9999: "99.9%", 1: "100%"},
		client.Points:       {0.052: "+5.2", -0.01: "-1.0"},
		client.Dollars:      {0.0123: "$0.012", 12.5: "$12.50", -3: "-$3.00"},
		client.Milliseconds: {42: "42 ms", 1500: "1.5 s", -1500: "-1.5 s", 180_000: "3 min", 9_000_000: "2.5 h"},
		"":                  {3: "3", 3.14: "3.1", 250.7: "251"},
	} {
		for value, want := range amounts {
			assert.Equal(t, want, render.Amount(unit, &value), "%v in %q", value, unit)
		}
		assert.Equal(t, render.NoData, render.Amount(unit, nil))
	}
}

func TestAnEffectIsWrittenInItsMetric(t *testing.T) {
	for metric, want := range map[client.Metric]string{
		"":                 "+200.0 points of success",
		client.Success:     "+200.0 points of success",
		client.ErrorRate:   "+200.0 points fewer failed steps",
		client.Duration:    "+0.0 s saved",
		client.Cost:        "+2.000 USD saved",
		client.Steps:       "+2.0 steps saved",
		client.StepsLost:   "+2.0 steps saved",
		client.FailedSteps: "+2.00 fewer failed steps",
		client.Corrections: "+2.00 fewer corrections",
		client.Tokens:      "+2 tokens saved",
	} {
		wording := render.Word(metric, &client.Estimate{Effect: 2})
		assert.Equal(t, want, wording.Effect+" "+wording.Unit, metric)
	}
}

func TestAnEstimatesOwnMetricOverrulesTheGivenOne(t *testing.T) {
	estimate := &client.Estimate{Metric: client.Duration, Effect: 1500, Low: -200, High: 3200, Tasks: 40, Withheld: 19}

	assert.Equal(t, "+1.5 s saved (-0.2 to +3.2) on 40 tasks, 19 of them withheld", render.Estimate(client.Success, estimate))
}
