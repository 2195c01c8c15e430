// Package nextstep learns from runs' steps which step tends to pay next.
package nextstep

import (
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Transition is one step of an episode. Next is empty if the episode ended there.
type Transition struct {
	State, Action, Next string
	Reward              float64
	Failed              bool

	// call is the whole command, of which Action is the head.
	call *model.Call
}

// Episode is a run as a learner sees it.
type Episode []Transition

// Learner is one algorithm. In the table that it leaves, a higher value is a better action.
type Learner interface {
	Learn(t *Table, e Episode)
}

// Rates are what all learners are tuned by.
type Rates struct {
	// Step is the least learning rate. A value with few visits moves faster.
	Step     float64
	Discount float64
}

// QLearning learns the value of an action if the best is done afterwards.
type QLearning Rates

// Learn implements Learner. It goes backwards, so that one pass carries the outcome to the start.
func (r QLearning) Learn(t *Table, e Episode) {
	for _, step := range slices.Backward(e) {
		t.cell(step.State, step.Action).approach(r.target(t, step), r.Step)
	}
}

func (r QLearning) target(t *Table, step Transition) float64 {
	return step.Reward + r.Discount*t.best(step.Next)
}

// Surprise is the episode's mean absolute TD error. It changes nothing.
func (r QLearning) Surprise(t *Table, e Episode) (mean float64) {
	for _, step := range e {
		mean += math.Abs(r.target(t, step)-t.Value(step.State, step.Action)) / float64(len(e))
	}
	return mean
}

// SARSA learns the value of an action if the agent goes on as it does, mistakes included.
type SARSA Rates

// Learn implements Learner.
func (r SARSA) Learn(t *Table, e Episode) {
	for i, step := range slices.Backward(e) {
		next := t.best(step.Next)
		if i+1 < len(e) {
			next = t.Value(step.Next, e[i+1].Action)
		}
		t.cell(step.State, step.Action).approach(step.Reward+r.Discount*next, r.Step)
	}
}

// ActorCritic learns a softmax policy from the TD error of a critic.
type ActorCritic Rates

// Learn implements Learner.
func (r ActorCritic) Learn(t *Table, e Episode) {
	for _, step := range e {
		reinforce(t, step, step.Reward+r.Discount*t.Value(step.Next, Critic), r.Step)
	}
}

// PolicyGradient is REINFORCE with a baseline: it learns a softmax policy from whole returns.
type PolicyGradient Rates

// Learn implements Learner.
func (r PolicyGradient) Learn(t *Table, e Episode) {
	total := 0.0
	for _, step := range slices.Backward(e) {
		total = step.Reward + r.Discount*total
		reinforce(t, step, total, r.Step)
	}
}

// reinforce makes an action likelier by as much as its return beat the state's value.
func reinforce(t *Table, step Transition, result, rate float64) {
	critic := t.cell(step.State, Critic)
	taken := t.cell(step.State, step.Action)
	advantage := result - critic.Value
	critic.Value += rate * advantage
	for action, chance := range t.Policy(step.State) {
		t.cell(step.State, action).Value -= rate * advantage * chance
	}
	taken.Value += rate * advantage
}
