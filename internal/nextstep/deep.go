package nextstep

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	batchSize = 64
	// Training goes over the samples about epochs times, in a number of batches between these two.
	epochs, minBatches, maxBatches = 8, 150, 1000
	// The learning rate falls from firstRate to 0.
	firstRate = 0.01
	// targetAge is after how many batches the targets' copy of the weights is renewed.
	targetAge = 20
)

// DeepLearner is an algorithm that trains a network on recorded runs. It cannot try anything out,
// so it weighs only the actions that runs took in a state.
type DeepLearner interface {
	// slopes appends the gradient of a sample's loss in the outputs. The sample's hidden layer is in t.h.
	slopes(t *training, s *sample, slopes []slope) []slope
	isPolicy() bool
}

// DeepLearners are the algorithms that keep a network, by name.
var DeepLearners = map[string]DeepLearner{"dqn": dqn{}, "a2c": a2c{}}

// training is a network on its way.
type training struct {
	valueRow int
	// targets is an older copy of the weights, so that the network does not chase its own changes.
	weights, targets layers
	h, ahead         hidden
}

// TrainNetworks trains each deep learner from the start, on the latest runs. It returns none if those runs offer no choice.
func TrainNetworks(ctx context.Context, runs []*model.Run, random *rand.Rand) (map[string]*Network, error) {
	networks := map[string]*Network{}
	d := newDataset(latestWalks(runs))
	if d == nil {
		return networks, nil
	}

	for _, name := range model.SortedKeys(DeepLearners) {
		network, err := train(ctx, DeepLearners[name], d, random)
		if err != nil {
			return nil, err
		}
		networks[name] = network
	}
	return networks, nil
}

func train(ctx context.Context, learner DeepLearner, d *dataset, random *rand.Rand) (*Network, error) {
	n := newNetwork(d.signals, d.actions, random)
	n.IsPolicy = learner.isPolicy()

	size := len(n.Weights)
	targets := make([]float64, size)
	gradient := make([]float64, size)
	optimiser := adam{mean: make([]float64, size), square: make([]float64, size)}
	t := &training{valueRow: n.valueRow(), weights: n.layers(n.Weights), targets: n.layers(targets)}
	sums := n.layers(gradient)

	var slopes []slope
	batches := min(maxBatches, max(minBatches, epochs*len(d.samples)/batchSize))
	for batch := range batches {
		if batch%targetAge == 0 {
			copy(targets, n.Weights)
			if err := throttle.Breathe(ctx); err != nil {
				return nil, err
			}
		}

		for range batchSize {
			s := d.draw(random)
			t.weights.activate(s.inputs, &t.h)
			slopes = learner.slopes(t, s, slopes[:0])
			t.weights.backpropagate(sums, s.inputs, &t.h, slopes)
		}
		optimiser.descend(n.Weights, gradient, firstRate*(1-float64(batch)/float64(batches)))
	}

	// More digits would only make the stored network longer.
	for i, weight := range n.Weights {
		n.Weights[i] = math.Round(weight*1e4) / 1e4
	}
	return n, nil
}

// dqn is a deep Q-network, double and duelling: the weights choose the next action, and their older copy values it.
type dqn struct{}

func (dqn) isPolicy() bool { return false }

func (l dqn) slopes(t *training, s *sample, slopes []slope) []slope {
	// shrinkage draws an action's score towards 0, so that one with few samples is valued as its state is.
	const shrinkage = 0.05

	miss := t.weights.output(t.valueRow, &t.h) - s.reward - rates.Discount*l.best(t, s.next)
	if s.taken >= 0 {
		row := s.choices[s.taken]
		score := t.weights.output(row, &t.h)
		miss += score
		slopes = append(slopes, slope{row, huber(miss) + shrinkage*score})
	}
	return append(slopes, slope{t.valueRow, huber(miss)})
}

func (dqn) best(t *training, s *sample) float64 {
	if s == nil {
		return 0
	}

	t.weights.activate(s.inputs, &t.ahead)
	chosen := -1
	top := math.Inf(-1)
	for _, row := range s.choices {
		if score := t.weights.output(row, &t.ahead); score > top {
			chosen, top = row, score
		}
	}

	t.targets.activate(s.inputs, &t.ahead)
	value := t.targets.output(t.valueRow, &t.ahead)
	if chosen >= 0 {
		value += t.targets.output(chosen, &t.ahead)
	}
	return value
}

// huber is the slope of a loss that is square near 0 and straight beyond 1.
func huber(miss float64) float64 { return min(1, max(-1, miss)) }

// a2c is advantage actor-critic. The agents chose the steps and its policy did not, so each is weighted by the ratio of their chances.
type a2c struct{}

func (a2c) isPolicy() bool { return true }

func (l a2c) slopes(t *training, s *sample, slopes []slope) []slope {
	const maxRatio, entropyBonus = 5, 0.02

	advantage := l.stepsAhead(t, s) - t.weights.output(t.valueRow, &t.h)
	slopes = append(slopes, slope{t.valueRow, -advantage})
	if s.taken < 0 || len(s.choices) < 2 {
		return slopes
	}

	var room [maxChoices]float64
	logChances := room[:len(s.choices)]
	for i, row := range s.choices {
		logChances[i] = t.weights.output(row, &t.h)
	}
	floats.AddConst(-floats.LogSumExp(logChances), logChances)

	entropy := 0.0
	for _, logChance := range logChances {
		entropy -= math.Exp(logChance) * logChance
	}

	pull := advantage * min(maxRatio, math.Exp(logChances[s.taken])/s.shares[s.taken])
	for i, logChance := range logChances {
		value := math.Exp(logChance) * (pull + entropyBonus*(logChance+entropy))
		if i == s.taken {
			value -= pull
		}
		slopes = append(slopes, slope{s.choices[i], value})
	}
	return slopes
}

// stepsAhead returns the rewards of the next few steps, and the critic's value of where those end.
func (a2c) stepsAhead(t *training, s *sample) (total float64) {
	const steps = 5

	discount := 1.0
	for i := 0; i < steps && s != nil; i++ {
		total += discount * s.reward
		discount *= rates.Discount
		s = s.next
	}

	if s != nil {
		t.targets.activate(s.inputs, &t.ahead)
		total += discount * t.targets.output(t.valueRow, &t.ahead)
	}
	return total
}

// hasSteps reports whether any run with an ordinal above since did something that a learner could learn from.
func hasSteps(runs []*model.Run, since int64) bool {
	return slices.ContainsFunc(runs, func(run *model.Run) bool { return run.Ordinal > since && len(episode(run)) > 0 })
}
