// Package simulation is a made-up fleet whose true causes are known, for the demo, tests and benchmarks.
// It talks to Nightlearn only through the public client.
package simulation

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client"
)

// obedience is how often an agent does as it is advised.
const obedience = 0.9

// Fleet is a seeded world. It is not safe for concurrent use.
type Fleet struct {
	// Turned makes one helpful action harmful.
	Turned bool
	// Inert makes no action matter.
	Inert bool
	// Date is when the runs take place.
	Date time.Time

	random *rand.Rand
	jobs   []job
	skill  map[string]float64
	count  int
}

// New makes a fleet.
func New(seed uint64) *Fleet {
	f := &Fleet{random: rand.New(rand.NewPCG(seed, 0x5eed)), jobs: jobs(), skill: map[string]float64{}, Date: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	for _, j := range f.jobs {
		for _, agent := range j.agents {
			f.skill[agent] = 0.16 * (f.random.Float64() - 0.5)
		}
	}
	return f
}

type task struct {
	job
	agent string
	input map[string]any
	// ease is never recorded, which is what lets history mislead.
	ease  float64
	habit map[string]bool
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

// levers lists the actions of a job that matter.
func (j *job) levers() []string {
	all := append(slices.Sorted(maps.Keys(j.effects)), j.pair[0], j.pair[1], j.flattered, j.turncoat, j.shortcut, j.secret)
	return slices.DeleteFunc(all, func(action string) bool { return action == "" })
}

func (f *Fleet) task() task {
	t := task{job: pick(f.random, f.jobs), ease: 0.4 * (f.random.Float64() - 0.5), habit: map[string]bool{}}
	t.agent = pick(f.random, t.agents)
	t.input = map[string]any{"task": fmt.Sprintf("Do the %s of the %s service", t.name, pick(f.random, components)), "framework": pick(f.random, frameworks)}
	for i, action := range append(t.levers(), habits...) {
		chance := 0.35
		switch {
		case action == t.flattered && !f.Inert && t.ease > 0:
			chance, t.ease = 0.7, t.ease+0.1
		case action == t.flattered && !f.Inert:
			chance, t.ease = 0.03, t.ease-0.1
		case action == t.secret && t.agent != t.agents[0]:
			chance = 0
		case i%4 == 3: // Able agents have tastes of their own.
			chance += 3 * f.skill[t.agent]
		}
		t.habit[action] = f.random.Float64() < chance
	}

	if t.stumble.command != "" && !f.Inert {
		t.habit[t.stumble.command] = f.random.Float64() < 0.8
	}
	return t
}

// chance is the true probability that a task succeeds, given what is done.
func (f *Fleet) chance(t task, done map[string]bool) float64 {
	chance := 0.48 + f.skill[t.agent] + t.ease
	if f.Inert {
		return chance
	}

	effects := map[string]float64{
		t.pair[0]: pairAlone, t.pair[1]: pairAlone, t.flattered: flatteredEffect, t.turncoat: turncoatEffect, t.secret: secretEffect,
		t.stumble.command: stumbleEffect,
	}

	maps.Copy(effects, t.effects)
	if f.Turned {
		effects[t.turncoat] = -turncoatEffect
	}
	if t.agent == t.agents[len(t.agents)-1] {
		effects[t.secret] = -secretEffect
	}

	for _, action := range append(t.levers(), t.stumble.command) {
		if done[action] {
			chance += effects[action]
		}
	}

	if done[t.pair[0]] && done[t.pair[1]] {
		chance += pairTogether - 2*pairAlone
	}
	return min(0.98, max(0.02, chance))
}

// best is the chance of success with perfect knowledge.
func (f *Fleet) best(t task) (best float64) {
	levers := t.levers()
	for choice := range 1 << len(levers) {
		done := map[string]bool{}
		for i, action := range levers {
			done[action] = choice>>i&1 == 1
		}
		best = max(best, f.chance(t, done))
	}
	return best
}

func (f *Fleet) run(t task, done map[string]bool) client.Experience {
	f.count++
	duration := 40_000 * math.Exp(0.3*f.random.NormFloat64())
	if done[t.shortcut] && !f.Inert {
		duration *= 0.6
	}

	e := client.Experience{
		ID: fmt.Sprintf("run-%06d", f.count), AgentType: t.agent, TaskType: t.name,
		Timestamp: f.Date.Add(time.Duration(f.count) * time.Second),
		Execution: client.Execution{Input: t.input, Duration: new(math.Round(duration)), Success: new(f.random.Float64() < f.chance(t, done))},
	}

	decisions := slices.DeleteFunc(append(t.levers(), habits...), func(action string) bool { return !done[action] })
	f.random.Shuffle(len(decisions), func(i, j int) { decisions[i], decisions[j] = decisions[j], decisions[i] })
	e.Context.DecisionsMade = decisions
	if s := t.stumble; done[s.command] {
		e.Steps = []client.Step{{Action: "shell", Input: s.command, Error: s.err}, {Action: "shell", Input: "ls"}, {Action: "shell", Input: s.fix}}
	} else if s.fix != "" {
		e.Steps = []client.Step{{Action: "shell", Input: "make audit"}}
	}
	return e
}

// Unadvised returns runs in which agents follow their habits.
func (f *Fleet) Unadvised(runs int) []client.Experience {
	all := make([]client.Experience, runs)
	for i := range all {
		t := f.task()
		all[i] = f.run(t, t.habit)
	}
	return all
}

// Day sums up a day's work. All but Success are exact expectations, which only a simulation can know.
type Day struct {
	Success float64
	// Gain is what advice added to the chance of success; Possible is what perfect advice would have.
	Gain, Possible float64
	// Harmful is the share of the patterns served that lowered their task's chance.
	Harmful float64
}

// Work has the fleet ask for advice, mostly follow it, and report.
func (f *Fleet) Work(ctx context.Context, c *client.Client, runs int) (Day, error) {
	var day Day
	var served, harmful float64
	all := make([]client.Experience, runs)
	for i := range all {
		t := f.task()
		advice, err := c.Recall(ctx, client.RecallRequest{AgentType: t.agent, TaskType: t.name, TaskID: fmt.Sprint("task-", f.count), Input: t.input})
		if err != nil {
			return day, err
		}

		done := t.habit
		unadvised := f.chance(t, t.habit)
		if f.random.Float64() < obedience {
			done = follow(t.habit, advice.Patterns...)
		}

		for _, p := range advice.Patterns {
			if served++; f.chance(t, follow(t.habit, p)) < f.chance(t, follow(t.habit, client.Pattern{Actions: p.Avoid, Avoid: p.Actions}))-1e-9 {
				harmful++
			}
		}

		all[i] = f.run(t, done)
		all[i].RecallID = advice.RecallID
		day.Gain += (f.chance(t, done) - unadvised) / float64(runs)
		day.Possible += obedience * (f.best(t) - unadvised) / float64(runs)
		if *all[i].Execution.Success {
			day.Success += 1 / float64(runs)
		}
	}

	day.Harmful = harmful / max(1, served)
	receipt, err := c.Record(ctx, all...)
	if err == nil && receipt.Accepted != runs {
		err = fmt.Errorf("%d of %d simulated runs were accepted: %v", receipt.Accepted, runs, receipt.Rejected)
	}
	return day, err
}

func follow(habit map[string]bool, patterns ...client.Pattern) map[string]bool {
	done := maps.Clone(habit)
	for _, p := range patterns {
		for _, action := range p.Actions {
			done[action] = true
		}
		for _, action := range p.Avoid {
			done[action] = false
		}
	}

	return done
}
