package trial

import (
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

const (
	// mainShare is the part of a trial's level that goes to its main measure. The others share the rest.
	mainShare = 0.85
	// harmLevel is the level for findings against a lesson. Withdrawing a good one costs less than proving a bad one.
	harmLevel = 0.05
	// A saving is proof only once it is about 90% sure (guardZ) to cost less than guardMargin in success or in corrections.
	guardZ, guardMargin = 1.28, 0.05
	// negligible is the effect, in standard deviations of the outcome, below which a lesson is not worth serving.
	negligible = 0.04
)

// Level is the share of a project's budget for false proofs that its nth trial may spend. The shares add up to the budget.
func Level(budget float64, number int) float64 {
	// This spreads the budget over the first dozen trials, where the first would otherwise take half.
	const spread = 3
	n := float64(number)
	return budget * spread / ((n + spread - 1) * (n + spread))
}

// LevelAfter adds to a trial's Level its part of what the trials with the given numbers handed on when they ended in proof.
//
// As in Holm's method, that keeps the budget: until the first false proof, only shares of lessons that truly help have been handed on.
// They go in equal parts to the earliest trials without a proof, since a late trial's own share is too small to prove a small effect.
func LevelAfter(budget float64, number int, proven []int) float64 {
	const heirs = 20

	freed, place := 0.0, number
	for _, other := range proven {
		freed += Level(budget, other)
		if other < number {
			place--
		}
	}

	if place > heirs {
		return Level(budget, number)
	}
	return Level(budget, number) + freed/heirs
}

// Effect is a trial's comparison on one measure.
type Effect struct {
	Reading
	stats.Trial
	// level is the chance of a false proof that this measure may spend.
	level float64
	// price is what the advice's own tokens cost, on the measure's scale.
	price float64
}

// isGuard reports whether the measure is one that no saving may outweigh.
func (e Effect) isGuard() bool { return e.Metric == wire.Success || e.Metric == wire.Corrections }

// showsHelp reports whether the measure is proof by itself.
func (e Effect) showsHelp() bool {
	low, _ := e.Interval(e.level)
	return e.Informative() && low > e.price
}

func (e Effect) showsHarm() bool {
	_, high := e.Interval(harmLevel)
	return e.Informative() && high < 0
}

// Estimate states the effect in its own unit, less the advice's own tokens. Its interval is the one that proof is judged by.
func (e Effect) Estimate() model.Estimate {
	low, high := e.Interval(e.level)
	net := e.Comparison
	net.Effect -= e.price

	estimate := mining.Estimate(e.Metric, net, low-e.price, high-e.price)
	estimate.Metric = e.Metric
	estimate.Withheld = e.Without
	return estimate
}

// Since returns the same comparison on the tasks from a cycle on.
func (e Effect) Since(cycle int) Effect {
	e.Reading = e.Reading.Since(cycle)
	e.Trial = e.Weigh()
	return e
}

// Result is a trial on every measure that most of its tasks have, the main one first.
type Result []Effect

// Compare reads a lesson's trial. Which measures it uses depends on what the runs record, and not on how they came out.
func Compare(l *model.Lesson, observations []model.Observation, level float64) Result {
	var result Result
	add := func(metrics []model.Metric) {
		for _, metric := range metrics {
			if !slices.ContainsFunc(result, func(e Effect) bool { return e.Metric == metric }) && mostlyHave(observations, metric) {
				reading := Read(metric, observations)
				result = append(result, Effect{Reading: reading, Trial: reading.Weigh()})
			}
		}
	}

	// Runs that lack what a contrast claims to improve are judged as any others.
	if own := kinds.Of(l).Measures(l); mostlyHave(observations, own[0]) {
		add(own)
	} else {
		add(kind.Usual{}.Measures(l))
	}

	for i := range result {
		e := &result[i]
		switch {
		case len(result) == 1:
			e.level = level
		case i == 0:
			e.level = level * mainShare
		default:
			e.level = level * (1 - mainShare) / float64(len(result)-1)
		}

		if e.Metric == wire.Tokens && e.Informative() {
			e.price = math.Log1p(float64(l.Tokens()) / math.Exp(-e.Baseline))
		}
	}

	return result
}

func mostlyHave(observations []model.Observation, metric model.Metric) bool {
	have := 0
	for _, o := range observations {
		if _, isKnown := o.Measures[metric]; isKnown {
			have++
		}
	}
	return 2*have > len(observations)
}

// Lead returns the measure that speaks for the trial: a guard that shows something, else any that shows help,
// else the first whose outcomes vary. It reports whether there is one.
func (r Result) Lead() (Effect, bool) {
	for _, speaks := range []func(Effect) bool{
		func(e Effect) bool { return e.isGuard() && e.showsHarm() },
		func(e Effect) bool { return e.isGuard() && e.showsHelp() },
		Effect.showsHelp,
		// What a lesson costs does not count against it while it seems to make more tasks succeed.
		func(e Effect) bool { return e.Metric == wire.Success && e.Z() > 1 && r[0].Effect < 0 },
		func(e Effect) bool { return e.Informative() },
	} {
		if at := slices.IndexFunc(r, speaks); at >= 0 {
			return r[at], true
		}
	}
	return Effect{}, false
}

// Verdict says what the trial shows.
func (r Result) Verdict() wire.Verdict {
	lead, found := r.Lead()
	switch {
	case !found:
		return wire.Undecided
	case lead.showsHarm():
		return wire.Harms
	case lead.showsHelp() && !slices.ContainsFunc(r, func(other Effect) bool { return other.vetoes(lead) }):
		return wire.Helps
	case !slices.ContainsFunc(r, func(e Effect) bool { return (e.Metric == lead.Metric || e.Metric == wire.Success) && e.mayHelp() }):
		return wire.NoEffect
	default:
		return wire.Undecided
	}
}

// vetoes reports whether this measure keeps another's gain from being proof.
func (e Effect) vetoes(gain Effect) bool {
	switch {
	case e.Metric == gain.Metric || !e.Informative():
		return false
	case e.isGuard() && !gain.isGuard():
		return e.Effect-guardZ*e.SE < -guardMargin
	case e.isGuard(), e.Metric == wire.Tokens && !gain.isGuard():
		return e.Z() < -guardZ
	default:
		return false
	}
}

func (e Effect) mayHelp() bool {
	_, high := e.Interval(harmLevel)
	return e.Informative() && high-e.price >= negligible*e.Spread
}

// Estimates returns the lead's estimate and then the others', for the measures whose outcomes vary.
func (r Result) Estimates() []model.Estimate {
	lead, found := r.Lead()
	if !found {
		return nil
	}

	estimates := []model.Estimate{lead.Estimate()}
	for _, e := range r {
		if e.Metric != lead.Metric && e.Informative() {
			estimates = append(estimates, e.Estimate())
		}
	}
	return estimates
}

// Progress says how far the trial is. The observations are the ones that it was read from, and served is the share of tasks that get the advice.
func (r Result) Progress(observations []model.Observation, served float64) wire.Progress {
	// Before there is an estimate, a large effect is assumed. After, it is taken to be at least a small one.
	const tasksForLargeEffect, smallEffect = 60, 0.1

	progress := wire.Progress{Tasks: len(model.GroupBy(observations, func(o model.Observation) string { return o.Task }))}
	if r.Verdict() != wire.Undecided {
		return progress
	}

	needed := int(tasksForLargeEffect / (4 * max(0.01, served*(1-served))))
	if lead, found := r.Lead(); found {
		needed = lead.TasksToShow(max(math.Abs(lead.Effect-lead.price), smallEffect*lead.Spread), lead.level)
	}
	progress.MoreTasks = roughly(max(needed-progress.Tasks, progress.Tasks/10, 2*stats.MinArm))

	if progress.Tasks > 0 {
		days := observations[len(observations)-1].Time.Sub(observations[0].Time).Hours() / 24
		progress.Days = math.Ceil(float64(progress.MoreTasks) * max(1, days) / float64(progress.Tasks))
	}
	return progress
}

// roughly rounds up to two figures, and to tens at least.
func roughly(n int) int {
	step := 10
	for n > 100*step {
		step *= 10
	}
	return (n + step - 1) / step * step
}

// Worth compares the tasks that got advice with those that got none. The observations are those of model.AllAdvice.
func Worth(observations []model.Observation, chanceOfAdvice float64) wire.Worth {
	result := Compare(&model.Lesson{}, observations, harmLevel)
	return wire.Worth{
		Verdict: result.Verdict(), Estimates: model.NotNil(result.Estimates()), Progress: result.Progress(observations, chanceOfAdvice), Off: chanceOfAdvice == 1,
	}
}
