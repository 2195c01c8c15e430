package nextstep

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/qvalue"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

const (
	// A step costs a little, a finding such as a red test more, and a call that could not do its job most.
	// The last step also earns the run's score.
	stepReward, findingReward, mistakeReward = -0.01, -0.1, -0.3
	// maxSteps bounds an episode. The end of a longer run is kept, as the outcome is there.
	maxSteps = 50
	// Default serves suggestions unless another is named. BenchmarkLaterRuns compares the learners on real runs.
	Default = "q-learning"
	// Base is the table whose actions a network ranks. It is not misled by a lucky action further on.
	Base = "sarsa"
	// Scout is the algorithm whose TD error feeds the replay's priority.
	Scout = "q-learning"
)

var rates = Rates{Step: 0.05, Discount: 0.9}

// Learners are the algorithms that keep a table, by the name that their values are stored under.
var Learners = map[string]Learner{
	Scout: QLearning(rates), Base: SARSA(rates), "actor-critic": ActorCritic(rates), "policy-gradient": PolicyGradient(rates),
}

// Walk returns a run's transitions, and the state that it is in: its task type, and its last command or that command's error.
// Looking around is no transition.
func Walk(run *model.Run) (e Episode, state string) {
	state = qvalue.StepState + run.TaskType + "|start"
	for _, move := range run.Steps {
		acts := model.Filter(move.Calls, func(c model.Call) bool { return c.Role != model.Looking && c.Head != Critic })
		if len(acts) == 0 || move.Refused {
			continue
		}

		last := &acts[len(acts)-1]
		step := Transition{State: state, Action: last.Head, Reward: stepReward, Failed: move.Failed, call: last}
		state = qvalue.StepState + run.TaskType + "|after " + step.Action
		if move.Failed {
			step.Reward = mistakeReward
			if move.Finding {
				step.Reward = findingReward
			}
			state = qvalue.StepState + run.TaskType + "|failed " + cmp.Or(feature.General(move.Error), step.Action)
		}
		step.Next = state
		e = append(e, step)
	}

	return e, state
}

// episode is the walk of a finished run.
func episode(run *model.Run) Episode {
	e, _ := Walk(run)
	if len(e) > 0 {
		last := &e[len(e)-1]
		last.Next = ""
		last.Reward += *cmp.Or(run.Score, new(0.0))
	}
	return e[max(0, len(e)-maxSteps):]
}

// States lists the states that runs pass through.
func States(runs []*model.Run) []string {
	states := map[string]bool{}
	for _, run := range runs {
		for _, step := range episode(run) {
			states[step.State] = true
		}
	}
	return model.SortedKeys(states)
}

type tableKey struct{ algorithm, agent string }

// tables has a table for each algorithm and agent type.
type tables map[tableKey]*Table

func load(values []wire.QValue) tables {
	all := tables{}
	for _, v := range values {
		*all.of(v.Algorithm, v.Agent).cell(v.State, v.Action) = Cell{Value: v.Value, LastReward: v.LastReward, Visits: v.Visits}
	}
	return all
}

func (all tables) of(algorithm, agent string) *Table {
	key := tableKey{algorithm, agent}
	if all[key] == nil {
		all[key] = &Table{}
	}
	return all[key]
}

// MarkSurprise gives each run its TD error under Scout's values.
func MarkSurprise(runs []*model.Run, values []wire.QValue) {
	all := load(values)
	for _, run := range runs {
		run.TDError = QLearning(rates).Surprise(all.of(Scout, run.Agent), episode(run))
	}
}

// Train has every learner replay the runs, and returns the values that changed. Runs with an ordinal above since are new.
func Train(runs []*model.Run, since int64, values []wire.QValue) (changed []wire.QValue) {
	all := load(values)
	before := map[wire.QValue]bool{}
	for _, v := range values {
		before[v] = true
	}

	for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b *model.Run) int { return cmp.Compare(a.Ordinal, b.Ordinal) }) {
		e := episode(run)

		// A dangerous call is no visit, or `git reset --hard` would come back as a suggestion of `git reset`.
		var visits Episode
		if run.Ordinal > since {
			visits = model.Filter(e, func(step Transition) bool { return !isDangerous(step.call.String()) })
		}

		for algorithm, learner := range Learners {
			t := all.of(algorithm, run.Agent)
			t.Visit(visits)
			learner.Learn(t, e)
		}
	}

	for key, t := range all {
		for state, cells := range t.states {
			for action, c := range cells {
				v := wire.QValue{Algorithm: key.algorithm, Agent: key.agent, State: state, Action: action, Value: c.Value, Visits: c.Visits, LastReward: c.LastReward}
				if !before[v] {
					changed = append(changed, v)
				}
			}
		}
	}

	return changed
}
