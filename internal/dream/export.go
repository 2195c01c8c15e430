package dream

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

var edgeNames = map[model.EdgeType]string{
	model.Similarity: "SIMILAR_TO", model.Causation: "LEADS_TO", model.CoOccurrence: "OCCURS_WITH", model.Sequence: "FOLLOWED_BY",
}

// Export returns the graph with the served lessons and their agents, in a fixed order.
// A lesson's links come from the lesson itself, since the stored ones are pruned, and are as old as the last dream.
func Export(concepts []model.Concept, edges []model.Edge, served []*model.Lesson) wire.Graph {
	x := export{nodes: map[wire.NodeKey]wire.GraphNode{}, edges: []wire.GraphEdge{}}
	for _, c := range concepts {
		if c.Type != model.PatternConcept {
			x.addConcept(c)
		}
	}

	for _, l := range served {
		x.addLesson(l)
	}

	for _, e := range edges {
		from := keyOf(e.Source)
		to := keyOf(e.Target)
		_, hasFrom := x.nodes[from]
		_, hasTo := x.nodes[to]
		if hasFrom && hasTo && from.Label == to.Label {
			x.edges = append(x.edges, wire.GraphEdge{From: from, To: to, Type: edgeNames[e.Type], Weight: e.Weight, Evidence: e.Evidence})
		}
	}

	nodes := slices.SortedFunc(maps.Values(x.nodes), func(a, b wire.GraphNode) int { return compareKeys(a.NodeKey, b.NodeKey) })
	slices.SortFunc(x.edges, func(a, b wire.GraphEdge) int {
		return cmp.Or(compareKeys(a.From, b.From), compareKeys(a.To, b.To), cmp.Compare(a.Type, b.Type))
	})
	return wire.Graph{Nodes: model.NotNil(nodes), Edges: x.edges}
}

type export struct {
	nodes map[wire.NodeKey]wire.GraphNode
	edges []wire.GraphEdge
}

func (x *export) addConcept(c model.Concept) wire.NodeKey {
	key := keyOf(c.ID)
	if _, known := x.nodes[key]; !known {
		x.nodes[key] = wire.GraphNode{NodeKey: key, Type: string(c.Type), Content: c.Content, Activation: &c.Activation}
	}
	return key
}

func (x *export) addLesson(l *model.Lesson) {
	key := wire.NodeKey{Label: wire.PatternNode, ID: l.ID}
	x.nodes[key] = wire.GraphNode{NodeKey: key, Type: string(l.Type), Content: l.Public().Description, Status: l.Status, Confidence: &l.Confidence}

	// A copy that was transferred is nobody's discovery.
	if l.Origin == nil {
		for _, name := range l.Learners {
			agent := wire.NodeKey{Label: wire.AgentNode, ID: name}
			x.nodes[agent] = wire.GraphNode{NodeKey: agent}
			x.edges = append(x.edges, wire.GraphEdge{From: agent, To: key, Type: "DISCOVERED", Weight: 1})
		}
	}

	for kind, names := range subjectsOf(l) {
		for _, name := range model.Set(names...) {
			concept := x.addConcept(model.Concept{ID: kind.ID(name), Type: kind, Content: name})
			x.edges = append(x.edges, wire.GraphEdge{From: key, To: concept, Type: "RELATES_TO", Weight: patternWeight})
		}
	}
}

func keyOf(conceptID string) wire.NodeKey {
	if id, isLesson := strings.CutPrefix(conceptID, model.PatternConcept.ID("")); isLesson {
		return wire.NodeKey{Label: wire.PatternNode, ID: id}
	}
	return wire.NodeKey{Label: wire.ConceptNode, ID: conceptID}
}

func compareKeys(a, b wire.NodeKey) int {
	return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.ID, b.ID))
}
