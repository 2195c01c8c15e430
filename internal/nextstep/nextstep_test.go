package nextstep

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/model"
)

// world is a textbook problem. The goal is the empty state.
type world struct {
	start   string
	actions []string
	step    func(state, action string) (next string, reward float64)
}

// cliff is Sutton and Barto's example 6.6. The shortest way, along the edge, has 13 steps.
var cliff = world{"0 0", []string{"0 1", "1 0", "0 -1", "-1 0"}, func(state, action string) (string, float64) {
	var x, y, dx, dy int
	if _, err := fmt.Sscan(state+" "+action, &x, &y, &dx, &dy); err != nil {
		panic(err)
	}

	switch x, y = min(11, max(0, x+dx)), min(3, max(0, y+dy)); {
	case y == 0 && x == 11:
		return "", -1
	case y == 0 && x > 0:
		return "0 0", -100
	}
	return fmt.Sprint(x, y), -1
}}

// corridor is their example 13.1: three cells that look alike, with the middle one's actions swapped.
var corridor = world{"0", []string{"left", "right"}, func(state, action string) (string, float64) {
	return map[string]string{"0left": "0", "0right": "1", "1left": "2", "1right": "0", "2left": "1", "2right": ""}[state+action], -1
}}

func (w world) play(t *Table, sees func(string) string, choose func(state string) string) (e Episode) {
	for state := w.start; state != "" && len(e) < 200; {
		for _, action := range w.actions {
			t.cell(sees(state), action)
		}
		step := Transition{State: sees(state), Action: choose(sees(state))}
		state, step.Reward = w.step(state, step.Action)
		step.Next = sees(state)
		e = append(e, step)
	}
	return e
}

func plainly(state string) string { return state }

func (w world) greedy(t *Table, epsilon float64, random *rand.Rand) func(string) string {
	return func(state string) string {
		if random.Float64() < epsilon {
			return w.actions[random.IntN(len(w.actions))]
		}
		return slices.MaxFunc(w.actions, func(a, b string) int { return int(1e9 * (t.Value(state, a) - t.Value(state, b))) })
	}
}

func (w world) sampled(t *Table, random *rand.Rand) func(string) string {
	return func(state string) string {
		left := random.Float64()
		policy := t.Policy(state)
		return w.actions[max(0, slices.IndexFunc(w.actions, func(a string) bool { left -= policy[a]; return left < 0 }))]
	}
}

func (w world) train(learner Learner, t *Table, episodes int, sees, choose func(string) string) (lateReward float64) {
	for i := range episodes {
		e := w.play(t, sees, choose)
		t.Visit(e)
		learner.Learn(t, e)
		for _, step := range e {
			if i >= episodes/2 {
				lateReward += step.Reward / float64(episodes/2)
			}
		}
	}
	return lateReward
}

func TestCliffWalkingTellsQLearningFromSARSA(t *testing.T) {
	walk := func(learner Learner) (path Episode, reward float64) {
		table := &Table{}
		random := rand.New(rand.NewPCG(1, 1))
		reward = cliff.train(learner, table, 3000, plainly, cliff.greedy(table, 0.1, random))
		return cliff.play(table, plainly, cliff.greedy(table, 0, random)), reward
	}

	bold, boldReward := walk(QLearning{Step: 0.1, Discount: 1})
	safe, safeReward := walk(SARSA{Step: 0.1, Discount: 1})
	assert.Len(t, bold, 13)
	assert.Contains(t, []int{15, 17}, len(safe), "SARSA keeps away from the edge")
	assert.Greater(t, safeReward, boldReward+10, "and so falls less while it explores")
}

func TestActorCriticCrossesTheCliff(t *testing.T) {
	table := &Table{}
	random := rand.New(rand.NewPCG(1, 1))
	assert.Greater(t, cliff.train(ActorCritic{Step: 0.1, Discount: 1}, table, 2000, plainly, cliff.sampled(table, random)), -20.0)
}

func TestPolicyGradientFindsTheCorridorsMixedPolicy(t *testing.T) {
	table := &Table{}
	random := rand.New(rand.NewPCG(1, 1))
	table.cell("any", "left").Value = 1.5
	blindly := func(state string) string { return "any"[:3*len(state)] }
	corridor.train(PolicyGradient{Step: 0.00005, Discount: 1}, table, 20_000, blindly, corridor.sampled(table, random))
	assert.InDelta(t, 0.586, table.Policy("any")["right"], 0.04)
}

func TestReplayAddsNoVisitsAndLowersSurprise(t *testing.T) {
	run := repair(rand.New(rand.NewPCG(1, 1)), 1, byHabit)
	run.Ordinal = 1
	runs := []*model.Run{run}
	MarkSurprise(runs, nil)
	before := run.TDError
	values := Train(runs, 0, nil)
	MarkSurprise(runs, values)
	assert.Less(t, run.TDError, before)

	again := Train(runs, 1, values)
	require.NotEmpty(t, again)
	for _, v := range again {
		assert.Equal(t, load(values).of(v.Algorithm, v.Agent).cell(v.State, v.Action).Visits, v.Visits)
	}
}
