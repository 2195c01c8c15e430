package ranking

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// Activation starts at the first few candidates, and travels a few edges.
const seeds, hops = 3, 3

// through are the types of concept from which a path's last edge may come.
var through = []model.ConceptType{model.PatternConcept, model.Technique, model.ErrorConcept, model.Domain}

// Graph is the concept graph, ready for propagation. A nil Graph has no edges.
type Graph struct {
	places map[string]int
	kinds  []int
	links  [][]link
}

type link struct {
	to     int
	weight float64
}

// NewGraph leaves out the outcomes, which are next to everything.
func NewGraph(concepts []model.Concept, edges []model.Edge) *Graph {
	g := &Graph{places: map[string]int{}}
	for _, c := range concepts {
		if kind := slices.Index(through, c.Type); kind >= 0 {
			g.places[c.ID] = len(g.kinds)
			g.kinds = append(g.kinds, kind)
			g.links = append(g.links, nil)
		}
	}

	for _, e := range edges {
		a, knownA := g.places[e.Source]
		if b, knownB := g.places[e.Target]; knownA && knownB {
			g.links[a], g.links[b] = append(g.links[a], link{b, e.Weight}), append(g.links[b], link{a, e.Weight})
		}
	}
	return g
}

func (g *Graph) place(c recall.Candidate) (place int, known bool) {
	if g != nil {
		place, known = g.places[model.PatternConcept.ID(c.ID)]
	}
	return place, known
}

// reach returns, for each candidate, how much activation gets to it from the best ones, by length of path and type of concept.
func (g *Graph) reach(candidates []recall.Candidate, scores []float64) [][]float64 {
	reached := make([][]float64, len(candidates))
	for i := range reached {
		reached[i] = make([]float64, hops*len(through))
	}

	active := map[int]float64{}
	for rank, i := range order(scores)[:min(seeds, len(scores))] {
		if place, known := g.place(candidates[i]); known {
			active[place] = 1 / float64(rank+1)
		}
	}

	for hop := 0; hop < hops && len(active) > 0; hop++ {
		for i, c := range candidates {
			if place, known := g.place(c); known {
				for _, l := range g.links[place] {
					reached[i][hop*len(through)+g.kinds[l.to]] += active[l.to] * l.weight
				}
			}
		}

		next := map[int]float64{}
		for _, from := range model.SortedKeys(active) {
			for _, l := range g.links[from] {
				next[l.to] += active[from] * l.weight / math.Sqrt(float64(len(g.links[from])))
			}
		}
		active = next
	}

	return reached
}

func reweigh(scores []float64, reached [][]float64, paths []float64) []float64 {
	scores = slices.Clone(scores)
	for i := range scores {
		scores[i] += floats.Dot(reached[i], paths)
	}
	return scores
}

// TrainPaths returns the ranker with weights on the graph's paths.
func (r Ranker) TrainPaths(ctx context.Context, examples []Example, graph *Graph) (Ranker, error) {
	const rate = 0.002
	scores := make([][]float64, len(examples))
	reached := make([][][]float64, len(examples))
	r.Paths = make([]float64, hops*len(through))
	for epoch := range epochs {
		for i, e := range examples {
			if err := throttle.Breathe(ctx); err != nil {
				return r, err
			}
			if epoch == 0 {
				scores[i] = Ranker{Adapter: r.Adapter}.Scores(e.Shortlist, nil)
				reached[i] = graph.reach(e.Candidates, scores[i])
			}

			for j, slope := range e.gradient(reweigh(scores[i], reached[i], r.Paths)) {
				floats.AddScaled(r.Paths, -rate*slope/float64(1+epoch), reached[i][j])
			}
		}
	}

	return r, nil
}
