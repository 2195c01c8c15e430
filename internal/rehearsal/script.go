package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// brokenInARow is how many pairs in a row may be errors before the harness is taken to be broken.
	brokenInARow = 3
	// hopeless is how many pairs the agent may fail in both arms before the scenarios are taken to be beyond it.
	hopeless = 12
)

// Script is what a rehearsal fixes when it begins, so that all its pairs try the same thing.
type Script struct {
	// Key is a hash of the advice and of the way that it is tried. Pairs from under another key are no evidence.
	Key    string              `json:"key,omitempty"`
	On     wire.ScenarioSource `json:"on,omitempty"`
	Agent  string              `json:"agent,omitempty"`
	Advice Advice              `json:"advice"`

	Scenarios []string `json:"scenarios,omitempty"`
	Taught    []string `json:"taught,omitempty"`
}

// Limits bound a rehearsal.
type Limits struct {
	MaxPairs, Repeats, AtOnce int
	Margin                    float64
}

// Cue is a pair that is to be run.
type Cue struct {
	Number    int    `json:"number"`
	Scenario  string `json:"scenario"`
	WithFirst bool   `json:"withFirst"`
}

// Turn is what a rehearsal does next: run some pairs, or end.
type Turn struct {
	Cues   []Cue                `json:"cues,omitempty"`
	Status wire.RehearsalStatus `json:"status"`
	Reason string               `json:"reason,omitempty"`
}

// Next decides from the pairs so far, which are in the order that they ended. The last few of them, fresh, ran since it last began.
// The seed fixes the random order, so that a rehearsal which resumes asks for the same pairs again.
func (s Script) Next(seed string, pairs []wire.Pair, fresh int, limits Limits) Turn {
	result := weigh(pairs, limits.Margin)
	most := min(limits.MaxPairs, limits.Repeats*len(s.Scenarios))
	latest := pairs[len(pairs)-min(fresh, brokenInARow, len(pairs)):]
	onlyErrors := len(latest) > 0 && !slices.ContainsFunc(latest, func(pair wire.Pair) bool { return pair.Error == "" })

	switch {
	case result.Verdict != wire.Undecided:
		return Turn{Status: wire.RehearsalCompleted, Reason: "the answer was clear after " + model.Count(result.Pairs, "pair")}
	case onlyErrors && (len(latest) == brokenInARow || result.Pairs == 0 && len(pairs) >= most):
		return Turn{Status: wire.RehearsalFailed, Reason: "the harness is broken: " + latest[len(latest)-1].Error}
	case result.Pairs >= hopeless && result.With.Passed+result.Without.Passed == 0:
		return Turn{Status: wire.RehearsalCompleted, Reason: "the agent passed no scenario with the advice or without it, so these scenarios cannot judge it"}
	case len(pairs) >= limits.MaxPairs:
		return Turn{Status: wire.RehearsalCompleted, Reason: "it reached its limit of " + model.Count(limits.MaxPairs, "pair")}
	case len(pairs) >= most && len(s.Scenarios) < minScenarios:
		reason := fmt.Sprintf("it has made %s, but a verdict needs %d scenarios, and it has %d", model.Count(len(pairs), "pair"), minScenarios, len(s.Scenarios))
		return Turn{Status: wire.RehearsalCompleted, Reason: reason}
	case len(pairs) >= most:
		reason := fmt.Sprintf("it has used its %s %s each", model.Count(len(s.Scenarios), "scenario"), model.Count(limits.Repeats, "time"))
		return Turn{Status: wire.RehearsalCompleted, Reason: reason}
	}

	turn := Turn{Status: wire.RehearsalRunning}
	for number := 1; number <= most && len(turn.Cues) < min(limits.AtOnce, most-len(pairs)); number++ {
		if !slices.ContainsFunc(pairs, func(pair wire.Pair) bool { return pair.Number == number }) {
			turn.Cues = append(turn.Cues, s.cue(seed, number))
		}
	}
	return turn
}

// cue goes through all the scenarios in a random order before it uses any of them again.
func (s Script) cue(seed string, number int) Cue {
	round := strconv.Itoa((number - 1) / len(s.Scenarios))
	order := slices.SortedFunc(slices.Values(s.Scenarios), func(a, b string) int {
		return cmp.Compare(model.Chance(seed, round, a), model.Chance(seed, round, b))
	})

	return Cue{Number: number, Scenario: order[(number-1)%len(order)], WithFirst: model.Chance(seed, strconv.Itoa(number)) < 0.5}
}
