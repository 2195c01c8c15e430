package lifecycle

import (
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
)

// TakeOffers puts lessons from the user's other repositories on trial, and withdraws those that are no longer offered.
// It returns how many are new.
func (g *Ledger) TakeOffers(offers []*model.Lesson) (taken int) {
	standing := map[*model.Lesson]bool{}
	for _, offer := range offers {
		known := g.storedAs(offer)
		isRuledOut := slices.ContainsFunc(g.Lessons, func(l *model.Lesson) bool { return l.Forbids(offer) })

		switch {
		case known != nil:
			standing[known] = true
		case !isRuledOut && g.rival(offer) == nil:
			status, reason := g.entry(offer, "it holds in other repositories of the same user")
			g.add(offer, status, reason)
			standing[offer] = true
			taken++
		}
	}

	for _, l := range g.Lessons {
		if l.IsFromOtherProject() && l.Live() && !l.Approved && !standing[l] {
			g.withdraw(l, "the call works here, or the other repositories no longer bear it out")
		}
	}
	return taken
}
