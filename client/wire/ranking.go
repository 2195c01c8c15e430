package wire

import "time"

// Ranking is a version of how recall orders patterns. The latest is in use; before the first, the order is by evidence and plain cosine.
type Ranking struct {
	Version int    `json:"version"`
	Adapter bool   `json:"adapter"`
	Graph   bool   `json:"graph"`
	Reason  string `json:"reason"`
	// Before and After are nDCG@5 on Tasks later, unseen tasks, and Z is their paired test. A rollback has none.
	Tasks     int       `json:"tasks,omitempty"`
	Before    *float64  `json:"before,omitempty"`
	After     *float64  `json:"after,omitempty"`
	Z         float64   `json:"z,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// RankingRollback names the version to go back to: 0 is the plain order, and nil the one before the present.
type RankingRollback struct {
	Version *int `json:"version,omitempty" minimum:"0" maximum:"1000000000"`
}
