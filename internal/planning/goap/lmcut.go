package goap

import (
	"math"
	"slices"
)

// relaxation is the problem with conditions as atoms that, once true, stay true.
//
// A delta is taken to make true any bound that it moves towards. That only ever makes things easier,
// so the estimate stays admissible. A counter's two bounds are separate atoms, which shows when it has overshot.
type relaxation struct {
	atoms []condition
	// operators has the actions and, last, one that needs the goal and adds the goal atom.
	operators         []operator
	neededBy, addedBy [][]int32
	counters          []counter
	// always and done are two atoms past the conditions.
	always, done int32

	level, cost []float64
	zone        []uint8
	queue       heap
	stack, cut  []int32
}

type operator struct {
	needs, adds []int32
	cost        float64
	missing     int
	// deepest is the need that is hardest to reach.
	deepest int32
}

// counter is a goal bound on a fact that only deltas change.
type counter struct {
	atom    int32
	longest float64
}

func relax(actions []*action, goal []condition) *relaxation {
	r := &relaxation{}
	deltas := map[int]bool{}
	sets := map[int]bool{}
	index := map[condition]int32{}
	onFact := map[int][]int32{}
	for _, a := range actions {
		for _, e := range a.effects {
			deltas[e.fact] = deltas[e.fact] || e.isDelta
			sets[e.fact] = sets[e.fact] || !e.isDelta
		}
	}

	number := func(conditions []condition) (atoms []int32) {
		for _, c := range conditions {
			sides := []condition{{fact: c.fact, low: c.low, high: c.high}}
			if deltas[c.fact] && !math.IsInf(c.low, 0) && !math.IsInf(c.high, 0) {
				sides = []condition{{fact: c.fact, low: c.low, high: math.Inf(1)}, {fact: c.fact, low: math.Inf(-1), high: c.high}}
			}

			for _, side := range sides {
				if _, known := index[side]; !known {
					index[side] = int32(len(r.atoms))
					r.atoms = append(r.atoms, side)
					onFact[c.fact] = append(onFact[c.fact], index[side])
				}
				atoms = append(atoms, index[side])
			}
		}
		return atoms
	}

	for _, a := range actions {
		r.operators = append(r.operators, operator{needs: number(a.needs), cost: a.cost})
	}
	goalAtoms := number(goal)
	r.always = int32(len(r.atoms))
	r.done = int32(len(r.atoms) + 1)
	r.operators = append(r.operators, operator{needs: goalAtoms, adds: []int32{r.done}})
	longest := map[int32]float64{}
	for i, a := range actions {
		for _, e := range a.effects {
			for _, atom := range onFact[e.fact] {
				if e.helps(r.atoms[atom]) {
					r.operators[i].adds = append(r.operators[i].adds, atom)
					longest[atom] = max(longest[atom], math.Abs(e.value))
				}
			}
		}
	}

	for _, atom := range goalAtoms {
		if !sets[r.atoms[atom].fact] && longest[atom] > 0 {
			r.counters = append(r.counters, counter{atom, longest[atom]})
		}
	}
	r.connect()
	return r
}

func (r *relaxation) connect() {
	n := len(r.atoms) + 2
	r.neededBy = make([][]int32, n)
	r.addedBy = make([][]int32, n)
	r.level = make([]float64, n)
	r.zone = make([]uint8, n)
	r.cost = make([]float64, len(r.operators))
	for i := range r.operators {
		o := &r.operators[i]
		if len(o.needs) == 0 {
			o.needs = []int32{r.always}
		}

		for _, atom := range o.needs {
			r.neededBy[atom] = append(r.neededBy[atom], int32(i))
		}
		for _, atom := range o.adds {
			r.addedBy[atom] = append(r.addedBy[atom], int32(i))
		}
	}
}

// estimate is a lower bound on the cost from a state to the goal, and infinite at a dead end.
// It sums disjoint shares of the costs of sets of actions of which every plan must use one.
func (r *relaxation) estimate(state []float64) (bound float64) {
	for i := range r.operators {
		r.cost[i] = r.operators[i].cost
	}

	// A counter that is far from its bound needs many uses, which a cut would count as one.
	for _, c := range r.counters {
		atom := r.atoms[c.atom]
		if gap := max(atom.low-state[atom.fact], state[atom.fact]-atom.high); gap > 0 {
			bound += math.Ceil(gap/c.longest-1e-6) * r.charge(r.addedBy[c.atom])
		}
	}

	for r.explore(state); r.level[r.done] > 0; r.lower() {
		if math.IsInf(r.level[r.done], 1) {
			return r.level[r.done]
		}
		bound += r.charge(r.findCut(state))
	}
	return bound
}

// charge takes the cheapest operator's cost off all of them, and returns it.
func (r *relaxation) charge(operators []int32) float64 {
	cheapest := math.Inf(1)
	for _, o := range operators {
		cheapest = min(cheapest, r.cost[o])
	}
	for _, o := range operators {
		r.cost[o] -= cheapest
	}
	return cheapest
}

func (r *relaxation) offer(o int32) {
	level := r.level[r.operators[o].deepest] + r.cost[o]
	for _, atom := range r.operators[o].adds {
		if level < r.level[atom] {
			r.level[atom] = level
			r.queue.push(entry{first: level, id: atom})
		}
	}
}

// explore gives each atom the cost of its dearest chain of needs (h-max).
func (r *relaxation) explore(state []float64) {
	for i := range r.operators {
		r.operators[i].missing = len(r.operators[i].needs)
		r.operators[i].deepest = -1
	}

	for atom := range r.level {
		r.level[atom] = math.Inf(1)
		if int32(atom) == r.always || atom < len(r.atoms) && r.atoms[atom].holds(state[r.atoms[atom].fact]) {
			r.level[atom] = 0
			r.queue.push(entry{id: int32(atom)})
		}
	}

	for len(r.queue) > 0 {
		if e := r.queue.pop(); e.first == r.level[e.id] {
			for _, o := range r.neededBy[e.id] {
				if r.operators[o].missing--; r.operators[o].missing == 0 {
					r.operators[o].deepest = e.id
					r.offer(o)
				}
			}
		}
	}
}

// lower brings the levels up to date after the cut's operators have become cheaper.
func (r *relaxation) lower() {
	for _, o := range r.cut {
		r.deepen(o)
	}
	for len(r.queue) > 0 {
		if e := r.queue.pop(); e.first == r.level[e.id] {
			for _, o := range r.neededBy[e.id] {
				if r.operators[o].deepest == e.id {
					r.deepen(o)
				}
			}
		}
	}
}

func (r *relaxation) deepen(o int32) {
	operator := &r.operators[o]
	for _, need := range operator.needs {
		if r.level[need] > r.level[operator.deepest] {
			operator.deepest = need
		}
	}
	r.offer(o)
}

// findCut returns the operators that lead from the start's side into the atoms from which the goal is free.
func (r *relaxation) findCut(state []float64) []int32 {
	const nearGoal, nearStart = 1, 2
	clear(r.zone)
	visit := func(atom int32, zone uint8) {
		if r.zone[atom] == 0 {
			r.zone[atom] = zone
			r.stack = append(r.stack, atom)
		}
	}

	next := func() (atom int32) {
		atom = r.stack[len(r.stack)-1]
		r.stack = r.stack[:len(r.stack)-1]
		return atom
	}

	for visit(r.done, nearGoal); len(r.stack) > 0; {
		for _, o := range r.addedBy[next()] {
			if r.cost[o] == 0 && r.operators[o].deepest >= 0 {
				visit(r.operators[o].deepest, nearGoal)
			}
		}
	}

	visit(r.always, nearStart)
	for atom, c := range r.atoms {
		if c.holds(state[c.fact]) {
			visit(int32(atom), nearStart)
		}
	}

	for r.cut = r.cut[:0]; len(r.stack) > 0; {
		atom := next()
		for _, o := range r.neededBy[atom] {
			if r.operators[o].deepest != atom {
				continue
			}
			if slices.ContainsFunc(r.operators[o].adds, func(added int32) bool { return r.zone[added] == nearGoal }) {
				r.cut = append(r.cut, o)
				continue
			}

			for _, added := range r.operators[o].adds {
				visit(added, nearStart)
			}
		}
	}

	return r.cut
}
