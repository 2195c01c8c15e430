// Package trial withholds patterns at random, and reads what that shows.
package trial

import (
	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

// promisingOdds is the trial evidence from which the holdout is halved: a little slower to prove, and much less withheld.
const promisingOdds = 30

// WarmingUp reports whether a lesson is a fix that is not withheld yet. One developer meets an error only now and then,
// and should not pay for a trial that may never gather enough tasks.
func WarmingUp(l *model.Lesson) bool { return l.Kind == model.Recovery && !l.Trial.WarmedUp }

// Chance is the probability that a recall serves the lesson.
func Chance(l *model.Lesson, settings config.Trials) float64 {
	holdout := settings.Holdout
	switch {
	case WarmingUp(l):
		holdout = 0
	case l.Trial.Rechecking:
	case l.Status == client.Proven:
		holdout = min(holdout, settings.ProvenHoldout)
	case l.Trial.Odds >= promisingOdds:
		holdout /= 2
	}
	if settings.Rollout && l.Rollout > 0 {
		return min(1-holdout, l.Rollout)
	}
	return 1 - holdout
}

// Draw decides whether a task gets the lesson. It depends on ids alone, so that processes agree without talking.
func Draw(l *model.Lesson, project, task string, settings config.Trials) model.Draw {
	chance := Chance(l, settings)
	return model.Draw{PatternID: l.ID, Chance: chance, Served: model.Chance(project, l.ID, task) < chance}
}

// Observe measures a run for the trial of a lesson that was drawn for it.
func Observe(run *model.Run, l *model.Lesson, draw model.Draw, task string, night int) model.Observation {
	o := model.Observation{
		Draw: draw, RunID: run.ID, Task: task, Agent: run.Agent, TaskType: run.TaskType, Night: night, Measures: map[model.Metric]float64{},
	}
	for _, metric := range append(metricsOf(l), client.Cost) {
		if value, known := run.Measure(metric); known {
			o.Measures[metric] = value
		}
	}
	if l.Kind == model.Recovery && len(run.Steps) > 0 {
		o.Measures[client.StepsLost] = -float64(feature.StepsLost(run, l))
	}
	return o
}

// metricsOf lists what a lesson's trial may be judged on, best first. The later ones serve runs with no outcome label.
func metricsOf(l *model.Lesson) []model.Metric {
	return []model.Metric{l.Evidence.Metric, client.Success, client.ErrorRate, client.Duration}
}
