// Package routing chooses an agent type for a task, from a static fit, learned values and exploration.
package routing

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/qvalue"
)

// Memory is how many outcomes a value averages over, so that an agent that changes is noticed.
const Memory = 200

// Damping divides the rate of exploration while the hand-off graph is critical.
const Damping = 5

const (
	// The learned signal's weight rises to maxWeight over rampVisits.
	maxWeight, rampVisits = 0.4, 20
	// steepness scales the sigmoid, so that a gap of a few points outweighs the static fit.
	steepness = 10
	// neutral is the score of an agent of which nothing is known. A perfect static fit adds fitBonus.
	neutral, fitBonus = 0.5, 0.1
	// An agent's record on one other task type counts for at most typeRuns runs on this one.
	typeRuns = 10
	// fleetRuns is how firmly an agent is taken to be average until its record says otherwise.
	fleetRuns = 3
	// optimism is how many standard errors a candidate is credited with. Without it the first success would lock the router.
	optimism = 1.5
	// largest keeps one absurd cost from overflowing every score.
	largest = 1e12
)

// Question is all that a decision rests on.
type Question struct {
	TaskType string
	// Fits has each candidate's static fit, from 0 to 1.
	Fits map[string]float64
	// Values are those under the qvalue.OfRouting.
	Values                  []wire.QValue
	CostWeight, Exploration float64
	Critical                bool
}

// decide scores the candidates, of which there must be one, and takes the best unless it explores.
func decide(q Question, random *rand.Rand) wire.Route {
	routed := newRecord(q.Values, qvalue.Rewards)
	past := newRecord(q.Values, qvalue.PastRewards)
	rewards := routed.withPast(past)
	costs := newRecord(q.Values, qvalue.Costs).withPast(newRecord(q.Values, qvalue.PastCosts))

	index := func(s wire.RouteScore) float64 { return s.Expected + s.Optimism - s.CostPenalty }
	var scores []wire.RouteScore
	best := math.Inf(-1)
	for agent, fit := range q.Fits {
		own := routed.byAgent[agent][q.TaskType]
		s := wire.RouteScore{AgentType: agent, Static: neutral + fitBonus*fit, Visits: int(own.runs)}
		if own.runs > 0 {
			s.QValue = new(own.sum / own.runs)
		}
		if before := past.byAgent[agent][q.TaskType]; before.runs > 0 {
			s.History = new(before.sum / before.runs)
			s.HistoryTasks = int(before.runs)
		}

		var runs float64
		s.Expected, runs = rewards.expect(agent, q.TaskType)
		s.Optimism = optimism * 0.5 / math.Sqrt(runs)
		s.CostPenalty = q.CostWeight * costs.mean(agent, q.TaskType)
		s.Weight = maxWeight * min(1, rewards.byAgent[agent][q.TaskType].runs/rampVisits)
		scores = append(scores, s)
		best = max(best, index(s))
	}

	for i, s := range scores {
		s.Learned = 1 / (1 + math.Exp(steepness*(best-index(s))))
		s.Score = s.Static + s.Weight*(s.Learned-s.Static)
		scores[i] = s
	}

	// Candidates that nothing tells apart take turns at random.
	random.Shuffle(len(scores), func(i, j int) { scores[i], scores[j] = scores[j], scores[i] })
	slices.SortStableFunc(scores, func(a, b wire.RouteScore) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(index(b), index(a)))
	})
	route := wire.Route{TaskType: q.TaskType, AgentType: scores[0].AgentType, Critical: q.Critical, Scores: scores}
	if q.Critical {
		q.Exploration /= Damping
	}
	if len(scores) > 1 && random.Float64() < q.Exploration {
		route.AgentType = scores[1+random.IntN(len(scores)-1)].AgentType
		route.Explored = true
	}
	return route
}

type tally struct{ runs, sum float64 }

func (t tally) plus(other tally) tally { return tally{t.runs + other.runs, t.sum + other.sum} }

func (t tally) minus(other tally) tally { return tally{t.runs - other.runs, t.sum - other.sum} }

// discounted has the same mean, and counts for fewer than typeRuns runs.
func (t tally) discounted() tally {
	share := typeRuns / (t.runs + typeRuns)
	return tally{share * t.runs, share * t.sum}
}

// rate is the mean reward, drawn towards a half while runs are few.
func (t tally) rate() float64 { return (t.sum + 1) / (t.runs + 2) }

// record is one algorithm's values, summed.
type record struct {
	byAgent map[string]map[string]tally
	byType  map[string]tally
	// typical is byType with each agent's runs discounted. The best agent gets most runs, and beside it all others would look poor.
	typical map[string]tally
}

func newRecord(values []wire.QValue, algorithm string) record {
	r := record{map[string]map[string]tally{}, map[string]tally{}, map[string]tally{}}
	for _, v := range values {
		if v.Algorithm == algorithm && v.Agent == "" {
			r.add(v.Action, v.State, tally{float64(v.Visits), float64(v.Visits) * min(largest, max(-largest, v.Value))})
		}
	}
	return r
}

func (r record) add(agent, taskType string, t tally) {
	if r.byAgent[agent] == nil {
		r.byAgent[agent] = map[string]tally{}
	}

	before := r.byAgent[agent][taskType]
	after := before.plus(t)
	r.byAgent[agent][taskType] = after
	r.typical[taskType] = r.typical[taskType].plus(after.discounted()).minus(before.discounted())
	r.byType[taskType] = r.byType[taskType].plus(t)
}

// expect returns an agent's likely reward on a task type, and how many runs' worth of evidence that rests on.
// The prior is a typical agent's reward on the type, moved by how far this agent is above a typical one on other types.
func (r record) expect(agent, taskType string) (reward, runs float64) {
	surplus := tally{runs: fleetRuns}
	for other, t := range r.byAgent[agent] {
		if other != taskType && t.runs > 0 {
			t = t.discounted()
			surplus = surplus.plus(tally{t.runs, t.sum - t.runs*r.typical[other].rate()})
		}
	}

	prior := r.typical[taskType].rate() + surplus.sum/surplus.runs
	priorRuns := 1 / (1.0/typeRuns + 1/surplus.runs)
	all := r.byAgent[agent][taskType].plus(tally{priorRuns, priorRuns * prior})
	return all.sum / all.runs, all.runs
}

// mean is the agent's own mean on the task type, else on all types, else the fleet's on this type.
func (r record) mean(agent, taskType string) float64 {
	var overall tally
	for _, t := range r.byAgent[agent] {
		overall = overall.plus(t)
	}
	t := cmp.Or(r.byAgent[agent][taskType], overall, r.byType[taskType])
	return t.sum / cmp.Or(t.runs, 1)
}
