package dream

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// A concept fires along a sigmoid of this steepness around the threshold.
	threshold, steepness = 0.35, 12
	// Activation below floor counts as none.
	floor = 0.2
	// reinforcement is how much an edge grows, within one episode, each time both its ends are active.
	reinforcement = 0.03
)

type link struct {
	to     int
	weight float64
}

// network is the graph by index, for speed and for a fixed order.
type network struct {
	concepts []model.Concept
	index    map[string]int
	links    [][]link
}

func (g *Graph) network() *network {
	n := &network{concepts: g.Concepts(), index: map[string]int{}}
	for i, c := range n.concepts {
		n.index[c.ID] = i
	}

	n.links = make([][]link, len(n.concepts))
	for _, e := range g.Edges() {
		a := n.index[e.Source]
		b := n.index[e.Target]
		n.links[a], n.links[b] = append(n.links[a], link{b, e.Weight}), append(n.links[b], link{a, e.Weight})
	}
	return n
}

// levels maps concepts, by index, to their activation.
type levels map[int]float64

// episode activates one concept and lets that spread. Primed concepts fire a little more easily.
// It returns each concept's mean activation.
func (n *network) episode(seed int, primed levels, s config.Dream, random *rand.Rand) levels {
	active := levels{seed: 1}
	mean := levels{}
	firedTogether := map[[2]int]float64{}
	for range s.Iterations {
		input := levels{}
		total := 0.0
		for _, i := range model.SortedKeys(active) {
			total += active[i]
			// Outcomes touch everything. They light up, but pass nothing on.
			if n.concepts[i].Type == model.OutcomeConcept {
				continue
			}

			for _, l := range n.links[i] {
				input[l.to] += s.Spread * active[i] * min(1, l.weight+firedTogether[[2]int{i, l.to}])
				firedTogether[[2]int{i, l.to}] += reinforcement * active[i] * active[l.to]
			}
		}

		// Noise also wakes a concept that nothing leads to.
		if random.Float64() < s.Noise/2 {
			input[random.IntN(len(n.concepts))] += 2 * threshold
		}
		for i := range active {
			active[i] *= s.Decay
		}

		for _, i := range model.SortedKeys(input) {
			drive := input[i] + primed[i] + random.NormFloat64()*s.Noise/2 - s.Inhibition*max(0, total-1)/2
			active[i] = max(active[i], 1/(1+math.Exp(-steepness*(drive-threshold))))
		}

		for i, level := range active {
			if level < floor {
				delete(active, i)
			} else {
				mean[i] += level / float64(s.Iterations)
			}
		}
	}

	return mean
}

// nearest returns the ids of the k concepts closest in meaning to a steering text.
func nearest(similarity map[string]float64, k int) []string {
	ids := model.SortedKeys(similarity)
	slices.SortStableFunc(ids, func(a, b string) int { return descending(similarity[a], similarity[b]) })
	return ids[:min(len(ids), k)]
}

// sharing is the most that related agents' activations lower a concept's threshold.
const sharing = 0.1

// echo is a concept's highest activation among some agents. It has the second highest too, since no agent primes itself.
type echo struct {
	loudest       *dreamer
	first, second float64
}

// echoes holds what the agents of each task type dreamed in their last round, by concept.
type echoes map[string]map[int]echo

func echoesOf(dreamers []*dreamer) echoes {
	all := echoes{}
	for _, who := range dreamers {
		for _, taskType := range who.taskTypes {
			if all[taskType] == nil {
				all[taskType] = map[int]echo{}
			}
			for concept, level := range who.mean {
				all[taskType][concept] = all[taskType][concept].with(who, level)
			}
		}
	}
	return all
}

func (e echo) with(who *dreamer, level float64) echo {
	if level > e.first {
		return echo{loudest: who, first: level, second: e.first}
	}

	e.second = max(e.second, level)
	return e
}

// priming returns how much the other agents of a dreamer's task types prime each concept.
func (all echoes) priming(who *dreamer) levels {
	primed := levels{}
	for _, taskType := range who.taskTypes {
		for concept, e := range all[taskType] {
			level := e.first
			if e.loudest == who {
				level = e.second
			}
			primed[concept] = max(primed[concept], sharing*level)
		}
	}
	return primed
}
