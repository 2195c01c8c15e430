package trial

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/stats"
)

const (
	// A lesson is promising once its trial is this many times likelier if it helps than if it does nothing.
	promisingRatio = 300
	// After promisingTasks tasks, these odds of help against harm are enough. A small team's trial is not slowed before that.
	promisingOdds, promisingTasks = 30, 200

	// A lesson leans to help when that is at least this likely, against harm.
	leaning = 0.9
	// After this many tasks, such a lean is enough.
	leaningTasks = 600

	// A proof is old after oldProofTasks tasks. Then only oldProofShare of its holdout is kept.
	oldProofTasks, oldProofShare = 2000, 0.4
	// Of the tasks with such a lesson, only this part of the usual share goes without any advice.
	oldProofControlShare = 0.25

	// A lesson that is being rechecked keeps at least this share of the tasks in each arm.
	leastRecheckArm = 0.15
)

// WarmingUp reports whether a lesson was learned from steps, and is not withheld yet. One developer meets an error only
// now and then, and should not pay for a trial that may never gather enough tasks.
func WarmingUp(l *model.Lesson) bool {
	return l.Traits().AdvisesCommand && l.Source != wire.FromPerson && !l.Trial.WarmedUp
}

// Chance is the probability that a recall serves the lesson, to a task that gets any advice.
// It depends only on earlier cycles, so the trial stays valid however it changes.
func Chance(l *model.Lesson, settings config.Trials) float64 {
	if l.IsNeverWithheld() {
		return 1
	}

	served := 1 - holdout(l, settings)
	if settings.Rollout && l.Rollout > 0 {
		return min(served, l.Rollout)
	}
	return served
}

func holdout(l *model.Lesson, settings config.Trials) float64 {
	switch {
	case WarmingUp(l), settings.Holdout == 0:
		return 0
	case l.Trial.Rechecking:
		// The likelier it is that the lesson has turned harmful, the fewer tasks get it.
		stillHelps := cmp.Or(l.Trial.Odds, 1) * cmp.Or(l.Trial.Alibi, 1)
		withheld := stats.Update(settings.Holdout, 1/stillHelps)
		return min(1-leastRecheckArm, max(min(leastRecheckArm, settings.Holdout), withheld))
	case isOldProof(l):
		return min(settings.Holdout, settings.ProvenHoldout) * oldProofShare
	case l.Status == wire.Proven:
		return min(settings.Holdout, settings.ProvenHoldout)
	case isPromising(l):
		return settings.Holdout / 2
	default:
		return settings.Holdout
	}
}

// isPromising reports whether a lesson on trial is plainly no harm, which shows long before it is proven.
// Half the holdout then gathers evidence three quarters as fast. Less would put the proof of a small effect out of reach.
func isPromising(l *model.Lesson) bool {
	tasks := tasksOfEachType(l)
	if l.Trial.Helps >= promisingRatio || l.Trial.Odds >= promisingOdds && tasks >= promisingTasks {
		return true
	}

	// Only a randomised trial of its opposite gives a lesson a higher prior than history can, and that trial counts here too.
	oppositeFailed := l.Prior > stats.HistoryCeiling
	return stats.Update(l.Prior, cmp.Or(l.Trial.Odds, 1)) >= leaning && (tasks >= leaningTasks || oppositeFailed)
}

// tasksOfEachType divides a trial's tasks by the lesson's task types. Each type needs its own withheld tasks,
// since harm in one can hide behind help in another.
func tasksOfEachType(l *model.Lesson) float64 {
	if l.Evidence.Progress == nil {
		return 0
	}
	return float64(l.Evidence.Progress.Tasks) / float64(max(1, len(l.TaskTypes)))
}

func isOldProof(l *model.Lesson) bool {
	return l.Status == wire.Proven && tasksOfEachType(l) >= oldProofTasks
}

// ChanceOfAdvice is the probability that a task gets any learned advice. The other tasks show what all of it is worth.
func ChanceOfAdvice(settings config.Trials) float64 {
	if settings.Holdout == 0 {
		return 1
	}
	return 1 - settings.Control
}

// chanceOfAdviceWith raises that probability for a task with a lesson that has long been known to help.
func chanceOfAdviceWith(lessons []*model.Lesson, chanceOfAdvice float64) float64 {
	if slices.ContainsFunc(lessons, isOldProof) {
		return 1 - (1-chanceOfAdvice)*oldProofControlShare
	}
	return chanceOfAdvice
}
