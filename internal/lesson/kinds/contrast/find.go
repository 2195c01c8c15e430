package contrast

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	maxActions = 200
	// robustZ is what a finding must keep when a rival explanation is held equal.
	robustZ = 2
	// plainBonus is how much stronger, in z, a narrower claim must be to be preferred.
	plainBonus = 1
)

// Options sets the bar for a finding.
type Options struct {
	MinSupport int
	// Level is the false discovery rate that this look may spend.
	Level  float64
	Topics []model.Topic
	// Known is every stored lesson. What they explain or forbid is not found again.
	Known []*model.Lesson
}

// family groups the tests that share a part of the error budget.
type family struct {
	breadth    breadth
	efficiency bool
}

// budget favours plain claims about success, which are few and the likeliest to be true.
var budget = map[family]float64{
	{wholeType, false}: 0.45, {wholeType, true}: 0.1,
	{partOfType, false}: 0.25, {partOfType, true}: 0.05,
	{acrossTypes, false}: 0.12, {acrossTypes, true}: 0.03,
}

// finding is one action in one scope, turned so that its effect is positive.
type finding struct {
	scope
	stats.Comparison
	family family
}

// Find returns new lessons of the form "under these conditions, runs with (or without) this action end better".
func Find(ctx context.Context, h mining.History, o Options) (lessons []*model.Lesson, tested int, err error) {
	findings, err := testAll(ctx, h, o)
	if err != nil {
		return nil, 0, err
	}

	cost := costs(findings)
	claims := make([]stats.Claim, len(findings))
	for i, f := range findings {
		claims[i] = stats.Claim{Cost: cost(f.family, f.Z()), Subject: model.Hash(slices.Concat(f.Mentions(), f.TaskTypes)...)}
	}
	cutoff := stats.Cutoff(claims, o.Level)
	passes := func(f *finding) bool { return f.Z() > 0 && cost(f.family, f.Z()) <= cutoff }

	strong := model.Filter(findings, passes)
	slices.SortStableFunc(strong, func(a, b *finding) int { return cmp.Compare(b.rank(), a.rank()) })

	done := model.Set(h.Frequent(1, func(r *mining.Row) []string { return r.Actions })...)
	isDone := func(action string) bool { _, found := slices.BinarySearch(done, action); return found }
	known := model.Filter(o.Known, func(l *model.Lesson) bool {
		return l.Kind == Name && (l.Live() || l.Blocks()) && slices.ContainsFunc(l.Mentions(), isDone)
	})

	for _, f := range strong {
		if err := throttle.Breathe(ctx); err != nil {
			return nil, 0, err
		}

		all := f.rows
		f.leaveOut(known)
		if !passes(f) || f.isSymptom() || f.isExplainedBy(known) || f.tradesAwaySuccess() {
			continue
		}

		if l := f.lesson(all); l != nil && !slices.ContainsFunc(known, func(k *model.Lesson) bool { return k.Forbids(l) }) {
			Support(h, l, f.Comparison)
			lessons = append(lessons, l)
			known = append(known, l)
		}
	}

	return lessons, len(findings), nil
}

func testAll(ctx context.Context, h mining.History, o Options) ([]*finding, error) {
	var findings []*finding
	for _, s := range scopes(h, o.Topics) {
		actions := s.rows.Frequent(o.MinSupport, func(r *mining.Row) []string { return r.Actions })
		for _, metric := range []model.Metric{wire.Success, wire.Duration, wire.Cost} {
			table := tabulate(s.rows, metric)
			for _, action := range actions[:min(len(actions), maxActions)] {
				if err := throttle.Breathe(ctx); err != nil {
					return nil, err
				}

				f := s.test(action, metric, table)
				if min(f.With, f.Without) >= o.MinSupport && f.Tasks >= minScopeTasks {
					findings = append(findings, f)
				}
			}
		}
	}

	return findings, nil
}

// test compares the runs with an action and those without it, and advises whichever does better.
func (s scope) test(action string, metric model.Metric, table *table) *finding {
	f := &finding{scope: s, family: family{s.breadth, metric != wire.Success}, Comparison: table.compare(action)}
	f.Kind = Name
	f.Source = wire.FromExperience
	f.Evidence.Metric = metric
	f.Actions = []string{action}

	if s.breadth == wholeType && f.Tasks > 0 {
		if recent, drifted := s.rows.Current(metric, f.exposure()); drifted {
			f.Comparison = recent
			f.rows = f.rows.Where(mining.IsRecent)
		}
	}

	if f.Effect < 0 {
		f.Comparison = f.Reversed()
		f.Actions, f.Avoid = nil, f.Actions
	}
	return f
}

// costs returns the function that prices a z-score: its two-sided p-value over the test's share of the budget.
func costs(findings []*finding) func(family, float64) float64 {
	sizes := map[family]float64{}
	total := 0.0
	for _, f := range findings {
		sizes[f.family]++
		if sizes[f.family] == 1 {
			total += budget[f.family]
		}
	}
	return func(f family, z float64) float64 { return 2 * stats.Tail(z) * sizes[f] * total / budget[f] }
}

func (f *finding) exposure() mining.Exposure { return mining.Following(f.Actions, f.Avoid) }

// rank puts success before efficiency, single task types before pooled ones, and then the stronger first.
func (f *finding) rank() float64 {
	const tier = 1e6
	rank := f.Z() + map[breadth]float64{wholeType: plainBonus, acrossTypes: -tier}[f.breadth]
	if f.family.efficiency {
		rank -= 2 * tier
	}
	return rank
}

// leaveOut retests without the runs that a known lesson on the same action already speaks for.
func (f *finding) leaveOut(known []*model.Lesson) {
	same := model.Filter(known, func(k *model.Lesson) bool {
		return k.SameAdvice(&f.Lesson) || !k.Blocks() && model.Overlap(k.Mentions(), f.Mentions())
	})
	if len(same) > 0 {
		f.rows = f.rows.Where(func(r *mining.Row) bool {
			return !slices.ContainsFunc(same, func(k *model.Lesson) bool { return k.Applies(r.Situation()) })
		})
	}
	f.Comparison, _ = f.rows.Current(f.Evidence.Metric, f.exposure())
}

// isSymptom reports whether the action merely marks how long a run was, or how it ended.
func (f *finding) isSymptom() bool {
	return IsClosingMove(f.rows, f.Mentions()[0]) || IsSymptom(f.rows, &f.Lesson) || IsLengthEffect(f.rows, &f.Lesson, f.Comparison)
}

// isExplainedBy reports whether the action only travels with one that a lesson already names.
func (f *finding) isExplainedBy(known []*model.Lesson) bool {
	return slices.ContainsFunc(known, func(k *model.Lesson) bool {
		if k.Blocks() || k.Evidence.Metric != f.Evidence.Metric || len(k.Mentions()) != 1 ||
			model.Overlap(k.Mentions(), f.Mentions()) || !k.Meets(&f.Lesson) {
			return false
		}

		other := k.Mentions()[0]
		return f.rows.CompareWithin(f.Evidence.Metric, f.exposure(), 2, func(r *mining.Row) int {
			if r.Did(other) && k.Applies(r.Situation()) {
				return 1
			}
			return 0
		}).Z() < robustZ
	})
}

// tradesAwaySuccess reports whether a saving comes with more failures, as giving up early does.
func (f *finding) tradesAwaySuccess() bool {
	return f.family.efficiency && f.rows.Compare(wire.Success, f.exposure()).Z() < -robustZ
}

// lesson narrows a finding to the task types and agents that its evidence speaks for.
func (f *finding) lesson(all mining.History) *model.Lesson {
	l := f.Lesson
	if f.breadth == acrossTypes {
		byType := f.rows.ByTaskType()
		l.TaskTypes = model.Filter(model.SortedKeys(byType), func(taskType string) bool {
			return taskType != "" && byType[taskType].Compare(l.Evidence.Metric, f.exposure()).Z() > 0.5
		})
		if len(l.TaskTypes) < 2 {
			return nil
		}
	}

	NarrowToTried(all, &l)
	l.Status = wire.Candidate
	return &l
}

// NarrowToTried leaves out of a lesson the agents that never tried its actions. They get it by transfer, with trials of their own.
func NarrowToTried(h mining.History, l *model.Lesson) {
	// The agents that work in one repository share its lessons.
	inRepository := slices.ContainsFunc(h, func(r *mining.Row) bool { return r.Conversation != "" })
	if len(l.Actions) == 0 || len(l.AgentTypes) > 0 || inRepository {
		return
	}

	byAgent := h.Under(l).ByAgent()
	tried := model.Filter(model.SortedKeys(byAgent), func(agent string) bool { return !byAgent[agent].Untried(l.Actions) })
	if len(tried) < len(byAgent) {
		l.AgentTypes = tried
	}
}
