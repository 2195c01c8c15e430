// Package trial withholds lessons at random, measures the tasks in both arms alike, and reads what that shows.
package trial

import (
	"strconv"

	"github.com/nightlearn/nightlearn/internal/model"
)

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

func (lot Lot) draw(lessonID string, chance float64) model.Draw {
	for _, earlier := range lot.Earlier {
		if earlier.PatternID == lessonID {
			return earlier
		}
	}
	return model.Draw{PatternID: lessonID, Chance: chance, Served: model.Chance(lot.Project, lessonID, lot.Task) < chance}
}

// Deal withholds lessons at random, and returns those that are served with the draws to record.
// Withheld places stay empty, or the arms would differ in more than one lesson.
func (lot Lot) Deal(lessons []*model.Lesson, chanceOf func(*model.Lesson) float64, chanceOfAdvice float64) (served []*model.Lesson, draws []model.Draw) {
	getsAdvice := true
	onTrial := model.Filter(lessons, func(l *model.Lesson) bool { return !l.IsNeverWithheld() })
	if len(onTrial) > 0 && chanceOfAdvice < 1 {
		all := lot.draw(model.AllAdvice, chanceOfAdviceWith(onTrial, chanceOfAdvice))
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
