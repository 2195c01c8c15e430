package nextstep

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// hiddenUnits is the width of a network's one hidden layer.
const hiddenUnits = 32

// Network is what a deep learner leaves. It gives a value to a situation, and to each action a score on top of that.
type Network struct {
	// Signals and Actions are sorted, and name its inputs and outputs.
	Signals []string `json:"signals"`
	Actions []string `json:"actions"`
	// Weights has a row of hiddenUnits for each signal, then for each action, and last for the value.
	Weights []float64 `json:"weights"`
	// IsPolicy says that the scores are preferences, and not rewards to be added to the value.
	IsPolicy bool `json:"isPolicy"`
}

// input is a signal, by its row.
type input struct {
	row      int
	strength float64
}

type hidden = [hiddenUnits]float64

func newNetwork(signals, actions []string, random *rand.Rand) *Network {
	const spread = 0.1

	n := &Network{Signals: signals, Actions: actions}
	n.Weights = make([]float64, n.rows()*hiddenUnits)
	// The outputs start at 0, so that no action is preferred by chance.
	for i := range len(signals) * hiddenUnits {
		n.Weights[i] = spread * random.NormFloat64()
	}
	return n
}

func (n *Network) rows() int     { return len(n.Signals) + len(n.Actions) + 1 }
func (n *Network) valueRow() int { return n.rows() - 1 }

func (n *Network) actionRow(action string) (row int, known bool) {
	place, known := slices.BinarySearch(n.Actions, action)
	return len(n.Signals) + place, known
}

func (n *Network) inputs(signals []signal) (inputs []input) {
	for _, s := range signals {
		if row, known := slices.BinarySearch(n.Signals, s.name); known {
			inputs = append(inputs, input{row, s.strength})
		}
	}
	return inputs
}

// layers is a network's weights, or their gradient, as a matrix.
type layers struct{ *mat.Dense }

func (n *Network) layers(weights []float64) layers {
	return layers{mat.NewDense(n.rows(), hiddenUnits, weights)}
}

// activate returns the rectified hidden layer. Few signals are present at once, so it adds up their rows and multiplies nothing else.
func (l layers) activate(inputs []input, h *hidden) {
	*h = hidden{}
	for _, in := range inputs {
		floats.AddScaled(h[:], in.strength, l.RawRowView(in.row))
	}

	for i := range h {
		h[i] = max(0, h[i])
	}

	// One unit is always on, and so gives each output its bias.
	h[0] = 1
}

func (l layers) output(row int, h *hidden) float64 { return floats.Dot(l.RawRowView(row), h[:]) }

// slope is how much the loss rises with one output.
type slope struct {
	row   int
	value float64
}

// backpropagate adds one sample's gradient.
func (l layers) backpropagate(gradient layers, inputs []input, h *hidden, slopes []slope) {
	var below hidden
	for _, s := range slopes {
		floats.AddScaled(gradient.RawRowView(s.row), s.value, h[:])
		floats.AddScaled(below[:], s.value, l.RawRowView(s.row))
	}

	for i := range below {
		if i == 0 || h[i] == 0 {
			below[i] = 0
		}
	}
	for _, in := range inputs {
		floats.AddScaled(gradient.RawRowView(in.row), in.strength, below[:])
	}
}

// adam is the AdamW optimiser.
type adam struct {
	mean, square []float64
	steps        float64
}

// descend moves the weights against the gradient, and clears that.
func (a *adam) descend(weights, gradient []float64, rate float64) {
	const meanMemory, squareMemory, tiny, decay = 0.9, 0.999, 1e-8, 0.1

	a.steps++
	meanScale := 1 / (1 - math.Pow(meanMemory, a.steps))
	squareScale := 1 / (1 - math.Pow(squareMemory, a.steps))

	for i, g := range gradient {
		a.mean[i] += (1 - meanMemory) * (g - a.mean[i])
		a.square[i] += (1 - squareMemory) * (g*g - a.square[i])
		weights[i] -= rate * (a.mean[i]*meanScale/(math.Sqrt(a.square[i]*squareScale)+tiny) + decay*weights[i])
	}
	clear(gradient)
}

// revalue values anew, for one run, the actions that a table offers, and leaves out those that the network has not seen.
// It returns nil if the network is nil, or is damaged.
func (n *Network) revalue(algorithm string, run *model.Run, offered []wire.QValue) (valued []wire.QValue) {
	if n == nil || len(n.Weights) != n.rows()*hiddenUnits {
		return nil
	}

	var h hidden
	weights := n.layers(n.Weights)
	weights.activate(n.inputs(slices.Concat(taskSignals(run), stepSignals(Walk(run)))), &h)

	for _, v := range offered {
		row, known := n.actionRow(v.Action)
		if !known {
			continue
		}

		v.Algorithm = algorithm
		v.Value = weights.output(row, &h)
		if !n.IsPolicy {
			v.Value += weights.output(n.valueRow(), &h)
		}
		valued = append(valued, v)
	}
	return valued
}
