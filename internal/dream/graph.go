// Package dream proposes hypotheses that N2 does not enumerate, by spreading activation through a concept graph,
// and tests each against the runs.
package dream

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/vector"
)

const (
	// MaxEdges is the most edges that a concept keeps.
	MaxEdges = 20
	// Past maxConcepts, those without an edge are dropped.
	maxConcepts   = 2000
	minSimilarity = 0.6
)

var (
	success = model.OutcomeConcept.ID("success")
	failure = model.OutcomeConcept.ID("failure")
)

type edgeKey struct {
	source, target string
	kind           model.EdgeType
}

// Graph is a project's concepts and their links. It remembers what was stored, so that only changes are written.
type Graph struct {
	concepts map[string]*model.Concept
	edges    map[edgeKey]*model.Edge
	stored   map[edgeKey]model.Edge
	dropped  []string
}

// NewGraph opens the stored graph.
func NewGraph(concepts []model.Concept, edges []model.Edge) *Graph {
	g := &Graph{concepts: map[string]*model.Concept{}, edges: map[edgeKey]*model.Edge{}, stored: map[edgeKey]model.Edge{}}
	for _, c := range concepts {
		g.concepts[c.ID] = &c
	}

	for _, e := range edges {
		key := edgeKey{e.Source, e.Target, e.Type}
		g.edges[key], g.stored[key] = &e, e
	}
	return g
}

// Concepts returns the nodes, by id.
func (g *Graph) Concepts() []model.Concept {
	var concepts []model.Concept
	for _, id := range model.SortedKeys(g.concepts) {
		concepts = append(concepts, *g.concepts[id])
	}
	return concepts
}

// Edges returns the edges, strongest first.
func (g *Graph) Edges() []model.Edge {
	var edges []model.Edge
	for _, e := range g.edges {
		edges = append(edges, *e)
	}

	slices.SortFunc(edges, func(a, b model.Edge) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), b.Evidence-a.Evidence,
			cmp.Compare(a.Source, b.Source), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Type, b.Type))
	})
	return edges
}

// Changes returns what differs from the stored graph.
func (g *Graph) Changes() (changed, pruned []model.Edge, droppedConcepts []string) {
	changed = model.Filter(g.Edges(), func(e model.Edge) bool { return g.stored[edgeKey{e.Source, e.Target, e.Type}] != e })
	for key, e := range g.stored {
		if g.edges[key] == nil {
			pruned = append(pruned, e)
		}
	}
	return changed, pruned, g.dropped
}

func (g *Graph) add(kind model.ConceptType, name, content string) string {
	id := kind.ID(name)
	if g.concepts[id] == nil {
		g.concepts[id] = &model.Concept{ID: id, Type: kind, Content: content}
	}
	return id
}

// edge returns the link between two concepts, making it if need be. Only causation and sequence have a direction.
func (g *Graph) edge(source, target string, kind model.EdgeType) *model.Edge {
	if (kind == model.Similarity || kind == model.CoOccurrence) && target < source {
		source, target = target, source
	}
	key := edgeKey{source, target, kind}
	if g.edges[key] == nil {
		g.edges[key] = &model.Edge{Source: source, Target: target, Type: kind}
	}
	return g.edges[key]
}

// LinkSimilar joins the given concepts to those of their type that mean much the same.
func (g *Graph) LinkSimilar(fresh []model.Concept, vectors map[string][]float32) {
	for _, a := range fresh {
		// Techniques with like names are often opposites, and outcomes always are.
		if a.Type == model.Technique || a.Type == model.OutcomeConcept {
			continue
		}
		for id, b := range g.concepts {
			if b.Type != a.Type || id == a.ID {
				continue
			}
			if similarity := vector.Dot(vectors[a.ID], vectors[id]); similarity >= minSimilarity {
				g.edge(a.ID, id, model.Similarity).Weight = min(1, similarity)
			}
		}
	}
}

// Prune keeps each concept's strongest edges.
func (g *Graph) Prune() {
	degree := map[string]int{}
	for _, e := range g.Edges() {
		if g.concepts[e.Source] == nil || g.concepts[e.Target] == nil || max(degree[e.Source], degree[e.Target]) >= MaxEdges {
			delete(g.edges, edgeKey{e.Source, e.Target, e.Type})
			continue
		}
		degree[e.Source]++
		degree[e.Target]++
	}

	for _, id := range model.SortedKeys(g.concepts) {
		if len(g.concepts) > maxConcepts && degree[id] == 0 {
			g.drop(id)
		}
	}
}

func (g *Graph) drop(id string) {
	delete(g.concepts, id)
	g.dropped = append(g.dropped, id)
}
