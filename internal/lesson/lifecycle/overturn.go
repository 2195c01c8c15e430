package lifecycle

import (
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// overturn retires a lesson whose trial points to harm, and puts the opposite on trial.
func overturn(g *Ledger, l *model.Lesson, metric model.Metric, t stats.Trial, cycle int) {
	reason := fmt.Sprintf("a trial on %d tasks points to harm", t.Tasks)
	l.Trial.Verdict = wire.Harms
	g.retire(l, model.ByTrial, reason)

	// "Neither of two" is not the opposite of "both", and an agent that got the action by transfer never used it anyway.
	if !l.Traits().RatesActions() || len(l.Mentions()) != 1 || l.Origin != nil {
		return
	}
	opposite := l.Variant()
	opposite.Actions = l.Avoid
	opposite.Avoid = l.Actions
	opposite.Evidence.Metric = metric
	opposite.Source = wire.FromExperience
	opposite.Prior = oppositePrior
	opposite.Trial.Since = cycle + 1
	opposite.Type = kinds.Of(opposite).Type(opposite)
	opposite.Effectiveness = mining.Share(metric, -t.Effect)
	opposite.Description = fmt.Sprintf("%s Advising the opposite did worse in a randomised trial on %d tasks.", mining.Advice(opposite), t.Tasks)
	reason = "the trial of " + l.ID + " points the other way"
	switch old := g.byID[opposite.Key()]; {
	case g.rival(opposite) != nil:
	case old == nil:
		status, reason := g.entry(opposite, reason)
		g.add(opposite, status, reason)
	// Only once, or an action with no effect would swing back and forth for ever.
	case !old.Live() && old.Verdict != model.ByPerson && !old.Trial.Reopened:
		g.restart(old, cycle)
		old.Trial.Reopened = true
		status, reason := g.entry(old, reason)
		g.revise(old, status, reason)
	}
}

// restart clears a lesson's verdict and trial, so that only later cycles count.
func (g *Ledger) restart(l *model.Lesson, cycle int) {
	l.Verdict = ""
	l.MergedInto = ""
	l.Undo = nil
	l.Trial = model.TrialState{Since: cycle + 1, Reopened: l.Trial.Reopened, EarlierNumber: max(l.Trial.Number, l.Trial.EarlierNumber)}
	l.Evidence = wire.Evidence{Metric: l.Evidence.Metric, History: l.Evidence.History, Feedback: l.Evidence.Feedback}
	if l.Evidence.Feedback != nil {
		l.Trial.Pardoned = *l.Evidence.Feedback
	}
}

// splitOffHarm withdraws a lesson from one of its task types, if it harms there while the others hide that.
func splitOffHarm(g *Ledger, l *model.Lesson, metric model.Metric, observations []model.Observation, cycle int) bool {
	if len(l.TaskTypes) < 2 || l.IsFreeText() {
		return false
	}
	byType := model.GroupBy(observations, func(o model.Observation) string { return o.TaskType })
	for _, taskType := range l.TaskTypes {
		reading := trial.Read(metric, byType[taskType]).Since(l.Trial.ChangedAt)
		if t := reading.Weigh(); t.Odds() < partHarmOdds {
			part := l.Variant()
			part.TaskTypes = []string{taskType}
			l.TaskTypes = model.Without(l.TaskTypes, taskType)
			l.Description = mining.Advice(l) + " It was withdrawn from " + taskType + ", where it harmed."
			g.revise(l, l.Status, "its trial points to harm in "+taskType)
			if old := g.byID[part.Key()]; old != nil {
				part = old
			} else {
				part.Description = mining.Advice(part)
				g.add(part, wire.Candidate, "split from "+l.ID)
			}

			low, high := t.Comparison.Interval()
			estimate := mining.Estimate(metric, t.Comparison, low, high)
			estimate.Metric = metric
			estimate.Withheld = t.Without
			part.Evidence.Trial = ownEstimate(part, estimate)
			setOdds(part, t)
			overturn(g, part, reading.Metric, t, cycle)
			return true
		}
	}

	return false
}
