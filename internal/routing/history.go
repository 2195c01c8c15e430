package routing

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/qvalue"
)

const (
	// However long an agent's history on a task type is, it counts for fewer than pastRuns routed runs, since it may be biased.
	pastRuns = 30
	// That is halved once the task type has had pastHalfLife routed runs, and keeps falling. An agent that history
	// wronged then gets its turn, although the router has had no reason to try it.
	pastHalfLife = 100

	minPastTasks = 3
	// maxPastValues bounds what every decision reads. The values with the most tasks are kept.
	maxPastValues = 2000
	// fitRounds is enough for the agents' and the tasks' parts of a score to settle.
	fitRounds = 10
)

// fromHistory sums up, by task type and agent, the runs that quote no route.
func fromHistory(runs []*model.Run) (values []wire.QValue) {
	unrouted := model.Filter(runs, func(r *model.Run) bool { return r.RouteID == "" })
	for taskType, alike := range model.GroupBy(unrouted, func(r *model.Run) string { return r.TaskType }) {
		rewards := byAgent(attemptsOf(alike, func(r *model.Run) *float64 { return r.Score }), true)
		costs := byAgent(attemptsOf(alike, func(r *model.Run) *float64 { return r.Cost }), false)

		for algorithm, tallies := range map[string]map[string]tally{qvalue.PastRewards: rewards, qvalue.PastCosts: costs} {
			for agent, t := range tallies {
				if t.runs >= minPastTasks {
					values = append(values, wire.QValue{Algorithm: algorithm, State: taskType, Action: agent, Value: t.sum / t.runs, Visits: int(t.runs)})
				}
			}
		}
	}

	slices.SortFunc(values, func(a, b wire.QValue) int {
		return cmp.Or(b.Visits-a.Visits, cmp.Compare(a.Algorithm, b.Algorithm), cmp.Compare(a.State, b.State), cmp.Compare(a.Action, b.Action))
	})
	return values[:min(len(values), maxPastValues)]
}

// attempt is one agent's runs of one task, which count once.
type attempt struct {
	agent, task string
	tally
}

func attemptsOf(runs []*model.Run, measure func(*model.Run) *float64) (attempts []attempt) {
	places := map[[2]string]int{}
	for _, run := range runs {
		value := measure(run)
		if value == nil {
			continue
		}

		key := [2]string{run.Agent, run.Task}
		if _, known := places[key]; !known {
			places[key] = len(attempts)
			attempts = append(attempts, attempt{agent: run.Agent, task: run.Task})
		}
		a := &attempts[places[key]]
		a.tally = a.plus(tally{1, min(largest, *value)})
	}

	return attempts
}

// byAgent sums each agent's results. With evenTasks it first takes out how easy each task was, as far as other agents'
// attempts at it show, so that an agent is not blamed for having been given the hard ones.
func byAgent(attempts []attempt, evenTasks bool) map[string]tally {
	ease := map[string]float64{}
	for round := 0; ; round++ {
		agents := map[string]tally{}
		for _, a := range attempts {
			agents[a.agent] = agents[a.agent].plus(tally{1, a.sum/a.runs - ease[a.task]})
		}
		if !evenTasks || round == fitRounds {
			return agents
		}

		surplus := map[string]tally{}
		for _, a := range attempts {
			surplus[a.task] = surplus[a.task].plus(tally{1, a.sum/a.runs - agents[a.agent].sum/agents[a.agent].runs})
		}

		for task, t := range surplus {
			// One attempt cannot tell the task from the agent. The added run shrinks what a few attempts say.
			if t.runs > 1 {
				ease[task] = t.sum / (t.runs + 1)
			}
		}
	}
}

// withPast returns the record with history counted in, as a few runs.
func (r record) withPast(past record) record {
	merged := newRecord(nil, "")
	for agent, types := range r.byAgent {
		for taskType, t := range types {
			merged.add(agent, taskType, t)
		}
	}

	for agent, types := range past.byAgent {
		for taskType, t := range types {
			if t.runs > 0 {
				runs := t.runs * pastRuns / (t.runs + pastRuns) * pastHalfLife / (pastHalfLife + r.byType[taskType].runs)
				merged.add(agent, taskType, tally{runs, runs * t.sum / t.runs})
			}
		}
	}
	return merged
}
