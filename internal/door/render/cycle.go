package render

import (
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Changes is what a cycle did, counted as a report counts it: a copy is a new lesson, and a merged lesson is a retired one.
// A cycle that was woken counts what it had stored by then.
type Changes struct{ Runs, New, Proven, Retired int }

// ChangesOf adds up a cycle's phases.
func ChangesOf(cycle wire.Cycle) Changes {
	var h Changes
	for _, phase := range cycle.Phases {
		n := phase.Counts
		if phase.Name == wire.N1 {
			h.Runs = n["runs"]
		}

		h.New += n["admitted"] + n["transferred"] + n["suggestedRules"]
		h.Proven += n["proven"]
		h.Retired += n["retired"] + n["merged"]
	}

	return h
}

func (h Changes) String() string {
	return fmt.Sprintf("%d new, %d proven, %d retired", h.New, h.Proven, h.Retired)
}
