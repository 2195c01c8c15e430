package rehearsal

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
)

const (
	testMargin = 0.2
	testPairs  = 60
)

// rehearseUntilClear looks after every pair, as a rehearsal does.
func rehearseUntilClear(draw func() (with, without wire.Attempt)) (result wire.RehearsalResult) {
	var pairs []wire.Pair
	for number := range testPairs {
		pair := wire.Pair{Scenario: strconv.Itoa(number % 20)}
		pair.With, pair.Without = draw()
		pairs = append(pairs, pair)

		result = weigh(pairs, testMargin)
		if result.Verdict != wire.Undecided {
			break
		}
	}

	return result
}

func TestACertainAgentGetsItsVerdictInFewPairs(t *testing.T) {
	passes := func(tokens int64) wire.Attempt { return wire.Attempt{Passed: true, Tokens: tokens} }
	fails := wire.Attempt{Tokens: 10}

	for name, test := range map[string]struct {
		with, without wire.Attempt
		verdict       wire.Verdict
		metric        wire.Metric
		pairs         int
	}{
		"only the advised pass":   {passes(1000), fails, wire.Helps, wire.Success, 7},
		"only the others pass":    {fails, passes(1000), wire.Harms, wire.Success, 7},
		"it halves the tokens":    {passes(500), passes(1000), wire.Helps, wire.Tokens, 7},
		"it doubles the tokens":   {passes(2000), passes(1000), wire.Harms, wire.Tokens, 7},
		"it only adds its words":  {passes(1020), passes(1000), wire.NoEffect, wire.Success, 23},
		"the tasks are beyond it": {fails, fails, wire.Undecided, "", testPairs},
	} {
		result := rehearseUntilClear(func() (_, _ wire.Attempt) { return test.with, test.without })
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
		attempt := func(chance float64) wire.Attempt {
			return wire.Attempt{Passed: random.Float64() < chance, Tokens: 20_000 + random.Int64N(20_000)}
		}

		verdicts := map[wire.Verdict]int{}
		var pairs, covered int
		for range rehearsals {
			result := rehearseUntilClear(func() (with, without wire.Attempt) {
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
		assert.GreaterOrEqual(t, verdicts[wire.Helps], test.leastHelps)
		assert.LessOrEqual(t, verdicts[wire.Helps]+verdicts[wire.Harms], test.mostHelps)
		assert.GreaterOrEqual(t, covered, rehearsals*95/100)
	}
}

func TestOneScenarioGivesNoVerdict(t *testing.T) {
	pairs := make([]wire.Pair, 30)
	for i := range pairs {
		pairs[i] = wire.Pair{Scenario: "only", With: wire.Attempt{Passed: true}}
	}

	assert.Equal(t, wire.Undecided, weigh(pairs, testMargin).Verdict)
}

func TestAnErrorIsPaidForAndIsNoEvidence(t *testing.T) {
	cutOff := wire.Attempt{TimedOut: true, Tokens: 100, CostUSD: new(0.25)}
	assert.Empty(t, pairError(wire.Attempt{Passed: true}, cutOff), "a run that needs too long has failed")

	result := weigh([]wire.Pair{{With: cutOff, Without: cutOff, Error: pairError(cutOff, cutOff)}}, testMargin)

	assert.Equal(t, wire.RehearsalResult{Verdict: wire.Undecided, Errors: 1, Tokens: 200, CostUSD: new(0.5)}, result)
}
