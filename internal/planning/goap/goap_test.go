package goap_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
	"github.com/nightlearn/nightlearn/internal/sys/document"
)

func compile(text string) (*goap.Task, error) {
	var p wire.Problem
	if err := document.Decode([]byte(text), &p); err != nil {
		return nil, err
	}
	return goap.Compile(p)
}

// world is a small state: four flags, two counters from -3 to 9, and a colour.
type world [7]int

type rule struct {
	applies func(world) bool
	apply   func(world) world
	cost    float64
}

// randomProblem returns a problem, and the same problem as plain functions.
func randomProblem(r *rand.Rand) (p wire.Problem, goal func(world) bool, rules []rule) {
	spell := func(fact, value int) any {
		return []any{value == 1, value == 1, value == 1, value == 1, value, value, []any{false, "red", "blue"}[min(2, max(0, value))]}[fact]
	}
	draw := func(fact int) int { return r.IntN([]int{2, 2, 2, 2, 7, 7, 3}[fact]) }
	conditions := func(n int) (wire.Facts, func(world) bool) {
		facts := wire.Facts{}
		bounds := map[int][2]int{}
		for _, fact := range r.Perm(7)[:n] {
			low := draw(fact)
			facts[fmt.Sprint("f", fact)] = spell(fact, low)
			bounds[fact] = [2]int{low, low}
			if high := low + r.IntN(4); fact == 4 || fact == 5 {
				facts[fmt.Sprint("f", fact)] = wire.Facts{"min": low, "max": high}
				bounds[fact] = [2]int{low, high}
			}
		}

		return facts, func(w world) bool {
			for fact, b := range bounds {
				if w[fact] < b[0] || w[fact] > b[1] {
					return false
				}
			}
			return true
		}
	}

	for i := range 12 {
		a := wire.Action{ID: fmt.Sprint(i), Cost: new([]float64{0, 0.1, 0.25, 1, 3}[r.IntN(5)])}
		var holds func(world) bool
		a.Preconditions, holds = conditions(r.IntN(3))
		set := r.IntN(7)
		counter := 4 + r.IntN(2)
		delta := r.IntN(7) - 3
		value := draw(set)
		a.Effects = wire.Facts{fmt.Sprint("f", set): spell(set, value)}
		name := fmt.Sprint("f", counter)
		if _, taken := a.Preconditions[name]; taken || set == counter {
			delta = 0
		} else if delta != 0 {
			a.Preconditions[name] = wire.Facts{"min": -3 - min(0, delta), "max": 9 - max(0, delta)}
			a.Effects[name] = wire.Facts{"delta": delta}
		}

		p.Actions = append(p.Actions, a)
		rules = append(rules, rule{
			func(w world) bool { return holds(w) && w[counter]+delta >= -3 && w[counter]+delta <= 9 },
			func(w world) world { w[counter] += delta; w[set] = value; return w }, *a.Cost,
		})
	}
	p.Goal, goal = conditions(1 + r.IntN(4))
	return p, goal, rules
}

// exhaust relaxes every state until nothing improves.
func exhaust(goal func(world) bool, rules []rule) float64 {
	best := math.Inf(1)
	costs := map[world]float64{{}: 0}
	for queue := []world{{}}; len(queue) > 0; queue = queue[1:] {
		w := queue[0]
		if goal(w) {
			best = min(best, costs[w])
		}

		for _, r := range rules {
			if old, seen := costs[r.apply(w)]; r.applies(w) && (!seen || costs[w]+r.cost < old-1e-9) {
				costs[r.apply(w)] = costs[w] + r.cost
				queue = append(queue, r.apply(w))
			}
		}
	}

	return best
}

func TestPlansAreAsCheapAsExhaustiveSearchFinds(t *testing.T) {
	solved := 0
	for seed := range uint64(1500) {
		problem, goal, rules := randomProblem(rand.New(rand.NewPCG(seed, 0)))
		task, err := goap.Compile(problem)
		require.NoError(t, err)
		plan := task.Solve(t.Context())
		cheapest := exhaust(goal, rules)
		if math.IsInf(cheapest, 1) {
			require.Equal(t, goap.Unsolvable, plan.Reason, "seed %d", seed)
			continue
		}

		solved++
		cost, valid := task.Check(plan.Actions)
		require.True(t, plan.Solved && valid, "seed %d", seed)
		require.InDelta(t, cheapest, cost, 1e-6, "seed %d", seed)
		require.LessOrEqual(t, task.LowerBound(), cheapest+1e-6, "seed %d", seed)
		require.Equal(t, plan, task.Solve(t.Context()))
	}
	assert.Greater(t, solved, 300)
}

func TestConstraintsLimitsAndExplanations(t *testing.T) {
	const actions = `
actions:
  - {id: slow, effects: {build: {ok: true}}, cost: 1, duration: 900, agentType: a}
  - {id: quick, effects: {build.ok: true}, cost: 2, duration: 100}
  - {id: deploy, preconditions: {key: true}, effects: {env: prod}}
  - {id: up, effects: {n: {delta: 0.2}}}
  - {id: down, effects: {m: {delta: -2}}, cost: 0}
  - {id: back, effects: {m: {delta: 2}}, cost: 0}
`
	for problem, wanted := range map[string]string{
		"goal: {build: {ok: true}}":                                         "slow",
		"goal: {build.ok: true}\nconstraints: {maxDuration: 500}":           "quick",
		"goal: {build.ok: true}\nconstraints: {availableAgents: [b]}":       "quick",
		"goal: {build.ok: true}\nconstraints: {excludedActions: [slow]}":    "quick",
		"goal: {n: 0.6, m: -2}":                                             "down up up up",
		"goal: {build.ok: true}\nconstraints: {maxCost: 0.5}":               "unsolvable build.ok = true: no sequence of actions gets there within the constraints",
		"goal: {env: prod, build.ok: true}":                                 "unsolvable env = prod: deploy needs key = true, which cannot be reached",
		"goal: {x: {min: 1}}":                                               "unsolvable x ≥ 1: no action brings it about",
		"goal: {n: 0.3}":                                                    "unsolvable n = 0.3: no sequence of actions gets there within the constraints",
		"goal: {m: 1}\nconstraints: {maxMemoryMiB: 1}":                      "limit the search reached its limit of 10 s or 1 MiB; there may be a plan",
		"goal: {m: 1}\nconstraints: {maxSeconds: 0.05, maxMemoryMiB: 1000}": "limit the search reached its limit of 0.05 s or 1000 MiB; there may be a plan",
	} {
		task, err := compile(problem + actions)
		require.NoError(t, err)
		plan := task.Solve(t.Context())
		got := strings.TrimSpace(plan.Reason + " " + strings.Join(append(plan.Why, plan.Actions...), " "))
		assert.ElementsMatch(t, strings.Fields(wanted), strings.Fields(got), got)
	}
}

func TestMalformedProblemsNameTheAction(t *testing.T) {
	for problem, wanted := range map[string]string{
		"actions: [{id: a, cost: -1}]":                                  `action 1 ("a"): it needs an id, and neither its cost`,
		"actions: [{id: a}, {id: a}]":                                   `action 2 ("a"): its id is used twice`,
		"state: {e: dev}\nactions: [{id: a, effects: {e: {delta: 1}}}]": `action 1 ("a"): e is text`,
		"actions: [{id: a, effects: {e: {min: 1}}}]":                    `action 1 ("a"): e: an effect takes one of set and delta`,
		"goal: {a.b: 1, a: {b: 2}}":                                     "goal: a.b is given twice",
		"goal: {a: [1]}":                                                "goal: a: a value must be",
		"actions: [{id: a, precondition: {}}]":                          `unknown field "precondition"`,
	} {
		_, err := compile(problem)
		assert.ErrorContains(t, err, wanted)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add("goal: {a: {min: 1}, b: x}\nactions: [{id: a, effects: {a: {delta: 1}, b: x}, preconditions: {c: {}}}]")
	f.Fuzz(func(t *testing.T, text string) {
		if task, err := compile(text + "\nconstraints: {maxSeconds: 0.02}"); err == nil {
			plan := task.Solve(t.Context())
			_, valid := task.Check(plan.Actions)
			assert.Equal(t, plan.Solved, valid)
		}
	})
}
