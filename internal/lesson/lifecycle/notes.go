package lifecycle

import (
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Note is a place in which an agent keeps advice of its own.
type Note struct {
	ID, AgentID string
	// MayCurate says that the agent has a person's right to add lessons. Otherwise its advice waits for one.
	MayCurate bool
}

// FollowNote makes a note's advice a lesson, and withdraws what the note said before. Advice is nil if it now gives none.
// If a lesson says the same already, that one is returned as it is, so an agent cannot bring back what a trial or a person retired.
func (g *Ledger) FollowNote(n Note, advice *model.Lesson, cycle int) (*model.Lesson, error) {
	var refusal error
	if advice != nil {
		refusal = complete(advice, wire.FromImport, importPrior)
	}
	if advice == nil || refusal != nil {
		withdrawNote(g, n, "")
		return nil, refusal
	}

	withdrawNote(g, n, advice.Key())
	l := g.byID[advice.Key()]
	isWithdrawn := l != nil && l.Note == n.ID && l.Status == wire.Retired && l.Verdict == model.ByHistory
	if l != nil && !isWithdrawn {
		return l, nil
	}
	if rival := g.rival(advice); rival != nil {
		return nil, model.Errorf(model.ErrConflict, "it contradicts lesson %s", rival.ID)
	}

	status, reason := g.entry(advice, fmt.Sprintf("agent %s stored it as a note", n.AgentID))
	if !n.MayCurate {
		status = wire.Held
		reason += "; it needs approval, because the agent's token lacks the scope curate"
	}

	if isWithdrawn {
		g.restart(l, cycle)
		g.revise(l, status, reason)
		return l, nil
	}

	advice.Note = n.ID
	g.add(advice, status, reason)
	return advice, nil
}

// withdrawNote retires a note's lessons but one. What a person has edited or pinned, or a trial has proven, is no longer the note's.
func withdrawNote(g *Ledger, n Note, keep string) {
	for _, l := range g.Lessons {
		isNotes := l.Note == n.ID && l.Source == wire.FromImport && !l.Pinned
		if isNotes && l.ID != keep && (l.Status == wire.Trial || l.Status == wire.Held) {
			l.Approved = false
			g.retire(l, model.ByHistory, "the note that it came from has changed")
		}
	}
}
