package ranking

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
	"github.com/nightlearn/nightlearn/internal/vector"
)

const (
	baseRank, microRank = 8, 2
	// maxAgents bounds an adapter's size. Further agents use the fleet's part alone.
	maxAgents    = 100
	epochs       = 8
	learningRate = 0.2
	// microDecay shrinks an agent's own part after each epoch, so that what agents share moves into the fleet's.
	microDecay = 0.7
)

// Adapter moves a query's embedding. Stored vectors stay as they are.
type Adapter struct {
	Base  LowRank            `json:"base"`
	Micro map[string]LowRank `json:"micro"`
}

// LowRank maps v to the sum of Up[i] * (Down[i] · v).
type LowRank struct {
	Down [][]float32 `json:"down"`
	Up   [][]float32 `json:"up"`
}

// newLowRank starts as no change. Down is random, since with both at zero no gradient would ever flow.
func newLowRank(rank int, random *rand.Rand) (m LowRank) {
	for range rank {
		down := make([]float32, vector.Dimensions)
		for i := range down {
			down[i] = float32(random.NormFloat64()) / 4
		}
		m.Down = append(m.Down, down)
		m.Up = append(m.Up, make([]float32, vector.Dimensions))
	}
	return m
}

func (m LowRank) clone() (c LowRank) {
	for i := range m.Down {
		c.Down = append(c.Down, slices.Clone(m.Down[i]))
		c.Up = append(c.Up, slices.Clone(m.Up[i]))
	}
	return c
}

// descend takes a step against the loss's gradient by the output.
func (m LowRank) descend(input, slope []float32, rate float64) {
	for i := range m.Down {
		hidden := vector.Dot(m.Down[i], input)
		back := vector.Dot(m.Up[i], slope)
		vector.AddScaled(m.Up[i], -rate*hidden, slope)
		vector.AddScaled(m.Down[i], -rate*back, input)
	}
}

// Apply returns the adapted embedding. A nil Adapter changes nothing.
func (a *Adapter) Apply(agent string, taskVector []float32) []float32 {
	if a == nil || len(taskVector) != vector.Dimensions {
		return taskVector
	}
	adapted := slices.Clone(taskVector)
	for _, m := range []LowRank{a.Base, a.Micro[agent]} {
		for i := range m.Down {
			vector.AddScaled(adapted, vector.Dot(m.Down[i], taskVector), m.Up[i])
		}
	}

	return adapted
}

// Train returns an adapter that goes on from this one, which may be nil. Old examples among the new keep it from forgetting.
func (a *Adapter) Train(ctx context.Context, examples []Example, random *rand.Rand) (*Adapter, error) {
	trained := &Adapter{Base: newLowRank(baseRank, random), Micro: map[string]LowRank{}}
	if a != nil {
		trained.Base = a.Base.clone()
		for agent, m := range a.Micro {
			trained.Micro[agent] = m.clone()
		}
	}

	for epoch := range epochs {
		for _, m := range trained.Micro {
			for _, up := range m.Up {
				vector.AddScaled(up, microDecay-1, up)
			}
		}
		for _, i := range random.Perm(len(examples)) {
			if err := throttle.Breathe(ctx); err != nil {
				return nil, err
			}
			if _, known := trained.Micro[examples[i].Agent]; !known && len(trained.Micro) < maxAgents {
				trained.Micro[examples[i].Agent] = newLowRank(microRank, random)
			}
			trained.learn(examples[i], learningRate*float64(epochs-epoch)/epochs)
		}
	}

	return trained, nil
}

func (a *Adapter) learn(e Example, rate float64) {
	slope := make([]float32, vector.Dimensions)
	for i, weight := range e.gradient(recall.PlainScores(a.Apply(e.Agent, e.Meaning), e.Candidates)) {
		vector.AddScaled(slope[:len(e.Candidates[i].Vector)], weight, e.Candidates[i].Vector)
	}
	a.Base.descend(e.Meaning, slope, rate)
	a.Micro[e.Agent].descend(e.Meaning, slope, rate)
}
