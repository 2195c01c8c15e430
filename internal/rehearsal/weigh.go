// Package rehearsal is the method of a paired offline trial: which commits make scenarios, which of them may judge a lesson,
// in what order the pairs run, and what they show.
package rehearsal

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// level is the chance that the truth ever lies beyond one end of an interval, however often that is looked at.
	level = 0.025
	// minScenarios keeps one task, done many times, from giving a verdict.
	minScenarios = 3
	// tokenMargin is in doublings. A change of less than about 15% counts as none.
	tokenMargin = 0.2
)

// stakes are the shares of its capital that each of three gamblers bets. The bold one finds a large effect in few pairs,
// and the careful one a small effect in many.
var stakes = []float64{0.3, 0.6, 0.9}

// weigh sums up pairs. An effect on the pass rate that is smaller than the margin counts as none.
func weigh(pairs []wire.Pair, margin float64) wire.RehearsalResult {
	result := wire.RehearsalResult{Verdict: wire.Undecided}

	var scenarios []string
	var gains, savings []float64
	for _, pair := range pairs {
		addCost(&result, pair.With)
		addCost(&result, pair.Without)
		if pair.Error != "" {
			result.Errors++
			continue
		}

		scenarios = append(scenarios, pair.Scenario)
		gains = append(gains, score(pair.With)-score(pair.Without))
		addRun(&result.With, pair.With)
		addRun(&result.Without, pair.Without)

		// A run that fails may stop early or go round in circles, so only two that passed can be compared for tokens.
		if pair.With.Passed && pair.Without.Passed && pair.With.Tokens > 0 && pair.Without.Tokens > 0 {
			doublings := math.Log2(float64(pair.Without.Tokens) / float64(pair.With.Tokens))
			savings = append(savings, max(-1, min(1, doublings)))
		}
	}

	result.Pairs = len(gains)
	result.Scenarios = len(model.Set(scenarios...))
	if result.Pairs == 0 {
		return result
	}

	average(&result.With, result.Pairs)
	average(&result.Without, result.Pairs)
	result.Effect = estimate(wire.Success, gains)

	var tokens wire.Estimate
	if len(savings) > 0 {
		tokens = *estimate(wire.Tokens, savings)
		result.TokensSaved = asShareSaved(tokens)
	}

	if result.Scenarios >= minScenarios && result.With.Passed+result.Without.Passed > 0 {
		result.Verdict, result.Metric = verdict(*result.Effect, tokens, margin)
	}
	return result
}

// verdict goes by the pass rate, and by tokens where the pass rate does not point the other way.
func verdict(passes, tokens wire.Estimate, margin float64) (wire.Verdict, wire.Metric) {
	switch {
	case passes.Low > 0:
		return wire.Helps, wire.Success
	case passes.High < 0:
		return wire.Harms, wire.Success
	case tokens.Low > 0 && passes.Effect >= 0:
		return wire.Helps, wire.Tokens
	case tokens.High < 0 && passes.Effect <= 0:
		return wire.Harms, wire.Tokens
	case passes.Low > -margin && passes.High < margin && math.Abs(tokens.Effect) < tokenMargin:
		return wire.NoEffect, wire.Success
	default:
		return wire.Undecided, ""
	}
}

func score(run wire.Attempt) float64 {
	if run.Passed {
		return 1
	}
	return 0
}

func addCost(result *wire.RehearsalResult, run wire.Attempt) {
	result.Tokens += run.Tokens
	if run.CostUSD == nil {
		return
	}

	if result.CostUSD == nil {
		result.CostUSD = new(0.0)
	}
	*result.CostUSD += *run.CostUSD
}

func addRun(arm *wire.Arm, run wire.Attempt) {
	arm.Passed += int(score(run))
	arm.Tokens += float64(run.Tokens)
}

func average(arm *wire.Arm, pairs int) {
	arm.PassRate = round(float64(arm.Passed) / float64(pairs))
	arm.Tokens = math.Round(arm.Tokens / float64(pairs))
}

func round(value float64) float64 { return math.Round(1e4*value)/1e4 + 0 }

// estimate gives the mean of values between -1 and 1, with an interval that may be looked at after every pair.
func estimate(metric wire.Metric, values []float64) *wire.Estimate {
	negated := slices.Clone(values)
	for i := range negated {
		negated[i] = -negated[i]
	}

	return &wire.Estimate{
		Metric: metric, Tasks: len(values),
		Effect: round(stat.Mean(values, nil)), Low: round(lowerBound(values)), High: round(-lowerBound(negated)),
	}
}

// lowerBound is the highest mean that betting against has paid off by a factor of 1/level.
// If the mean is really that low the bets are fair, and by Ville's inequality they ever pay so well with a chance of at most level.
func lowerBound(values []float64) float64 {
	low, high := -1.0, 1.0
	for range 30 {
		middle := (low + high) / 2
		if winnings(values, middle) >= 1/level {
			low = middle
		} else {
			high = middle
		}
	}

	return low
}

// winnings is the gamblers' mean capital after betting, from a capital of 1, that each value is above a supposed mean.
func winnings(values []float64, supposed float64) (mean float64) {
	for _, stake := range stakes {
		var logCapital float64
		for _, value := range values {
			logCapital += math.Log1p(stake * (value - supposed) / (1 + supposed))
		}
		mean += math.Exp(logCapital) / float64(len(stakes))
	}
	return mean
}

func asShareSaved(doublings wire.Estimate) *wire.Estimate {
	share := func(value float64) float64 { return round(1 - math.Exp2(-value)) }
	return &wire.Estimate{
		Metric: doublings.Metric, Tasks: doublings.Tasks, Effect: share(doublings.Effect), Low: share(doublings.Low), High: share(doublings.High),
	}
}

// pairError says why a pair is no evidence, or returns "".
func pairError(with, without wire.Attempt) string {
	switch {
	case with.Error != "":
		return fmt.Sprint("with the advice, ", with.Error)
	case without.Error != "":
		return fmt.Sprint("without the advice, ", without.Error)
	case with.TimedOut && without.TimedOut && !with.Passed && !without.Passed:
		return "both runs were ended at their limit"
	default:
		return ""
	}
}
