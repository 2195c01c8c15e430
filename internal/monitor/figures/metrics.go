package figures

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const (
	highConfidence = 0.9
	// baselineRuns is the least that a baseline, or what is compared with it, rests on.
	baselineRuns = 30
	// nearestTrials is how many trials get a recommendation.
	nearestTrials = 3
)

// Period is what is stored about a span of time.
type Period struct {
	From, To time.Time
	// Lessons are all of the project's, and Tallies those of the period's days.
	Lessons []*model.Lesson
	Tallies []model.Tally
	// New holds the ids of the lessons that were first served or held in the period.
	New    map[string]bool
	Impact Impact
	Cycles model.CycleCosts
	// HourlyCost is the price of an hour of cycles, and 0 if none is set.
	HourlyCost float64
}

func count(name, label string, n int, known bool, missing string) wire.Figure {
	return mean(name, label, wire.Count, float64(n), map[bool]int{true: 1}[known], missing)
}

func share(name, label string, part, whole int, missing string) wire.Figure {
	f := mean(name, label, wire.Share, float64(part), whole, missing)
	if whole > 0 {
		f.Note = fmt.Sprintf("%d of %d", part, whole)
	}
	return f
}

func mean(name, label string, unit wire.Unit, total float64, n int, missing string) wire.Figure {
	if n == 0 {
		return wire.Figure{Name: name, Label: label, Unit: unit, Note: missing}
	}
	return wire.Figure{Name: name, Label: label, Unit: unit, Value: new(mining.Round(total / float64(n)))}
}

// standing counts lessons by what has become of them. A merged one is neither a success nor a failure.
type standing struct{ all, served, proven, refuted, confident, actionable int }

func standingOf(lessons []*model.Lesson) (s standing) {
	add := func(counter *int, holds bool) {
		if holds {
			*counter++
		}
	}

	for _, l := range lessons {
		served := l.Status.Served()
		add(&s.all, l.Verdict != model.ByMerge)
		add(&s.served, served)
		add(&s.proven, l.Status == wire.Proven)
		add(&s.refuted, l.Status == wire.Retired && l.Verdict == model.ByTrial)
		add(&s.confident, served && l.Confidence >= highConfidence)
		add(&s.actionable, served && len(l.Mentions()) > 0)
	}

	return s
}

// Metrics computes the five groups. Quality and transfer describe the lessons as they stand at the period's end.
func (p Period) Metrics() wire.Metrics {
	const noCycle, noneServed, undecided = "no cycle ended in this period", "no lesson is served", "no trial is decided yet"
	c := p.Cycles
	now := standingOf(p.Lessons)
	ended := c.Completed + c.Woken + c.Failed
	found := model.GroupBy(model.Filter(p.Lessons, func(l *model.Lesson) bool { return p.New[l.ID] }),
		func(l *model.Lesson) wire.Source { return l.Source })
	learned := len(found[wire.FromExperience]) + len(found[wire.FromDream])
	copies := standingOf(model.Filter(p.Lessons, func(l *model.Lesson) bool { return l.Origin != nil }))
	cost := mean("cycleCost", "Cost of the cycles", wire.Dollars, c.Milliseconds/3.6e6*p.HourlyCost, min(1, ended), noCycle)
	if p.HourlyCost == 0 {
		cost.Value = nil
		cost.Note = "monitor.hourlyCost is not set"
	}

	return wire.Metrics{
		From: p.From, To: p.To, Recommendations: model.NotNil(p.recommend()),
		Discovery: []wire.Figure{
			count("new", "New lessons", len(p.New), ended > 0 || len(p.New) > 0, noCycle),
			count("patterns", "New lessons learned from history", learned, ended > 0, noCycle),
			count("dreamed", "New lessons from dreams", len(found[wire.FromDream]), ended > 0, noCycle),
			mean("discoveryRate", "Lessons learned per cycle", wire.Count, float64(learned), ended, noCycle),
		},
		Quality: []wire.Figure{
			count("served", "Lessons served", now.served, len(p.Lessons) > 0, "no lesson yet"),
			count("proven", "Lessons proven", now.proven, len(p.Lessons) > 0, "no lesson yet"),
			share("accuracy", "Finished trials in which the lesson helped", now.proven, now.proven+now.refuted, undecided),
			share("highConfidence", "Served lessons that very likely help", now.confident, now.served, noneServed),
			share("actionable", "Served lessons that say what to do", now.actionable, now.served, noneServed),
		},
		Transfer: []wire.Figure{
			count("transfers", "Lessons passed to other agents", len(found[wire.FromTransfer]), ended > 0 || len(found[wire.FromTransfer]) > 0, noCycle),
			share("adoption", "Passed-on lessons still served", copies.served, copies.all, "no transfer yet"),
			share("transferSuccess", "Passed-on lessons that helped", copies.proven, copies.proven+copies.refuted, undecided),
		},
		Impact: append(p.Impact.figures(), p.beforeAndAfter()...),
		System: []wire.Figure{
			count("cycles", "Cycles", ended, ended > 0, noCycle),
			share("completion", "Cycles that completed", c.Completed, ended, noCycle),
			share("woken", "Cycles that were woken", c.Woken, ended, noCycle),
			share("errorRate", "Cycles that failed", c.Failed, ended, noCycle),
			mean("cycleDuration", "Mean length of a cycle", wire.Milliseconds, c.Milliseconds, ended, noCycle),
			mean("cycleTime", "Time in cycles", wire.Milliseconds, c.Milliseconds, min(1, ended), noCycle),
			count("tokens", "Language model tokens", c.Tokens, c.Tokens > 0, "no language model was used"),
			cost,
		},
	}
}

func (p Period) beforeAndAfter() []wire.Figure {
	change := wire.Figure{Name: "successChange", Label: "Change in success, from the first day to the last", Unit: wire.Points, Note: "it needs two days with outcomes"}
	if days := Daily(p.Tallies, model.Score); len(days) > 1 {
		change.Value = new(mining.Round(days[len(days)-1].Value - days[0].Value))
		change.Note = "before and after, not randomised"
	}

	coverage := wire.Figure{Name: "coverage", Label: "Mean change in coverage", Unit: wire.Count, Note: "no run records it"}
	coverage.Value = model.Total(p.Tallies).Mean(model.Coverage)
	if coverage.Value != nil {
		coverage.Note = "as recorded, not randomised"
	}
	return []wire.Figure{change, coverage}
}

// TasksNeeded estimates how many more tasks would prove a lesson, if its effect is what it now seems. It is 0 if none would.
func TasksNeeded(p wire.Pattern) int {
	if p.Status != wire.Trial || p.Evidence.Trial == nil || p.Evidence.Trial.Effect <= 0 || p.Evidence.Progress == nil {
		return 0
	}
	return p.Evidence.Progress.MoreTasks
}

func (p Period) recommend() (advice []string) {
	byStatus := model.GroupBy(p.Lessons, func(l *model.Lesson) wire.Status { return l.Status })
	runs := model.Total(p.Tallies)
	if held := len(byStatus[wire.Held]); held > 0 {
		advice = append(advice, "Approve or retire "+model.Count(held, "held lesson")+": `nightlearn patterns list --status held`.")
	}
	if n := runs.Count(model.Runs); runs.Count(model.Score) < n/2 && runs.Count(model.Score) > 0 {
		advice = append(advice, fmt.Sprintf("Only %.0f of %.0f runs say how they ended. Send `success`, so that trials can measure it.", runs.Count(model.Score), n))
	}

	onTrial := byStatus[wire.Trial]
	if untried := model.Filter(onTrial, func(l *model.Lesson) bool { return l.Evidence.Trial == nil && !l.IsNeverWithheld() }); len(untried) > 0 {
		advice = append(advice, fmt.Sprintf("Trials have no comparison yet for %s. They fill as agents call `recall` and quote its `recallId`.",
			model.Count(len(untried), "lesson")))
	}

	near := model.Filter(onTrial, func(l *model.Lesson) bool { return TasksNeeded(l.Pattern) > 0 })
	slices.SortStableFunc(near, func(a, b *model.Lesson) int { return TasksNeeded(a.Pattern) - TasksNeeded(b.Pattern) })
	for _, l := range near[:min(len(near), nearestTrials)] {
		advice = append(advice, fmt.Sprintf("About %d more tasks would prove lesson %s, if its effect holds.", TasksNeeded(l.Pattern), l.ID))
	}

	if Fit("success", wire.Share, Daily(p.Tallies, model.Score)).Direction == plateau {
		advice = append(advice, "Success has levelled off. Give it something new to try: `nightlearn patterns add`, or `nightlearn dream run --about TEXT`.")
	}
	if gain := p.Impact[wire.Success]; gain.Total+gain.Margin < 0 {
		advice = append(advice, "Advice has lowered success in this period. Turn on `trials.rollout` or `learning.review`.")
	}
	return advice
}

// Baselines compares each agent type's first runs on each task type with its latest, in whole days and nights.
func Baselines(tallies []model.Tally) (all []wire.Baseline) {
	averages := func(s model.Sums) wire.Averages {
		return wire.Averages{
			Runs: int(s.Count(model.Runs)), WithOutcome: int(s.Count(model.Score)),
			Success: s.Mean(model.Score), Duration: s.Mean(model.Duration), CostUSD: s.Mean(model.Cost),
		}
	}

	for key, own := range model.GroupBy(tallies, func(t model.Tally) [2]string { return [2]string{t.Agent, t.TaskType} }) {
		slices.SortFunc(own, func(a, b model.Tally) int { return cmp.Or(a.Night-b.Night, a.Day.Compare(b.Day)) })
		var first, latest model.Sums
		for ; len(own) > 0 && first.Count(model.Runs) < baselineRuns; own = own[1:] {
			first = first.Plus(own[0].Sums, 1)
		}

		for ; len(own) > 0 && latest.Count(model.Runs) < baselineRuns; own = own[:len(own)-1] {
			latest = latest.Plus(own[len(own)-1].Sums, 1)
		}
		b := wire.Baseline{AgentType: key[0], TaskType: key[1], First: averages(first)}
		if latest.Count(model.Runs) >= baselineRuns {
			b.Latest = new(averages(latest))
		}
		if b.First.Runs > 0 {
			all = append(all, b)
		}
	}

	slices.SortFunc(all, func(a, b wire.Baseline) int {
		return cmp.Or(cmp.Compare(a.AgentType, b.AgentType), cmp.Compare(a.TaskType, b.TaskType))
	})
	return all
}
