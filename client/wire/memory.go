package wire

import "time"

// Memory is an agent's own note. It is no evidence for any lesson.
type Memory struct {
	AgentID string `json:"agentId" minLength:"1" maxLength:"256"`
	Key     string `json:"key" minLength:"1" maxLength:"512"`
	Value   any    `json:"value"`
	// Namespace "shared" lets the project's other agents read it.
	Namespace string    `json:"namespace,omitempty" enum:"private,shared"`
	UpdatedAt time.Time `json:"updatedAt,omitzero" required:"false"`

	// Persist also makes a lesson of the value, which is a text or has the fields of a NewPattern.
	Persist bool `json:"persist,omitempty" doc:"Also make a lesson of the value, for recall to serve."`
	// PatternID names that lesson.
	PatternID string `json:"patternId,omitempty"`
	// Notice is in the reply to a store with Persist, and says what became of the lesson.
	Notice string `json:"notice,omitempty"`
	// Similarity is the cosine with the text of a query by meaning.
	Similarity *float64 `json:"similarity,omitempty"`
}

// MemoryQuery selects among an agent's private notes and everyone's shared ones.
type MemoryQuery struct {
	AgentID string `json:"agentId"`
	// Text must be a part of the key or the value.
	Text      string `json:"text,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// ByMeaning adds the notes that mean much the same as Text, behind those that have it. The list is then one page, best first.
	ByMeaning bool `json:"-"`
}
