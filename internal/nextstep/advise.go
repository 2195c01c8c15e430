package nextstep

import (
	"cmp"
	"math"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// minVisits keeps what a single run did from being suggested.
	minVisits = 2
	// An action's value counts by half at this many visits, and for less below that.
	halfTrustVisits = 10
	// A reward, or a table's preference, that is higher by this much makes up for being 2.7 times rarer.
	rewardScale, preferenceScale = 0.05, 0.4
)

// tableOf names the algorithm whose stored values an algorithm's suggestions start from.
func tableOf(algorithm string) string {
	if _, isDeep := DeepLearners[algorithm]; isDeep {
		return Base
	}
	return algorithm
}

// Advise ranks what a run may do next, given the values of the algorithm's table in the run's state, and its network if it has one.
// Where the network knows none of the actions, the table's own values stand.
func Advise(algorithm string, run *model.Run, values []wire.QValue, network *Network) []wire.QValue {
	offered := offer(values, run.Agent)
	if valued := network.revalue(algorithm, run, offered); len(valued) > 0 {
		offered = valued
	}

	rank(offered)
	return offered
}

// offer returns one state's safe actions with an agent's own values or, if it has none, with all agents' pooled.
func offer(values []wire.QValue, agent string) (offered []wire.QValue) {
	values = model.Filter(values, func(v wire.QValue) bool { return v.Action != Critic && v.Visits > 0 && !isDangerous(v.Action) })
	if own := model.Filter(values, func(v wire.QValue) bool { return v.Agent == agent && v.Visits >= minVisits }); len(own) > 0 {
		values = own
	}

	byAction := model.GroupBy(values, func(v wire.QValue) string { return v.Action })
	for _, action := range model.SortedKeys(byAction) {
		pooled := byAction[action][0]
		for _, v := range byAction[action][1:] {
			pooled.Agent = ""
			pooled.Visits += v.Visits
			pooled.Value += (v.Value - pooled.Value) * float64(v.Visits) / float64(pooled.Visits)
		}

		if pooled.Visits >= minVisits {
			offered = append(offered, pooled)
		}
	}
	return offered
}

// isDangerous reports whether a lesson that advised the command would be held for a person. Nobody approves a suggestion.
func isDangerous(command string) bool {
	return lifecycle.Hazard(&model.Lesson{Pattern: wire.Pattern{Actions: []string{command}}}) != ""
}

// rank sorts one state's actions, best first.
//
// Values alone would put a rare action first, since the best of many means of a few visits is mostly luck. Agents also chose each
// action for reasons that the state does not show. So the order starts from how often they chose it, and an action moves up or
// down by how far its value is from the state's mean, as in advantage-weighted regression.
func rank(actions []wire.QValue) {
	var mean, visits float64
	for _, v := range actions {
		visits += float64(v.Visits)
		mean += (v.Value - mean) * float64(v.Visits) / visits
	}

	merit := func(v wire.QValue) float64 { return math.Log(float64(v.Visits)) + lead(v, mean) }
	slices.SortStableFunc(actions, func(a, b wire.QValue) int { return cmp.Compare(merit(b), merit(a)) })
}

// lead turns the distance of a value from its state's mean into a log of odds.
func lead(v wire.QValue, mean float64) float64 {
	// A table's preference starts at 0 and grows a little with each visit, so it is small already where those are few.
	switch Learners[v.Algorithm].(type) {
	case ActorCritic, PolicyGradient:
		return (v.Value - mean) / preferenceScale
	}

	trusted := (v.Value - mean) * float64(v.Visits) / float64(v.Visits+halfTrustVisits)
	if learner, isDeep := DeepLearners[v.Algorithm]; isDeep && learner.isPolicy() {
		return trusted
	}
	return trusted / rewardScale
}
