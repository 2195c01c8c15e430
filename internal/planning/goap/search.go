package goap

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// The reasons for there being no plan.
const (
	Unsolvable = "unsolvable"
	Limit      = "limit"
)

const (
	defaultSeconds, defaultMiB = 10, 512
	// nodeBytes is what a state costs beyond its key: its node, and its entries in the table and the queue.
	nodeBytes = 200
	// LM-cut settles most problems within a few states. Where it is weak, a blind search, which is fifty times quicker
	// for each state, often ends first. So each gets a try before LM-cut gets the rest.
	firstTry, blindTry, explainTry = 3000, 200_000, 20_000
)

// Solve returns a cheapest plan, or why there is none. The same task always gives the same plan.
func (t *Task) Solve(ctx context.Context) wire.Plan {
	seconds := cmp.Or(t.constraints.MaxSeconds, defaultSeconds)
	memory := cmp.Or(t.constraints.MaxMemoryMiB, defaultMiB)
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
	defer cancel()

	s := t.space(t.goal)
	most := memory << 20 / (nodeBytes + s.keyBytes)
	plan := s.search(ctx, s.estimate, min(most, firstTry))
	if plan.Reason == Limit {
		plan = s.search(ctx, func([]float64) float64 { return 0 }, min(most, blindTry))
	}
	if plan.Reason == Limit {
		plan = s.search(ctx, s.estimate, most)
	}

	switch plan.Reason {
	case Limit:
		plan.Why = []string{fmt.Sprintf("the search reached its limit of %v s or %d MiB; there may be a plan", seconds, memory)}
	case Unsolvable:
		plan.Why = t.explain(func(c condition) bool {
			alone := t.space([]condition{c})
			return alone.search(ctx, alone.estimate, min(most, explainTry)).Reason != Unsolvable
		})
	}

	return plan
}

// LowerBound is a cost that no plan can beat.
func (t *Task) LowerBound() float64 { return t.space(t.goal).estimate(t.start) }

// space is the part of a task that matters to a goal. A state's key has a bit for each flag, and eight bytes for each other fact.
type space struct {
	*Task
	*relaxation
	goal    []condition
	actions []*action
	// place is a flag's bit, or another fact's first byte.
	flags, gauges []int
	place         []int
	isFlag        []bool
	keyBytes      int
}

func (t *Task) space(goal []condition) *space {
	actions, wanted := t.relevant(goal)
	s := &space{Task: t, goal: goal, place: make([]int, len(t.facts)), isFlag: make([]bool, len(t.facts))}
	changes := make([]bool, len(t.facts))
	for f, value := range t.start {
		s.isFlag[f] = value == 0 || value == 1
	}

	for _, a := range actions {
		trimmed := *a
		trimmed.effects = model.Filter(a.effects, func(e effect) bool { return len(wanted[e.fact]) > 0 })
		for _, e := range trimmed.effects {
			changes[e.fact] = true
			s.isFlag[e.fact] = s.isFlag[e.fact] && !e.isDelta && (e.value == 0 || e.value == 1)
		}
		s.actions = append(s.actions, &trimmed)
	}

	for f := range t.facts {
		if changes[f] && s.isFlag[f] {
			s.place[f] = len(s.flags)
			s.flags = append(s.flags, f)
		} else if changes[f] {
			s.gauges = append(s.gauges, f)
		}
	}

	s.keyBytes = (len(s.flags) + 7) / 8
	for _, f := range s.gauges {
		s.place[f] = s.keyBytes
		s.keyBytes += 8
	}
	s.relaxation = relax(s.actions, goal)
	return s
}

func (s *space) put(key []byte, fact int, value float64) {
	switch place := s.place[fact]; {
	case !s.isFlag[fact]:
		binary.LittleEndian.PutUint64(key[place:], math.Float64bits(value))
	case value == 1:
		key[place/8] |= 1 << (place % 8)
	default:
		key[place/8] &^= 1 << (place % 8)
	}
}

func (s *space) unpack(key string, state []float64) {
	for bit, f := range s.flags {
		state[f] = float64(key[bit/8] >> (bit % 8) & 1)
	}
	for _, f := range s.gauges {
		state[f] = math.Float64frombits(binary.LittleEndian.Uint64([]byte(key[s.place[f]:][:8])))
	}
}

type node struct {
	key            string
	cost, estimate float64
	parent         int32
	via            *action
}

// search is A*. It reopens states, since LM-cut is admissible but not consistent.
func (s *space) search(ctx context.Context, estimate func([]float64) float64, maxStates int) wire.Plan {
	state := slices.Clone(s.start)
	next := slices.Clone(s.start)
	key := make([]byte, s.keyBytes)
	for _, f := range slices.Concat(s.flags, s.gauges) {
		s.put(key, f, state[f])
	}

	nodes := []node{{key: string(key), parent: -1}}
	seen := map[string]int32{string(key): 0}
	open := heap{{}}
	for len(open) > 0 {
		e := open.pop()
		from := nodes[e.id]
		if e.first > from.cost+from.estimate {
			continue
		}
		if s.unpack(from.key, state); allHold(s.goal, state) {
			return trace(nodes, e.id)
		}
		if len(nodes) > maxStates || ctx.Err() != nil {
			return wire.Plan{Actions: []string{}, Reason: Limit}
		}

		for _, a := range s.actions {
			if !allHold(a.needs, state) {
				continue
			}
			copy(key, from.key)
			for _, effect := range a.effects {
				s.put(key, effect.fact, effect.apply(state[effect.fact]))
			}

			id, known := seen[string(key)]
			if !known {
				id = int32(len(nodes))
				nodes = append(nodes, node{key: string(key), cost: math.Inf(1)})
				seen[nodes[id].key] = id
				s.unpack(nodes[id].key, next)
				nodes[id].estimate = estimate(next)
			}

			to := &nodes[id]
			cost := from.cost + a.cost
			if cost < to.cost-1e-12 && !math.IsInf(to.estimate, 1) && s.affords(cost+to.estimate) {
				to.cost = cost
				to.parent = e.id
				to.via = a
				// Among equals the nearest to the goal goes first and then the oldest, so that a free counter cannot starve the rest.
				open.push(entry{cost + to.estimate, to.estimate + float64(id)*1e-12, id})
			}
		}
	}

	return wire.Plan{Actions: []string{}, Reason: Unsolvable}
}

func trace(nodes []node, id int32) wire.Plan {
	plan := wire.Plan{Solved: true, Optimal: true, Actions: []string{}}
	for ; nodes[id].parent >= 0; id = nodes[id].parent {
		plan.Actions = append(plan.Actions, nodes[id].via.id)
		plan.Cost += nodes[id].via.cost
	}
	slices.Reverse(plan.Actions)
	plan.Cost = round(plan.Cost)
	return plan
}
