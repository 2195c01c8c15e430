package lifecycle

import (
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// IfRetired says what retiring a lesson would do to the others, and changes nothing.
func (g *Ledger) IfRetired(l *model.Lesson) Consequences { return g.consequencesOf(l) }

// IfRestored returns the ids of the lessons that restoring a retired one would put back as they were, and changes nothing.
func (g *Ledger) IfRestored(retired *model.Lesson) (ids []string) {
	for _, l := range g.Lessons {
		if l.Undo == nil || l.Undo.Of != retired.ID {
			continue
		}

		standsAlone := l.Undo.Verdict == model.ByMerge && (l.Status == wire.Proven || l.Pinned)
		if !standsAlone {
			ids = append(ids, l.ID)
		}
	}
	return ids
}
