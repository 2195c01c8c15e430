// Package figures turns stored facts into figures, trends, alerts and recommendations. Without data it gives no number.
package figures

import (
	"math"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Gain is what advice added to some tasks in all, with the half-width of its 95% interval.
type Gain struct {
	Tasks         int
	Total, Margin float64
}

// Impact is the gain in each metric. One without a comparison has no tasks.
type Impact map[model.Metric]Gain

// Measure adds up each lesson's randomised effect over the tasks that were served it. Retired lessons count too,
// so that the sum has the harm of bad advice and no winner's curse. Draws are independent, so variances add.
func Measure(observations []model.Observation) Impact {
	randomised := model.Filter(observations, func(o model.Observation) bool { return o.Chance < 1 && o.PatternID != model.AllAdvice })
	byLesson := model.GroupBy(randomised, func(o model.Observation) string { return o.PatternID })
	impact := Impact{}
	for _, metric := range []model.Metric{wire.Success, wire.Duration, wire.Cost} {
		var gain Gain
		tasks := map[string]bool{}
		for _, id := range model.SortedKeys(byLesson) {
			t := trial.Read(metric, byLesson[id]).Weigh()
			if !t.Informative() {
				continue
			}

			low, high := t.Comparison.Interval()
			e := mining.Estimate(metric, t.Comparison, low, high)
			gain.Total += float64(t.With) * e.Effect
			gain.Margin = math.Hypot(gain.Margin, float64(t.With)*(e.High-e.Low)/2)
			for _, o := range byLesson[id] {
				if _, measured := o.Measures[metric]; measured {
					tasks[o.Task] = true
				}
			}
		}
		gain.Tasks = len(tasks)
		impact[metric] = gain
	}

	return impact
}

func (g Gain) figure(name, label string, unit wire.Unit, per int) wire.Figure {
	f := wire.Figure{Name: name, Label: label, Unit: unit, Note: "no trial has measured it"}
	if g.Tasks > 0 {
		f = ranged(f, g.Total/float64(per), g.Margin/float64(per))
		f.Note = "randomised, on " + model.Count(g.Tasks, "task")
	}
	return f
}

func ranged(f wire.Figure, value, margin float64) wire.Figure {
	f.Value = new(mining.Round(value))
	f.Low = new(mining.Round(value - margin))
	f.High = new(mining.Round(value + margin))
	return f
}

func (i Impact) figures() []wire.Figure {
	success := i[wire.Success]
	return []wire.Figure{
		success.figure("lift", "Lift in success", wire.Points, success.Tasks),
		success.figure("runsSaved", "Failed runs saved", wire.Count, 1),
		i[wire.Duration].figure("timeSaved", "Time saved", wire.Milliseconds, 1),
		i[wire.Cost].figure("moneySaved", "Money saved", wire.Dollars, 1),
	}
}
