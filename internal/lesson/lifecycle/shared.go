package lifecycle

import (
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
)

const fromSharedFile = "from the repository's lessons file; it has yet to be tested here"

// TakeShared makes the lessons that came from a repository's file what the file now says.
// Anyone may have written it, so each lesson is held until a person accepts it, and then starts a trial with no evidence.
func (g *Ledger) TakeShared(drafts []*model.Lesson, cycle int) wire.SharedLoaded {
	var result wire.SharedLoaded

	// Those that have left the file go first, so that they are no rivals of the lessons that replace them.
	listed := map[string]bool{}
	for _, draft := range drafts {
		prepareShared(draft)
		listed[draft.ID] = true
	}

	for _, l := range g.Lessons {
		if l.Shared != nil && l.Live() && !listed[l.ID] {
			g.retire(l, model.ByFile, "it was changed in the repository's lessons file, or taken out of it")
			result.Withdrawn++
		}
	}

	for _, draft := range drafts {
		switch takeOneShared(g, draft, cycle) {
		case wire.Trial:
			result.OnTrial++
		case wire.Held:
			result.Held++
		default:
			result.Known++
		}
	}

	result.Unaccepted = model.Public(model.Filter(g.Lessons, func(l *model.Lesson) bool {
		return l.Shared != nil && l.Status == wire.Held && !l.Approved && Hazard(l) == ""
	}))
	return result
}

// prepareShared gives a draft an id that covers all of its text, so that no approval outlasts a change in the file.
func prepareShared(l *model.Lesson) {
	// Only this project's own user can state a preference that is never withheld.
	if l.Traits().IsWish {
		l.Kind = rule.Name
	}

	l.Source = wire.FromImport
	l.Prior = importPrior
	l.Evidence.Metric = kinds.Of(l).Metric()
	l.Type = kinds.Of(l).Type(l)

	parts := slices.Concat([]string{"shared", l.Key(), l.Description}, l.Public().Conditions)
	for _, c := range l.Checks {
		l.ChecksFrom, l.Enforcement = wire.ChecksFromTeam, wire.Counted
		parts = append(parts, fmt.Sprintf("%q %q", c.Never, c.Require))
	}
	l.ID = model.Hash(parts...)
}

// takeOneShared returns the status that a lesson was given or is still held in, or "" if it adds nothing.
func takeOneShared(g *Ledger, draft *model.Lesson, cycle int) wire.Status {
	known := g.byID[draft.ID]
	if known != nil && known.Shared != nil {
		known.Shared = draft.Shared
		g.touch(known)
		if known.Status == wire.Held {
			return wire.Held
		}
	}

	saysTheSame := func(l *model.Lesson) bool {
		if len(draft.Checks) > 0 {
			return l.IsEnforced() && l.Description == draft.Description && sameChecks(l.Checks, draft.Checks)
		}
		return l.Forbids(draft) || l.Live() && (sameFinding(l, draft) || l.Description == draft.Description || l.SameAdvice(draft) && l.Covers(draft))
	}
	if known != nil && !WasDeleted(known) || slices.ContainsFunc(g.Lessons, saysTheSame) || g.rival(draft) != nil {
		return ""
	}

	if known == nil {
		status, reason := g.entry(draft, fromSharedFile)
		g.add(draft, status, reason)
		return status
	}

	g.restart(known, cycle)
	status, reason := g.entry(known, "back in the repository's lessons file")
	g.revise(known, status, reason)
	return status
}

// OwnVersionOf returns the project's own lesson that a line of the file stands for, or nil.
func (g *Ledger) OwnVersionOf(id string, draft *model.Lesson) *model.Lesson {
	for _, l := range g.Lessons {
		// A rule of a file that is not enforced here says nothing about the checks that a colleague accepted for it.
		if l.File != nil && !l.IsEnforced() && l.ChecksFrom != wire.ChecksFromPerson && len(draft.Checks) > 0 {
			continue
		}

		isSame := l.ID == id || l.Description == draft.Description || l.Verdict != model.ByMerge && l.Subject != "" && sameFinding(l, draft)
		if isSame && !WasDeleted(l) {
			return l
		}
	}
	return nil
}
