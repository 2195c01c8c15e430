package wire

import "time"

// World is the state that was last measured.
type World struct {
	// State is empty until a pursuit has measured it. One with DryRun does nothing else.
	State Facts `json:"state"`
	// PursuitID names the pursuit that measured it, and StartedAt is when that began.
	PursuitID string     `json:"pursuitId,omitempty"`
	StartedAt *time.Time `json:"startedAt,omitempty"`
	// GoalsMet lists the library's goals that hold in the state.
	GoalsMet []string `json:"goalsMet"`
	// OpenPursuits lists the ids of those that have not ended, and may be changing it.
	OpenPursuits []string `json:"openPursuits"`
}
