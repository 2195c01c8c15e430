package nextstep

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// A step costs a little, and a failed one more. The last step also earns the run's score.
	stepReward, failedReward = -0.01, -0.1
	// maxSteps bounds an episode. The end of a longer run is kept, as the outcome is there.
	maxSteps = 50
	// minVisits keeps what a single run did from being suggested.
	minVisits = 2
	// StatePrefix tells these states from imported ones under the same algorithm.
	StatePrefix = "step|"
	// Default serves suggestions unless another is named.
	Default = "dqn"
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
	state = StatePrefix + run.TaskType + "|start"
	for _, move := range run.Steps {
		acts := model.Filter(move.Calls, func(c model.Call) bool { return c.Role != model.Looking && c.Head != Critic })
		if len(acts) == 0 || move.Refused {
			continue
		}

		step := Transition{State: state, Action: acts[len(acts)-1].Head, Reward: stepReward, Failed: move.Failed}
		state = StatePrefix + run.TaskType + "|after " + step.Action
		if move.Failed {
			step.Reward = failedReward
			state = StatePrefix + run.TaskType + "|failed " + cmp.Or(feature.General(move.Error), step.Action)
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

func load(values []client.QValue) tables {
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
func MarkSurprise(runs []*model.Run, values []client.QValue) {
	all := load(values)
	for _, run := range runs {
		run.TDError = QLearning(rates).Surprise(all.of(Scout, run.Agent), episode(run))
	}
}

// Train has every learner replay the runs, and returns the values that changed. Runs with an ordinal above since are new.
func Train(runs []*model.Run, since int64, values []client.QValue) (changed []client.QValue) {
	all := load(values)
	before := map[client.QValue]bool{}
	for _, v := range values {
		before[v] = true
	}

	for _, run := range slices.SortedFunc(slices.Values(runs), func(a, b *model.Run) int { return cmp.Compare(a.Ordinal, b.Ordinal) }) {
		e := episode(run)
		for algorithm, learner := range Learners {
			t := all.of(algorithm, run.Agent)
			if run.Ordinal > since {
				t.Visit(e)
			}
			learner.Learn(t, e)
		}
	}

	for key, t := range all {
		for state, cells := range t.states {
			for action, c := range cells {
				v := client.QValue{Algorithm: key.algorithm, Agent: key.agent, State: state, Action: action, Value: c.Value, Visits: c.Visits, LastReward: c.LastReward}
				if !before[v] {
					changed = append(changed, v)
				}
			}
		}
	}

	return changed
}

// Suggest ranks one state's actions by an agent's own values or, if it has none, by all agents' pooled.
func Suggest(values []client.QValue, agent string) (ranked []client.QValue) {
	values = model.Filter(values, func(v client.QValue) bool { return v.Action != Critic && v.Visits > 0 })
	if own := model.Filter(values, func(v client.QValue) bool { return v.Agent == agent && v.Visits >= minVisits }); len(own) > 0 {
		values = own
	}

	for _, alike := range model.GroupBy(values, func(v client.QValue) string { return v.Action }) {
		pooled := alike[0]
		for _, v := range alike[1:] {
			pooled.Agent = ""
			pooled.Visits += v.Visits
			pooled.Value += (v.Value - pooled.Value) * float64(v.Visits) / float64(pooled.Visits)
		}

		if pooled.Visits >= minVisits {
			ranked = append(ranked, pooled)
		}
	}
	sortByValue(ranked)
	return ranked
}

func sortByValue(values []client.QValue) {
	slices.SortFunc(values, func(a, b client.QValue) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Action, b.Action))
	})
}

// TableOf names the algorithm whose stored values an algorithm's suggestions start from.
func TableOf(algorithm string) string {
	if _, isDeep := DeepLearners[algorithm]; isDeep {
		return Base
	}
	return algorithm
}

// Advise ranks what a run may do next, given the values of the algorithm's table in the run's state, and its network if it has one.
// Where the network knows none of the actions, the table's own order stands.
func Advise(algorithm string, run *model.Run, values []client.QValue, network *Network) []client.QValue {
	suggested := Suggest(values, run.Agent)
	if ranked := network.Rank(algorithm, run, suggested); len(ranked) > 0 {
		return ranked
	}
	return suggested
}
