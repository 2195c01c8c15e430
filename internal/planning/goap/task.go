package goap

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

type action struct {
	id      string
	needs   []condition
	effects []effect
	cost    float64
	// barred is set when the constraints rule it out.
	barred bool
}

// Task is a problem that has been checked and numbered.
type Task struct {
	vocabulary
	start       []float64
	goal        []condition
	actions     []*action
	constraints wire.Constraints
}

// Compile checks a problem. Its errors name the action and the fact.
func Compile(p wire.Problem) (*Task, error) {
	t := &Task{vocabulary: vocabulary{index: map[string]int{}}, constraints: p.Constraints}
	invalid := func(place string, err error) error { return model.Errorf(model.ErrInvalid, "%s: %w", place, err) }
	initial, err := t.effects(p.State)
	if err != nil {
		return nil, invalid("state", err)
	}
	if t.goal, err = t.conditions(p.Goal); err != nil {
		return nil, invalid("goal", err)
	}

	seen := map[string]bool{}
	for i, given := range p.Actions {
		a, err := t.action(given)
		if seen[given.ID] {
			err = errors.New("its id is used twice")
		}
		if seen[given.ID] = true; err != nil {
			return nil, invalid(fmt.Sprintf("action %d (%q)", i+1, given.ID), err)
		}
		t.actions = append(t.actions, a)
	}

	t.start = make([]float64, len(t.facts))
	for _, e := range initial {
		t.start[e.fact] = e.value
	}
	return t, nil
}

func (t *Task) action(given wire.Action) (*action, error) {
	a := &action{id: given.ID, cost: 1}
	c := t.constraints
	if given.Cost != nil {
		a.cost = *given.Cost
	}
	if given.ID == "" || !(a.cost >= 0 && given.Duration >= 0) || math.IsInf(a.cost, 0) {
		return nil, errors.New("it needs an id, and neither its cost nor its duration may be negative")
	}

	needs, errNeeds := t.conditions(given.Preconditions)
	effects, errEffects := t.effects(given.Effects)

	// A limit on duration is one more fact, which every action uses up.
	if c.MaxDuration != nil && given.Duration > 0 {
		spent := t.fact("(time spent)")
		needs = append(needs, condition{spent, math.Inf(-1), round(*c.MaxDuration - given.Duration), "enough time left"})
		effects = append(effects, effect{spent, given.Duration, true})
	}

	a.needs, a.effects = needs, effects
	a.barred = slices.Contains(c.ExcludedActions, a.id) || c.AvailableAgents != nil && given.AgentType != "" && !slices.Contains(c.AvailableAgents, given.AgentType)
	return a, errors.Join(errNeeds, errEffects)
}

func allHold(conditions []condition, state []float64) bool {
	for _, c := range conditions {
		if !c.holds(state[c.fact]) {
			return false
		}
	}
	return true
}

// helps reports whether an effect could make a condition hold that did not.
func (e effect) helps(c condition) bool {
	if e.isDelta {
		return e.value > 0 && !math.IsInf(c.low, 0) || e.value < 0 && !math.IsInf(c.high, 0)
	}
	return c.holds(e.value)
}

// Met reports whether the goal holds at the start.
func (t *Task) Met() bool { return allHold(t.goal, t.start) }

// Check follows a plan step by step. It returns the cost, and whether the plan is allowed and reaches the goal.
func (t *Task) Check(plan []string) (cost float64, valid bool) {
	state := slices.Clone(t.start)
	for _, id := range plan {
		i := slices.IndexFunc(t.actions, func(a *action) bool { return a.id == id })
		if i < 0 || t.actions[i].barred || !allHold(t.actions[i].needs, state) {
			return 0, false
		}
		for _, e := range t.actions[i].effects {
			state[e.fact] = e.apply(state[e.fact])
		}
		cost += t.actions[i].cost
	}

	return round(cost), allHold(t.goal, state) && t.affords(cost)
}

func (t *Task) affords(cost float64) bool {
	return t.constraints.MaxCost == nil || cost <= *t.constraints.MaxCost+1e-9
}

// relevant returns the actions that could serve a goal, and for each fact the conditions on it that matter.
func (t *Task) relevant(goal []condition) (actions []*action, wanted [][]condition) {
	wanted = make([][]condition, len(t.facts))
	counted := make([]bool, len(t.facts))
	for _, a := range t.actions {
		for _, e := range a.effects {
			counted[e.fact] = counted[e.fact] || e.isDelta
		}
	}

	want := func(conditions []condition) {
		for _, c := range conditions {
			if !slices.Contains(wanted[c.fact], c) {
				wanted[c.fact] = append(wanted[c.fact], c)
			}
		}
	}

	want(goal)
	// Setting a counter may help without meeting any condition, by bringing it near one.
	serves := func(e effect) bool {
		return slices.ContainsFunc(wanted[e.fact], func(c condition) bool { return e.helps(c) || !e.isDelta && counted[e.fact] })
	}
	taken := map[*action]bool{}
	for before := -1; before < len(taken); {
		before = len(taken)
		for _, a := range t.actions {
			if !a.barred && !taken[a] && slices.ContainsFunc(a.effects, serves) {
				taken[a] = true
				want(a.needs)
			}
		}
	}

	return model.Filter(t.actions, func(a *action) bool { return taken[a] }), wanted
}

// Fingerprints returns a hash of which facts the goal is about, and one of everything that decides the cheapest plan.
func (t *Task) Fingerprints() (goal, problem string) {
	var about, parts []string
	for _, c := range t.goal {
		about = append(about, t.facts[c.fact].name)
		parts = append(parts, c.words)
	}

	actions, wanted := t.relevant(t.goal)
	for f, conditions := range wanted {
		if len(conditions) > 0 {
			parts = append(parts, fmt.Sprint(t.facts[f].name, t.start[f], t.facts[f].texts))
		}
	}

	for _, a := range actions {
		parts = append(parts, fmt.Sprint(a.id, a.cost))
		for _, c := range a.needs {
			parts = append(parts, fmt.Sprint(c.words, c.high))
		}
		for _, e := range a.effects {
			parts = append(parts, fmt.Sprint(t.facts[e.fact].name, e.value, e.isDelta))
		}
	}

	return model.Hash(about...), model.Hash(parts...)
}

// explain says why each goal condition cannot be reached. reachable tries one alone.
func (t *Task) explain(reachable func(condition) bool) (why []string) {
	for _, c := range model.Filter(t.goal, func(c condition) bool { return !reachable(c) }) {
		helpers := model.Filter(t.actions, func(a *action) bool {
			return slices.ContainsFunc(a.effects, func(e effect) bool { return e.fact == c.fact && e.helps(c) })
		})
		allowed := model.Filter(helpers, func(a *action) bool { return !a.barred })
		cause := "no sequence of actions gets there within the constraints"
		switch {
		case len(helpers) == 0:
			cause = "no action brings it about"
		case len(allowed) == 0:
			cause = helpers[0].id + " would bring it about, but is excluded or has no one to carry it out"
		default:
			if i := slices.IndexFunc(allowed[0].needs, func(need condition) bool { return !reachable(need) }); i >= 0 {
				cause = fmt.Sprintf("%s needs %s, which cannot be reached", allowed[0].id, allowed[0].needs[i].words)
			}
		}
		why = append(why, c.words+": "+cause)
	}

	if why == nil {
		return []string{"no condition of the goal was shown to be out of reach alone, but no allowed plan meets them all"}
	}
	return why
}
