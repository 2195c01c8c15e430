package lifecycle_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
)

// truth is what a rule really does: a factor on tokens, and a change in the chances of success and of a correction.
type truth struct {
	tokens, success, corrections float64
	// labelled is set if runs say how they ended, and blind if nothing tells a big task from a small one.
	labelled, blind, noTokens bool
}

// project is a simulated one, with rules on trial.
type project struct {
	*lifecycle.Ledger
	random       *rand.Rand
	observations map[*model.Lesson][]model.Observation
	cycle        int
}

func newProject(seed uint64) *project {
	return &project{
		Ledger: lifecycle.Open(nil, new(config.Default()), time.Now()),
		random: rand.New(rand.NewPCG(seed, 13)), observations: map[*model.Lesson][]model.Observation{},
	}
}

func (p *project) rule(tb testing.TB, text string) *model.Lesson {
	tb.Helper()

	l := &model.Lesson{Pattern: wire.Pattern{Description: text}}
	require.NoError(tb, p.Write(l))
	return l
}

// work does a day's tasks, whose sizes differ twentyfold by their area, and then judges the rule.
func (p *project) work(l *model.Lesson, tasks int, effect truth) {
	p.cycle++
	for range tasks {
		chance := trial.Chance(l, config.Default().Trials)
		draw := model.Draw{PatternID: l.ID, Chance: chance, Served: p.random.Float64() < chance}
		got := truth{tokens: 1}
		if draw.Served {
			got = effect
		}

		area := p.random.IntN(8)
		run := &model.Run{Steps: []model.Step{{Refused: p.random.Float64() < 0.1+got.corrections}}}
		if !effect.noTokens {
			run.Tokens = new(20_000 * math.Exp(3*float64(area)/7+0.4*p.random.NormFloat64()) * got.tokens)
		}
		if !effect.blind {
			run.Attributes = map[string]string{"area": fmt.Sprint(area)}
		}
		if effect.labelled {
			run.Score = new(map[bool]float64{true: 1}[p.random.Float64() < 0.5+got.success])
		}

		o := trial.Observe(run, l, draw, nil)
		o.Task = fmt.Sprint(p.random.Uint64())
		o.Night = p.cycle
		p.observations[l] = append(p.observations[l], o)
	}
	p.Judge(l, p.observations[l], p.cycle)
}

// decide works until a rule's trial ends or has had most tasks, and returns how many it took.
func (p *project) decide(l *model.Lesson, most int, effect truth) int {
	for l.Status == wire.Trial && len(p.observations[l]) < most {
		p.work(l, max(10, len(p.observations[l])/10), effect)
	}
	return len(p.observations[l])
}

func TestWhatGradedMeasuresDecide(t *testing.T) {
	const seeds = 20
	for name, c := range map[string]struct {
		effect truth
		tasks  int
		wanted wire.Status
		least  int
	}{
		"a saving is proven":                   {truth{tokens: 0.7}, 500, wire.Proven, 16},
		"a waste is retired":                   {truth{tokens: 1.4}, 120, wire.Retired, 19},
		"a saving that loses tasks":            {truth{tokens: 0.6, success: -0.2, labelled: true}, 600, wire.Retired, 19},
		"a saving that annoys its user":        {truth{tokens: 0.6, corrections: 0.25}, 600, wire.Retired, 19},
		"more successes are worth some tokens": {truth{tokens: 1.1, success: 0.3, labelled: true}, 600, wire.Proven, 15},
	} {
		right := 0
		for seed := range uint64(seeds) {
			p := newProject(seed)
			l := p.rule(t, "Read the map first.")
			if p.decide(l, c.tasks, c.effect); l.Status == c.wanted {
				right++
			}
		}
		assert.GreaterOrEqual(t, right, c.least, name)
	}
}

func TestAdviceMustSaveMoreThanItsOwnTokens(t *testing.T) {
	p := newProject(1)
	l := p.rule(t, "Read the map first.")
	for range 8000 {
		l.Description += " And again."
	}

	p.decide(l, 600, truth{tokens: 0.85})
	assert.NotEqual(t, wire.Proven, l.Status)
	assert.Negative(t, l.Evidence.Trial.Effect)
}

// falseProofs returns the share of projects in which any of many idle rules is ever proven.
func falseProofs(tb testing.TB, projects, rules, tasks int) float64 {
	tb.Helper()

	fooled := 0.0
	for seed := range uint64(projects) {
		p := newProject(seed)
		for i := range rules {
			p.decide(p.rule(tb, fmt.Sprint("Rule ", i)), tasks, truth{tokens: 1, labelled: i%2 == 0})
		}
		if p.Moved(wire.Proven) > 0 {
			fooled++
		}
	}

	return fooled / float64(projects)
}

func TestFalseProofsStayWithinTheProjectsBudget(t *testing.T) {
	assert.LessOrEqual(t, falseProofs(t, 20, 6, 100), config.Default().Trials.FalseProof)

	spent := 0.0
	for number := 1; number <= 100_000; number++ {
		spent += trial.Level(0.05, number)
	}
	assert.InDelta(t, 0.05, spent, 1e-5)
}

// calibration sorts every cycle's confidence into fifths, and returns for each the mean confidence and the share of rules that do help.
// Of the rules, 40% save tokens, 45% do nothing and 15% waste them.
func calibration(tb testing.TB, rules int) (said, found, counts [5]float64) {
	tb.Helper()

	for seed := range uint64(rules) {
		p := newProject(seed)
		l := p.rule(tb, "Read the map first.")

		effect := truth{tokens: 1}
		size := 0.03 + 0.3*p.random.Float64()
		switch kind := p.random.Float64(); {
		case kind < 0.4:
			effect.tokens = math.Exp(-size)
		case kind < 0.55:
			effect.tokens = math.Exp(size)
		}

		for cycle := 0; cycle < 6 && l.Status.Served(); cycle++ {
			p.work(l, 30, effect)
			fifth := min(4, int(5*l.Confidence))
			counts[fifth]++
			said[fifth] += l.Confidence
			if effect.tokens < 1 {
				found[fifth]++
			}
		}
	}

	for i, n := range counts {
		said[i] /= n
		found[i] /= n
	}
	return said, found, counts
}

func TestConfidenceIsCalibrated(t *testing.T) {
	said, found, _ := calibration(t, 400)
	assert.InDeltaSlice(t, said[:], found[:], 0.15)
}

func TestATrialSaysHowFarItIs(t *testing.T) {
	p := newProject(2)
	l := p.rule(t, "Read the map first.")

	p.work(l, 4, truth{tokens: 0.85})
	assert.Equal(t, 4, l.Evidence.Progress.Tasks)
	assert.Nil(t, l.Evidence.Trial)

	p.work(l, 96, truth{tokens: 0.85})
	foretold := 100 + l.Evidence.Progress.MoreTasks
	assert.Less(t, l.Evidence.Trial.Low, l.Evidence.Trial.High)

	took := p.decide(l, 5000, truth{tokens: 0.85})
	assert.InDelta(t, 0, math.Log(float64(foretold)/float64(took)), math.Log(4))
	assert.Zero(t, l.Evidence.Progress.MoreTasks)
	assert.Positive(t, l.Evidence.Trial.Low, "a proven pattern's interval is clear of 0")
}

func newFix(t *testing.T, g *lifecycle.Ledger) *model.Lesson {
	t.Helper()

	l := &model.Lesson{Pattern: wire.Pattern{Actions: []string{"just check"}}, When: model.Conditions{Errors: []string{"no rule for check"}}}
	require.NoError(t, g.Write(l))
	return l
}

func TestTheSameStepsScoreTheSameInBothArms(t *testing.T) {
	l := newFix(t, newProject(1).Ledger)
	other := l.Variant()
	other.Actions = []string{"make verify"}

	lines := []string{"ls", "make check !! no rule for check", "just check", "just check !! Error: no justfile", "make verify", "git push ?? no"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var steps []string
		for range 1 + random.IntN(8) {
			steps = append(steps, lines[random.IntN(len(lines))])
		}
		run := feature.Derive(runtest.Experience(1, steps...))

		afterError := random.IntN(2) == 0
		served := trial.Observe(run, l, model.Draw{Served: true, Chance: 0.5, AfterError: afterError}, nil)
		withheld := trial.Observe(run, l, model.Draw{Chance: 0.5, AfterError: afterError}, nil)
		otherAdvice := trial.Observe(run, other, model.Draw{Served: true, Chance: 0.5, AfterError: afterError}, nil)

		assert.Equal(t, served.Measures, withheld.Measures, steps)
		assert.Equal(t, served.Known, withheld.Known, steps)
		for _, metric := range []model.Metric{wire.Steps, wire.FailedSteps, wire.Corrections} {
			assert.InDelta(t, served.Measures[metric], otherAdvice.Measures[metric], 0, steps)
		}
	}
}

func TestAFixWhoseCommandKeepsFailingIsRetired(t *testing.T) {
	for outcome, wanted := range map[string]wire.Status{" !! Error: no justfile": wire.Retired, " !! 2 failed, 9 passed": wire.Trial, "": wire.Trial} {
		p := newProject(1)
		l := newFix(t, p.Ledger)

		var observations []model.Observation
		for i := range 5 {
			run := feature.Derive(runtest.Experience(i, "make check !! no rule for check", "just check"+outcome))
			o := trial.Observe(run, l, model.Draw{Served: true, Chance: 0.5, AfterError: true}, nil)
			o.Task = run.Task
			observations = append(observations, o)
		}

		p.Judge(l, observations, 1)
		assert.Equal(t, wanted, l.Status, outcome)
	}
}

// BenchmarkProof prints two tables of docs/reference/benchmarks.md.
func BenchmarkProof(b *testing.B) {
	const seeds, most = 100, 20_000

	for b.Loop() {
		for _, effect := range []truth{
			{tokens: 0.5}, {tokens: 0.7}, {tokens: 0.8}, {tokens: 0.9}, {tokens: 0.5, blind: true}, {tokens: 0.7, blind: true}, {tokens: 0.8, blind: true},
			{tokens: 1.4}, {tokens: 1.2},
			{tokens: 1, success: 0.2, labelled: true, noTokens: true}, {tokens: 1, success: 0.1, labelled: true, noTokens: true},
			{tokens: 1, success: 0.05, labelled: true, noTokens: true},
		} {
			var took []int
			for seed := range uint64(seeds) {
				p := newProject(seed)
				l := p.rule(b, "Read the map first.")
				if tasks := p.decide(l, most, effect); (l.Status == wire.Proven) == (effect.tokens <= 1) && l.Status != wire.Trial {
					took = append(took, tasks)
				}
			}
			slices.Sort(took)
			fmt.Printf("%+v: right in %d of %d; median %d tasks, nine in ten by %d\n", effect, len(took), seeds, took[len(took)/2], took[len(took)*9/10])
		}

		fmt.Printf("projects with a false proof among 20 idle rules of 500 tasks: %.3f\n", falseProofs(b, 200, 20, 500))
		said, found, counts := calibration(b, 4000)
		fmt.Printf("confidence %.2f\nhelps      %.2f\nnights     %.0f\n", said, found, counts)
	}
}
