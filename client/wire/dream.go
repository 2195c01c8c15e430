package wire

import "time"

// Insight is a hypothesis from a dream that held against the runs, or that has no data yet.
type Insight struct {
	ID                 string        `json:"id"`
	Type               InsightType   `json:"type"`
	Status             InsightStatus `json:"status"`
	Title              string        `json:"title"`
	Description        string        `json:"description"`
	AssociatedConcepts []string      `json:"associatedConcepts"`
	NoveltyScore       float64       `json:"noveltyScore"`
	Confidence         float64       `json:"confidence"`
	// Tested is false when the runs could not judge it. Such an insight is never actionable.
	Tested          bool      `json:"tested"`
	Actionable      bool      `json:"actionable"`
	SuggestedAction string    `json:"suggestedAction,omitempty"`
	Evidence        *Estimate `json:"evidence,omitempty"`
	// Emergent: the pooled runs support it, and no single agent's do.
	Emergent bool `json:"emergent"`
	// Consensus: no agent's own runs contradict it.
	Consensus bool      `json:"consensus"`
	PatternID string    `json:"patternId,omitempty"`
	DreamID   string    `json:"dreamId"`
	Note      string    `json:"note,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// InsightType says what an insight offers.
type InsightType string

// The insight types.
const (
	InsightNewPattern   InsightType = "new_pattern"
	InsightOptimization InsightType = "optimization"
	InsightWarning      InsightType = "warning"
	InsightConnection   InsightType = "connection"
)

// InsightStatus is what a person made of an insight.
type InsightStatus string

// The insight statuses.
const (
	Pending  InsightStatus = "pending"
	Applied  InsightStatus = "applied"
	Rejected InsightStatus = "rejected"
)

// DreamRequest asks for a cycle whose REM phase is steered.
type DreamRequest struct {
	About string `json:"about,omitempty" maxLength:"2000" doc:"Start from the concepts nearest to this text."`
	// Seed repeats an earlier dream, given the same runs and graph.
	Seed    int64   `json:"seed,omitempty"`
	Minutes float64 `json:"minutes,omitempty" minimum:"0" maximum:"20" doc:"A limit on the dream's time."`
}

// Dream records one REM phase. Its ID is that of its cycle.
type Dream struct {
	ID           string `json:"id"`
	Seed         int64  `json:"seed"`
	About        string `json:"about,omitempty"`
	Agents       int    `json:"agents"`
	Concepts     int    `json:"concepts"`
	Associations int    `json:"associations"`
	// Hypotheses counts what was tested and what held, by kind.
	Hypotheses map[string]Tally `json:"hypotheses"`
	Insights   int              `json:"insights"`
	CreatedAt  time.Time        `json:"createdAt"`
}

// Tally counts hypotheses.
type Tally struct {
	Tested int `json:"tested"`
	Held   int `json:"held"`
}

// Concept is a node of the concept graph. Its ID is "type:content", or "pattern:" and the pattern's id.
type Concept struct {
	ID         string  `json:"id"`
	Type       string  `json:"type" enum:"pattern,technique,domain,outcome,error"`
	Content    string  `json:"content"`
	Activation float64 `json:"activationLevel"`
}

// Neighbourhood is a concept and those linked to it, strongest first.
type Neighbourhood struct {
	Concept    Concept     `json:"concept"`
	Neighbours []Neighbour `json:"neighbours"`
}

// Neighbour is the far end of an edge.
type Neighbour struct {
	Concept  Concept `json:"concept"`
	Edge     string  `json:"edge" enum:"similarity,causation,co_occurrence,sequence"`
	Weight   float64 `json:"weight"`
	Evidence int     `json:"evidence"`
}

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
