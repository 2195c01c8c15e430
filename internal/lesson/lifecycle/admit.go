package lifecycle

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// rolloutSteps are the shares of tasks that a stepped rollout serves.
var rolloutSteps = []float64{0.1, 0.5, 1}

// Admit puts up to limit candidates on trial, the strongest first. It returns how many it admitted and how many wait.
func (g *Ledger) Admit(limit int) (admitted, waiting int) {
	candidates := model.Filter(g.Lessons, func(l *model.Lesson) bool { return l.Status == wire.Candidate && l.Live() })
	slices.SortStableFunc(candidates, func(a, b *model.Lesson) int { return cmp.Compare(b.Strength, a.Strength) })
	for _, l := range candidates {
		switch rival := g.rival(l); {
		case rival != nil:
			l.Verdict = model.ByHistory
			g.revise(l, wire.Candidate, "it contradicts "+rival.ID+", which is served")
		case admitted < limit:
			g.admit(l)
			admitted++
		default:
			waiting++
		}
	}

	return admitted, waiting
}

// rival returns a served lesson that says the opposite for some of the same tasks.
func (g *Ledger) rival(l *model.Lesson) *model.Lesson {
	for _, other := range g.Lessons {
		if other.Status.Served() && other != l && other.Contradicts(l) && other.Meets(l) {
			return other
		}
	}
	return nil
}

func (g *Ledger) admit(l *model.Lesson) {
	status, reason := g.entry(l, "history supports it")
	g.revise(l, status, reason)
}

// entry says how a lesson starts to be served: on trial, or held until a person approves.
func (g *Ledger) entry(l *model.Lesson, reason string) (wire.Status, string) {
	if g.settings.Trials.Rollout {
		l.Rollout = rolloutSteps[0]
	}
	switch need := needForApproval(l); {
	case l.Approved:
		return wire.Trial, reason
	case l.Doubt != "" && l.Source != wire.FromPerson && need == "":
		return wire.Held, reasonToHold(l)
	case need != "":
		return wire.Held, reason + "; " + need
	case g.settings.Learning.Review && l.Source != wire.FromPerson:
		return wire.Held, reason + "; review mode holds it for a person"
	default:
		return wire.Trial, reason
	}
}

// Enter puts a lesson that needs no historical support straight on trial.
func (g *Ledger) Enter(l *model.Lesson, reason string) error {
	if old := g.byID[l.Key()]; old != nil {
		return model.Errorf(model.ErrConflict, "lesson %s already says this, and is %s", old.ID, old.Status)
	}
	if rival := g.rival(l); rival != nil {
		return model.Errorf(model.ErrConflict, "it contradicts lesson %s; retire that first", rival.ID)
	}

	status, reason := g.entry(l, reason)
	g.add(l, status, reason)
	return nil
}

// IfRetired says what retiring a lesson would do to the others, and changes nothing.
func (g *Ledger) IfRetired(l *model.Lesson) Consequences { return consequencesOf(g, l) }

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

// TakeOffers puts lessons from the user's other repositories on trial, and withdraws those that are no longer offered.
// It returns how many are new.
func (g *Ledger) TakeOffers(offers []*model.Lesson) (taken int) {
	standing := map[*model.Lesson]bool{}
	for _, offer := range offers {
		known := storedAs(g, offer)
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
			withdraw(g, l, "the call works here, or the other repositories no longer bear it out")
		}
	}
	return taken
}
