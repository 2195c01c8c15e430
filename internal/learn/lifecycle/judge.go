package lifecycle

import (
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/learn/trial"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// clearedOdds ends a recheck; harmOdds shows the opposite to be true; partHarmOdds is stricter, as a lesson has many parts.
	clearedOdds, harmOdds, partHarmOdds = 4, 0.1, 0.02
	// negligible is the effect, in standard deviations of the outcome, below which a lesson is not worth serving.
	negligible = 0.04
	// rolloutTasks is how many served tasks each step of a rollout waits for.
	rolloutTasks = 20
	// warmUpTasks is how many tasks get a fix before its trial begins.
	warmUpTasks = 10
	// oppositePrior is the confidence in advice that a trial of its opposite suggested.
	oppositePrior = 0.8
)

// Judge weighs a served lesson's trial, up to and including the given night, and acts on it.
func (g *Ledger) Judge(l *model.Lesson, observations []model.Observation, night int) {
	trialsOn := g.settings.Trials.Holdout > 0
	if !trialsOn && l.Status == client.Proven {
		g.revise(l, client.Trial, "trials are off, so nothing checks it any more")
	}
	if trial.WarmingUp(l) && len(model.GroupBy(observations, func(o model.Observation) string { return o.Task })) >= warmUpTasks {
		l.Trial.WarmedUp = true
		g.touch(l)
	}
	observations = model.Filter(observations, func(o model.Observation) bool { return o.Chance < 1 && model.Admits(l.TaskTypes, o.TaskType) })
	reading := trial.Read(l, observations)
	whole := reading.Weigh()
	if !whole.Informative() {
		g.widenRollout(l, whole)
		return
	}
	latest, noticed := g.weigh(l, reading, whole)
	low, high := whole.Interval()
	switch {
	case l.Confidence < g.settings.Trials.RetireBelow || latest.Odds() < partHarmOdds:
		g.overturn(l, reading.Metric, latest, night)
	case reading.Metric != client.Success && trial.HarmsSuccess(observations):
		g.retire(l, model.ByTrial, "its trial shows that fewer tasks succeed with it")
	case l.Status == client.Trial && high < negligible*whole.Spread:
		g.retire(l, model.ByTrial, fmt.Sprintf("a trial on %d tasks shows no effect worth having", whole.Tasks))
	case g.splitOffHarm(l, observations, night):
	case noticed:
		g.revise(l, l.Status, "outcomes fell, so it is being compared again")
	case l.Trial.Rechecking && latest.Odds() >= clearedOdds:
		l.Trial.Rechecking, l.Evidence.Recent = false, nil
		g.revise(l, l.Status, "it still helps after the change in outcomes")
	case trialsOn && l.Status == client.Trial && low > 0 && !l.Trial.Rechecking:
		l.Rollout = 0
		g.revise(l, client.Proven, fmt.Sprintf("a trial on %d tasks shows that it helps", whole.Tasks))
	default:
		g.widenRollout(l, whole)
	}
}

// weigh updates the lesson's evidence. It returns the part of the trial that speaks for the present,
// and whether a change in outcomes was noticed just now.
func (g *Ledger) weigh(l *model.Lesson, reading trial.Reading, whole stats.Trial) (latest stats.Trial, noticed bool) {
	defer g.touch(l)
	if changedAt, found := reading.Since(l.Trial.ChangedAt).Change(); found {
		l.Trial.ChangedAt, l.Trial.Rechecking, noticed = changedAt, true, true
	}
	// When old observations have been swept, the summary that proved the lesson stays, unless the rest speak against it.
	low, _ := whole.Interval()
	if old := l.Evidence.Trial; l.Status != client.Proven || old == nil || low > 0 || whole.Tasks >= old.Tasks || whole.Odds() < 1 {
		l.Evidence.Trial, l.Trial.Odds = estimate(l, reading.Metric, whole), whole.Odds()
	}
	if low > 0 && l.Kind != model.Recovery && reading.Metric == l.Evidence.Metric {
		l.Effectiveness = mining.Share(reading.Metric, whole.Effect)
	}
	if !l.Trial.Rechecking {
		return whole, false
	}
	if latest = reading.Since(l.Trial.ChangedAt).Weigh(); latest.Informative() {
		l.Evidence.Recent = estimate(l, reading.Metric, latest)
	}
	// The few withheld tasks of the night that raised the alarm count only if they are damning.
	if l.Trial.Odds = latest.Odds(); noticed && latest.Odds() >= partHarmOdds {
		l.Trial.Odds = 1
	}
	return latest, noticed
}

func estimate(l *model.Lesson, metric model.Metric, t stats.Trial) *model.Estimate {
	low, high := t.Interval()
	e := mining.Estimate(metric, t.Comparison, low, high)
	if e.Withheld = t.Without; metric != l.Evidence.Metric {
		e.Metric = metric
	}
	return &e
}

// overturn retires a lesson and, if its trial points to harm, puts the opposite on trial.
func (g *Ledger) overturn(l *model.Lesson, metric model.Metric, t stats.Trial, night int) {
	reason := fmt.Sprintf("a trial on %d tasks points to harm", t.Tasks)
	if t.Odds() > harmOdds {
		g.retire(l, model.ByTrial, fmt.Sprintf("its trial and its feedback leave a confidence of %.2f", l.Confidence))
		return
	}
	g.retire(l, model.ByTrial, reason)
	// "Neither of two" is not the opposite of "both", and an agent that got the action by transfer never used it anyway.
	if l.Kind != model.Contrast || len(l.Mentions()) != 1 || l.Origin != nil {
		return
	}
	opposite := l.Variant()
	opposite.Actions, opposite.Avoid, opposite.Evidence.Metric = l.Avoid, l.Actions, metric
	opposite.Source, opposite.Prior, opposite.Trial.Since = client.FromExperience, oppositePrior, night+1
	opposite.Type, opposite.Effectiveness = mining.TypeOf(opposite), mining.Share(metric, -t.Effect)
	opposite.Description = fmt.Sprintf("%s Advising the opposite did worse in a randomised trial on %d tasks.", mining.Advice(opposite), t.Tasks)
	reason = "the trial of " + l.ID + " points the other way"
	switch old := g.byID[opposite.Key()]; {
	case g.rival(opposite) != nil:
	case old == nil:
		status, reason := g.entry(opposite, reason)
		g.add(opposite, status, reason)
	// Only once, or an action with no effect would swing back and forth for ever.
	case !old.Live() && old.Verdict != model.ByPerson && !old.Trial.Reopened:
		g.restart(old, night)
		old.Trial.Reopened = true
		status, reason := g.entry(old, reason)
		g.revise(old, status, reason)
	}
}

// restart clears a lesson's verdict and trial, so that only later nights count.
func (g *Ledger) restart(l *model.Lesson, night int) {
	l.Verdict, l.Trial = "", model.TrialState{Since: night + 1, Reopened: l.Trial.Reopened}
	l.Evidence.Trial, l.Evidence.Recent, l.Evidence.Sandbox = nil, nil, nil
	if l.Evidence.Feedback != nil {
		l.Trial.Pardoned = *l.Evidence.Feedback
	}
}

// splitOffHarm withdraws a lesson from one of its task types, if it harms there while the others hide that.
func (g *Ledger) splitOffHarm(l *model.Lesson, observations []model.Observation, night int) bool {
	if len(l.TaskTypes) < 2 {
		return false
	}
	byType := model.GroupBy(observations, func(o model.Observation) string { return o.TaskType })
	for _, taskType := range l.TaskTypes {
		reading := trial.Read(l, byType[taskType]).Since(l.Trial.ChangedAt)
		if t := reading.Weigh(); t.Odds() < partHarmOdds {
			part := l.Variant()
			part.TaskTypes, l.TaskTypes = []string{taskType}, model.Without(l.TaskTypes, taskType)
			l.Description = mining.Advice(l) + " It was withdrawn from " + taskType + ", where it harmed."
			g.revise(l, l.Status, "its trial points to harm in "+taskType)
			if old := g.byID[part.Key()]; old != nil {
				part = old
			} else {
				part.Description = mining.Advice(part)
				g.add(part, client.Candidate, "split from "+l.ID)
			}
			part.Evidence.Trial, part.Trial.Odds = estimate(part, reading.Metric, t), t.Odds()
			g.overturn(part, reading.Metric, t, night)
			return true
		}
	}
	return false
}

func (g *Ledger) widenRollout(l *model.Lesson, t stats.Trial) {
	step := slices.Index(rolloutSteps, l.Rollout)
	if step < 0 || step == len(rolloutSteps)-1 || t.With < rolloutTasks*(step+1) || t.Odds() < 0.5 {
		return
	}
	l.Rollout = rolloutSteps[step+1]
	g.revise(l, l.Status, fmt.Sprintf("no sign of harm in %d tasks; its rollout widens to %.0f%%", t.With, 100*l.Rollout))
}
