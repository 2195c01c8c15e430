package lifecycle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

const (
	// clearedOdds ends a recheck; harmOdds shows the opposite to be true; partHarmOdds is stricter, as a lesson has many parts.
	clearedOdds, harmOdds, partHarmOdds = 4, 0.1, 0.02
	// A rechecked lesson has turned if the arms alone give it turnedArmOdds, and together with its alibi turnedOdds.
	turnedArmOdds, turnedOdds = 1.0 / 3, 0.05
	// rolloutTasks is how many served tasks each step of a rollout waits for.
	rolloutTasks = 20
	// warmUpTasks is how many tasks get a learned fix or practice before its trial begins.
	warmUpTasks = 10
	// oppositePrior is the confidence in advice that a trial of its opposite suggested.
	oppositePrior = 0.9
	// doubtTasks is how many tasks a trial needs before a mere lean against a lesson retires it.
	doubtTasks = 30
)

// Judge weighs a served lesson's trial, up to and including the given cycle, and acts on it.
func (g *Ledger) Judge(l *model.Lesson, observations []model.Observation, cycle int) {
	if l.IsNeverWithheld() {
		return
	}
	if failed, tried, keepsFailing := trial.KeepsFailing(observations); keepsFailing {
		l.Trial.Verdict = wire.Harms
		g.retire(l, model.ByTrial, fmt.Sprintf("its own command failed in %d of the last %d tasks that tried it", failed, tried))
		return
	}

	if g.settings.Trials.Holdout == 0 && l.Status == wire.Proven {
		g.revise(l, wire.Trial, "trials are off, so nothing checks it any more")
	}
	endWarmUp(g, l, observations)

	randomised := model.Filter(observations, func(o model.Observation) bool { return o.Chance < 1 && model.Admits(l.TaskTypes, o.TaskType) })
	if len(randomised) == 0 {
		return
	}

	result := trial.Compare(l, randomised, levelOf(g, l))
	l.Evidence.Progress = new(result.Progress(randomised, 1-g.settings.Trials.Holdout))
	g.touch(l)

	lead, isInformative := result.Lead()
	if !isInformative {
		widenRollout(g, l, stats.Trial{Comparison: stats.Comparison{With: len(model.Filter(randomised, func(o model.Observation) bool { return o.Served }))}})
		return
	}

	fell := noteChange(l, lead)
	recordTrial(l, result, lead)
	earlierAlibi := cmp.Or(l.Trial.Alibi, 1)
	latest := recordRecheck(l, lead, fell)
	g.touch(l)

	decide(g, l, judgement{result, lead, latest, earlierAlibi, fell, randomised, cycle})
}

// judgement is what a cycle knows of a trial.
type judgement struct {
	result trial.Result
	lead   trial.Effect
	// latest is the part of the lead that speaks for the present.
	latest trial.Effect
	// earlierAlibi is the last cycle's. This cycle's would count the luck of its withheld tasks a second time.
	earlierAlibi float64
	// fell is set if a change in outcomes was noticed in this cycle.
	fell         bool
	observations []model.Observation
	cycle        int
}

func decide(g *Ledger, l *model.Lesson, j judgement) {
	verdict := j.result.Verdict()

	// What history proposed can be proposed again the other way round. A rule is somebody's own, and stays until harm shows.
	isDoubted := !l.Traits().IsWritten && g.isDoubted(l) && j.latest.Tasks >= doubtTasks

	// After a fall, less evidence from the arms is enough if the fall spared the tasks that did not follow the lesson.
	hasTurned := l.Trial.Rechecking && !j.fell && j.latest.Odds() <= min(turnedArmOdds, turnedOdds/j.earlierAlibi)

	// For the same reason, such a lesson needs more from the arms to be cleared. An alibi alone clears none.
	isCleared := l.Trial.Rechecking && j.latest.Odds()*min(1, cmp.Or(l.Trial.Alibi, 1)) >= clearedOdds

	switch {
	case verdict == wire.Harms && j.lead.Metric != j.result[0].Metric:
		l.Trial.Verdict = wire.Harms
		g.retire(l, model.ByTrial, "its trial shows "+harmIn[j.lead.Metric]+" with it")
	case verdict == wire.Harms:
		// The whole trial shows this, even if a recheck has just begun and has no tasks yet.
		setOdds(l, j.lead.Trial)
		overturn(g, l, j.lead.Metric, j.lead.Trial, j.cycle)
	case hasTurned, j.latest.Odds() < partHarmOdds, isDoubted && j.latest.Odds() <= harmOdds:
		overturn(g, l, j.lead.Metric, j.latest.Trial, j.cycle)
	case isDoubted:
		l.Trial.Verdict = wire.NoEffect
		g.retire(l, model.ByTrial, fmt.Sprintf("its trial and its feedback leave a confidence of %.2f", l.Confidence))
	case verdict == wire.NoEffect && l.Status == wire.Trial:
		l.Trial.Verdict = wire.NoEffect
		g.retire(l, model.ByTrial, fmt.Sprintf("a trial on %d tasks shows no effect worth having", j.lead.Tasks))
	case splitOffHarm(g, l, j.lead.Metric, j.observations, j.cycle):
	case j.fell:
		g.revise(l, l.Status, "outcomes fell, so it is being compared again")
	case isCleared:
		l.Trial.Rechecking = false
		l.Trial.Alibi = 0
		l.Evidence.Recent = nil
		g.revise(l, l.Status, "it still helps after the change in outcomes")
	case verdict == wire.Helps && l.Status == wire.Trial && !l.Trial.Rechecking && g.settings.Trials.Holdout > 0:
		l.Rollout = 0
		l.Trial.Verdict = wire.Helps
		g.revise(l, wire.Proven, fmt.Sprintf("a trial on %d tasks shows that it helps", j.lead.Tasks))
	default:
		widenRollout(g, l, j.lead.Trial)
	}
}

// harmIn words the harm that a measure other than a trial's main one shows.
var harmIn = map[model.Metric]string{
	wire.Success: "that fewer tasks succeed", wire.Corrections: "that users correct their agents more often",
	wire.Tokens: "that tasks take more tokens", wire.Steps: "that tasks take more steps", wire.FailedSteps: "that more steps fail",
	wire.Cost: "that tasks cost more", wire.Duration: "that tasks take longer",
}

func endWarmUp(g *Ledger, l *model.Lesson, observations []model.Observation) {
	if !trial.WarmingUp(l) || len(observations) == 0 {
		return
	}

	tasks := model.GroupBy(observations, func(o model.Observation) string { return o.Task })
	l.Trial.WarmedUp = len(tasks) >= warmUpTasks
	g.touch(l)
}

// levelOf is the chance of a false proof that a lesson's trial may spend. A trial takes its share when its first task comes back.
func levelOf(g *Ledger, l *model.Lesson) float64 {
	if l.Trial.Number == 0 {
		latest := 0
		for _, other := range g.Lessons {
			latest = max(latest, other.Trial.Number, other.Trial.EarlierNumber)
		}
		l.Trial.Number = latest + 1
	}

	var proven []int
	for _, other := range g.Lessons {
		if other != l && other.Status == wire.Proven && other.Trial.Number > 0 {
			proven = append(proven, other.Trial.Number)
		}
	}
	return trial.LevelAfter(g.settings.Trials.FalseProof, l.Trial.Number, proven)
}

// noteChange starts a recheck if outcomes are plainly worse than they were, and reports whether it did.
func noteChange(l *model.Lesson, lead trial.Effect) bool {
	changedAt, found := lead.Reading.Since(l.Trial.ChangedAt).Change()
	if found {
		l.Trial.ChangedAt = changedAt
		l.Trial.Rechecking = true
	}
	return found
}

// recordTrial writes the whole trial into the lesson's evidence.
func recordTrial(l *model.Lesson, result trial.Result, lead trial.Effect) {
	estimates := result.Estimates()
	showsHelp := estimates[0].Low > 0

	// The summary that proved a lesson stays when later ones say less, as after a sweep, unless they speak against it.
	if l.Status == wire.Proven && l.Evidence.Trial != nil && !showsHelp && lead.Odds() >= 1 {
		l.Evidence.Progress.MoreTasks = 0
		l.Evidence.Progress.Days = 0
		return
	}

	l.Evidence.Trial = ownEstimate(l, estimates[0])
	l.Evidence.Others = estimates[1:]
	setOdds(l, lead.Trial)
	if showsHelp && !l.Traits().AdvisesCommand {
		l.Effectiveness = mining.Share(lead.Metric, lead.Effect)
	}
}

// recordRecheck lets the tasks since a change speak for a lesson that is being rechecked, and returns them. Otherwise it returns all.
func recordRecheck(l *model.Lesson, lead trial.Effect, justFell bool) trial.Effect {
	if !l.Trial.Rechecking {
		return lead
	}

	latest := lead.Since(l.Trial.ChangedAt)
	if latest.Informative() {
		l.Evidence.Recent = ownEstimate(l, latest.Estimate())
	}

	// The few withheld tasks of the cycle that raised the alarm count only if they are damning.
	if justFell && latest.Odds() >= partHarmOdds {
		setOdds(l, stats.Trial{})
	} else {
		setOdds(l, latest.Trial)
	}

	l.Trial.Alibi = lead.Alibi(l.Trial.ChangedAt)
	return latest
}

func setOdds(l *model.Lesson, t stats.Trial) {
	l.Trial.Odds = t.Odds()
	l.Trial.Helps, l.Trial.Harms = t.Ratios()
}

// ownEstimate leaves out the metric where it is the lesson's own.
func ownEstimate(l *model.Lesson, e model.Estimate) *model.Estimate {
	if e.Metric == l.Evidence.Metric {
		e.Metric = ""
	}
	return &e
}

func widenRollout(g *Ledger, l *model.Lesson, t stats.Trial) {
	step := slices.Index(rolloutSteps, l.Rollout)
	if step < 0 || step == len(rolloutSteps)-1 || t.With < rolloutTasks*(step+1) || t.Odds() < 0.5 {
		return
	}
	l.Rollout = rolloutSteps[step+1]
	g.revise(l, l.Status, fmt.Sprintf("no sign of harm in %d tasks; its rollout widens to %.0f%%", t.With, 100*l.Rollout))
}
