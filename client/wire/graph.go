package wire

// Graph is a project's concept graph with its served lessons, and the agents that they were learned from.
type Graph struct {
	Nodes []GraphNode `json:"nodes"`
	Edges []GraphEdge `json:"edges"`
}

// NodeKey names a node. IDs are distinct within a label.
type NodeKey struct {
	Label string `json:"label" enum:"Agent,Pattern,Concept"`
	// ID is an agent type, a lesson's id or a concept's.
	ID string `json:"id"`
}

// GraphNode is an agent type, a lesson or a concept.
type GraphNode struct {
	NodeKey
	Type string `json:"type,omitempty"`
	// Content is a lesson's description, or a concept's text.
	Content    string   `json:"content,omitempty"`
	Status     Status   `json:"status,omitempty"`
	Confidence *float64 `json:"confidence,omitempty"`
	Activation *float64 `json:"activation,omitempty"`
}

// GraphEdge links two nodes. SIMILAR_TO and OCCURS_WITH have no direction, and are listed once.
type GraphEdge struct {
	From   NodeKey `json:"from"`
	To     NodeKey `json:"to"`
	Type   string  `json:"type" enum:"DISCOVERED,RELATES_TO,SIMILAR_TO,LEADS_TO,OCCURS_WITH,FOLLOWED_BY"`
	Weight float64 `json:"weight"`
	// Evidence counts the runs behind a link between concepts.
	Evidence int `json:"evidence"`
}

// The labels of nodes.
const (
	AgentNode   = "Agent"
	PatternNode = "Pattern"
	ConceptNode = "Concept"
)
