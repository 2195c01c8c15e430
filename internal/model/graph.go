package model

// ConceptType is the sort of thing that a node of the concept graph stands for.
type ConceptType string

// The node types.
const (
	PatternConcept ConceptType = "pattern"
	Technique      ConceptType = "technique"
	Domain         ConceptType = "domain"
	OutcomeConcept ConceptType = "outcome"
	ErrorConcept   ConceptType = "error"
)

// ID names the concept of this type with the given content.
func (t ConceptType) ID(content string) string { return string(t) + ":" + content }

// Concept is a node of the concept graph.
type Concept struct {
	ID      string
	Type    ConceptType
	Content string
	// Activation is where the last dream left it, from 0 to 1.
	Activation float64
}

// EdgeType is the sort of link between two concepts.
type EdgeType string

// The edge types.
const (
	Similarity   EdgeType = "similarity"
	Causation    EdgeType = "causation"
	CoOccurrence EdgeType = "co_occurrence"
	Sequence     EdgeType = "sequence"
)

// Edge links two concepts. Activation spreads along it both ways.
type Edge struct {
	Source, Target string
	Type           EdgeType
	Weight         float64
	// Evidence counts the runs behind the edge.
	Evidence int
	// Signal and Variance add up, cycle by cycle, how much outcomes went with the link.
	Signal, Variance float64
}
