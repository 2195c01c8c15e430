package nextstep

import (
	"math"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Critic is the action under which a policy's table keeps the value of the state itself.
const Critic = ""

// Cell is what is known of one action in one state.
type Cell struct {
	Value, LastReward float64
	Visits            int
}

func (c *Cell) approach(target, rate float64) {
	c.Value += max(rate, 1/float64(max(1, c.Visits))) * (target - c.Value)
}

// Table holds one learner's cells, by state and action.
type Table struct {
	states map[string]map[string]*Cell
}

func (t *Table) cell(state, action string) *Cell {
	if t.states == nil {
		t.states = map[string]map[string]*Cell{}
	}
	if t.states[state] == nil {
		t.states[state] = map[string]*Cell{}
	}
	if t.states[state][action] == nil {
		t.states[state][action] = &Cell{}
	}
	return t.states[state][action]
}

// Visit counts a new episode, before it is learned. One that is replayed again is not counted again.
func (t *Table) Visit(e Episode) {
	for _, step := range e {
		c := t.cell(step.State, step.Action)
		c.Visits++
		c.LastReward = step.Reward
	}
}

// Value is 0 for what has not been seen.
func (t *Table) Value(state, action string) float64 {
	if c := t.states[state][action]; c != nil {
		return c.Value
	}
	return 0
}

func (t *Table) best(state string) float64 {
	if len(t.states[state]) == 0 {
		return 0
	}
	best := math.Inf(-1)
	for _, c := range t.states[state] {
		best = max(best, c.Value)
	}
	return best
}

// Policy is the softmax over a state's known actions.
func (t *Table) Policy(state string) map[string]float64 {
	actions := model.Without(model.SortedKeys(t.states[state]), Critic)
	chances := make(map[string]float64, len(actions))
	top := math.Inf(-1)
	sum := 0.0
	for _, action := range actions {
		top = max(top, t.Value(state, action))
	}

	for _, action := range actions {
		chances[action] = math.Exp(t.Value(state, action) - top)
		sum += chances[action]
	}

	for action := range chances {
		chances[action] /= sum
	}
	return chances
}
