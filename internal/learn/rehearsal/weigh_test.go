package rehearsal

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
)

const (
	testMargin = 0.2
	testPairs  = 60
)

// rehearseUntilClear looks after every pair, as a rehearsal does.
func rehearseUntilClear(draw func() (with, without client.Attempt)) (result client.RehearsalResult) {
	var pairs []client.Pair
	for number := range testPairs {
		pair := client.Pair{Scenario: strconv.Itoa(number % 20)}
		pair.With, pair.Without = draw()
		pairs = append(pairs, pair)

		result = Weigh(pairs, testMargin)
		if result.Verdict != client.Undecided {
			break
		}
	}

	return result
}

func TestACertainAgentGetsItsVerdictInFewPairs(t *testing.T) {
	passes := func(tokens int64) client.Attempt { return client.Attempt{Passed: true, Tokens: tokens} }
	fails := client.Attempt{Tokens: 10}

	for name, test := range map[string]struct {
		with, without client.Attempt
		verdict       client.Verdict
		metric        client.Metric
		pairs         int
	}{
		"only the advised pass":   {passes(1000), fails, client.Helps, client.Success, 7},
		"only the others pass":    {fails, passes(1000), client.Harms, client.Success, 7},
		"it halves the tokens":    {passes(500), passes(1000), client.Helps, client.Tokens, 7},
		"it doubles the tokens":   {passes(2000), passes(1000), client.Harms, client.Tokens, 7},
		"it only adds its words":  {passes(1020), passes(1000), client.NoEffect, client.Success, 23},
		"the tasks are beyond it": {fails, fails, client.Undecided, "", testPairs},
	} {
		result := rehearseUntilClear(func() (_, _ client.Attempt) { return test.with, test.without })
		assert.Equal(t, []any{test.verdict, test.metric, test.pairs}, []any{result.Verdict, result.Metric, result.Pairs}, name)
	}
}

// This is a simulation. Half of its scenarios are 20 points easier than the others, and tokens vary by a third from run to run.
func TestVerdictsOnANoisyAgent(t *testing.T) {
	const rehearsals = 200

	for _, test := range []struct {
		effect                float64
		leastHelps, mostHelps int
	}{
		{0, 0, rehearsals / 20},
		{0.2, rehearsals / 10, rehearsals},
		{0.4, rehearsals * 3 / 4, rehearsals},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		attempt := func(chance float64) client.Attempt {
			return client.Attempt{Passed: random.Float64() < chance, Tokens: 20_000 + random.Int64N(20_000)}
		}

		verdicts := map[client.Verdict]int{}
		var pairs, covered int
		for range rehearsals {
			result := rehearseUntilClear(func() (with, without client.Attempt) {
				ease := 0.3 + 0.2*float64(random.IntN(2))
				return attempt(ease + test.effect), attempt(ease)
			})

			verdicts[result.Verdict]++
			pairs += result.Pairs
			if result.Effect.Low <= test.effect && test.effect <= result.Effect.High {
				covered++
			}
		}

		t.Logf("an effect of %+.0f points: %v, in %d pairs on average; %d of %d intervals hold it", 100*test.effect, verdicts, pairs/rehearsals, covered, rehearsals)
		assert.GreaterOrEqual(t, verdicts[client.Helps], test.leastHelps)
		assert.LessOrEqual(t, verdicts[client.Helps]+verdicts[client.Harms], test.mostHelps)
		assert.GreaterOrEqual(t, covered, rehearsals*95/100)
	}
}

func TestOneScenarioGivesNoVerdict(t *testing.T) {
	pairs := make([]client.Pair, 30)
	for i := range pairs {
		pairs[i] = client.Pair{Scenario: "only", With: client.Attempt{Passed: true}}
	}

	assert.Equal(t, client.Undecided, Weigh(pairs, testMargin).Verdict)
}

func TestAnErrorIsPaidForAndIsNoEvidence(t *testing.T) {
	cutOff := client.Attempt{TimedOut: true, Tokens: 100, CostUSD: new(0.25)}
	assert.Empty(t, PairError(client.Attempt{Passed: true}, cutOff), "a run that needs too long has failed")

	result := Weigh([]client.Pair{{With: cutOff, Without: cutOff, Error: PairError(cutOff, cutOff)}}, testMargin)

	assert.Equal(t, client.RehearsalResult{Verdict: client.Undecided, Errors: 1, Tokens: 200, CostUSD: new(0.5)}, result)
}
