// Package trial withholds patterns at random, measures the tasks in both arms alike, and reads what that shows.
package trial

import (
	"strconv"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/learn/kinds"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// promisingOdds is the trial evidence from which the holdout is halved: a little slower to prove, and much less withheld.
	promisingOdds = 300

	// After longTrial tasks, withholding a lesson that leans to help costs more than it teaches, so its holdout shrinks.
	// A small effect can take many thousands of tasks to prove, and harm that comes later shows first in the served tasks.
	longTrial                       = 2000
	leaningOdds                     = 20
	longTrialShare, longProvenShare = 0.6, 0.4
)

func hasLongLeanedToHelp(l *model.Lesson) bool {
	// Each task type needs its own withheld tasks, since harm in one can hide behind help in another.
	enough := longTrial * max(1, len(l.TaskTypes))
	return l.Evidence.Progress != nil && l.Evidence.Progress.Tasks >= enough && l.Trial.Odds >= leaningOdds
}

// WarmingUp reports whether a lesson was learned from steps, and is not withheld yet. One developer meets an error only
// now and then, and should not pay for a trial that may never gather enough tasks.
func WarmingUp(l *model.Lesson) bool {
	return kinds.Of(l).AdvisesCommand() && l.Source != client.FromPerson && !l.Trial.WarmedUp
}

// Chance is the probability that a recall serves the lesson, to a task that gets any advice.
func Chance(l *model.Lesson, settings config.Trials) float64 {
	if l.IsNeverWithheld() {
		return 1
	}

	holdout := settings.Holdout
	switch {
	case WarmingUp(l):
		holdout = 0
	case l.Trial.Rechecking:
	case l.Status == client.Proven:
		holdout = min(holdout, settings.ProvenHoldout)
		if hasLongLeanedToHelp(l) {
			holdout *= longProvenShare
		}
	case l.Trial.Helps >= promisingOdds:
		holdout /= 2
	case hasLongLeanedToHelp(l):
		holdout *= longTrialShare
	}

	if settings.Rollout && l.Rollout > 0 {
		return min(1-holdout, l.Rollout)
	}
	return 1 - holdout
}

// ChanceOfAdvice is the probability that a task gets any learned advice. The other tasks show what all of it is worth.
func ChanceOfAdvice(settings config.Trials) float64 {
	if settings.Holdout == 0 {
		return 1
	}
	return 1 - settings.Control
}

// Task names one occasion of a task. A task id that comes back, as a nightly job's does, is drawn for anew.
func Task(taskID string, occasion int) string {
	if occasion == 0 {
		return taskID
	}
	return taskID + "#" + strconv.Itoa(occasion)
}

// Lot is one task's draws. They depend on ids alone, so that servers and hooks agree without talking.
type Lot struct {
	Project, Task string
	// Earlier holds the draws that the task already has. It keeps them, even if a holdout has changed since.
	Earlier []model.Draw
}

func (lot Lot) draw(patternID string, chance float64) model.Draw {
	for _, earlier := range lot.Earlier {
		if earlier.PatternID == patternID {
			return earlier
		}
	}
	return model.Draw{PatternID: patternID, Chance: chance, Served: model.Chance(lot.Project, patternID, lot.Task) < chance}
}

// Deal withholds lessons at random, and returns those that are served with the draws to record.
// Withheld places stay empty, or the arms would differ in more than one lesson.
func (lot Lot) Deal(lessons []*model.Lesson, chanceOf func(*model.Lesson) float64, chanceOfAdvice float64) (served []*model.Lesson, draws []model.Draw) {
	getsAdvice := true
	onTrial := model.Filter(lessons, func(l *model.Lesson) bool { return !l.IsNeverWithheld() })
	if len(onTrial) > 0 && chanceOfAdvice < 1 {
		all := lot.draw(model.AllAdvice, chanceOfAdvice)
		getsAdvice = all.Served
		draws = append(draws, all)
	}

	for _, l := range lessons {
		draw := model.Draw{PatternID: l.ID, Chance: 1, Served: true}
		if !l.IsNeverWithheld() {
			if !getsAdvice {
				continue
			}
			draw = lot.draw(l.ID, chanceOf(l))
		}

		draws = append(draws, draw)
		if draw.Served {
			served = append(served, l)
		}
	}

	return served, draws
}
