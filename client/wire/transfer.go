package wire

import "time"

// TransferRequest passes patterns to another agent type or, without To, to every compatible one.
type TransferRequest struct {
	PatternIDs []string `json:"patternIds" minItems:"1" maxItems:"50"`
	From       string   `json:"from,omitempty" maxLength:"256"`
	To         string   `json:"to,omitempty" maxLength:"256"`
}

// Transfer is one pattern passed to one agent type.
type Transfer struct {
	// PatternID is the original; CopyID is the receiver's own pattern.
	PatternID     string  `json:"patternId"`
	CopyID        string  `json:"copyId,omitempty"`
	From          string  `json:"from"`
	To            string  `json:"to"`
	Compatibility float64 `json:"compatibility"`
	// Status is that of the copy. It is absent, and Reason says why, when no copy was made.
	Status    Status    `json:"status,omitempty"`
	Reason    string    `json:"reason"`
	Benefit   *Estimate `json:"benefit,omitempty"`
	CreatedAt time.Time `json:"createdAt,omitzero" required:"false"`
}

// TransferStatus counts transfers by what their trials have shown.
type TransferStatus struct {
	Transfers int `json:"transfers"`
	Undecided int `json:"undecided"`
	Helped    int `json:"helped"`
	Withdrawn int `json:"withdrawn"`
	// SuccessRate is Helped over the decided transfers, and null before any is decided.
	SuccessRate *float64 `json:"successRate"`
}

// Compatibility scores how well one agent type's lessons should suit another. Each part is from 0 to 1.
type Compatibility struct {
	From         string  `json:"from"`
	To           string  `json:"to"`
	Score        float64 `json:"score"`
	Capabilities float64 `json:"capabilities"`
	Frameworks   float64 `json:"frameworks"`
	TaskTypes    float64 `json:"taskTypes"`
	Quality      float64 `json:"quality"`
}

// News holds the patterns for an agent type that changed since a cursor, oldest first.
// Withdrawn ones are included, so that a copy of the list can be kept up.
type News struct {
	Patterns []Pattern `json:"patterns"`
	Cursor   string    `json:"cursor"`
}

// SandboxRun is a started validation of a pattern on the operator's scenarios.
type SandboxRun struct {
	WorkflowID string `json:"workflowId"`
	// Pattern has the result in its evidence, if the request waited.
	Pattern Pattern `json:"pattern"`
	// Scenarios has each one's passes, if the request waited.
	Scenarios []SandboxScenario `json:"scenarios,omitempty"`
}

// SandboxScenario counts a scenario's passes with a pattern and without it, in Runs of each.
type SandboxScenario struct {
	Name    string `json:"name"`
	Runs    int    `json:"runs"`
	With    int    `json:"with"`
	Without int    `json:"without"`
	// Error says why the scenario is no evidence.
	Error string `json:"error,omitempty"`
}

// Difference is the pass rate with the pattern, less that without it.
func (s SandboxScenario) Difference() float64 { return float64(s.With-s.Without) / float64(s.Runs) }
