package lifecycle

import (
	"reflect"
	"slices"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/preference"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
)

func sameChecks(a, b []wire.Check) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }

// setEnforcement keeps the time since which a lesson has been enforced without a break.
func setEnforcement(g *Ledger, l *model.Lesson, enforcement wire.Enforcement) {
	switch {
	case len(l.Checks) == 0:
		l.Enforcement, l.EnforcedAt = "", nil
	case !enforcement.IsOn():
		l.Enforcement, l.EnforcedAt = wire.Counted, nil
	case l.EnforcedAt == nil:
		l.Enforcement, l.EnforcedAt = enforcement, new(g.now)
	default:
		l.Enforcement = enforcement
	}
}

// accept enforces a lesson's checks, if it has any. A strict one stays strict.
func accept(g *Ledger, l *model.Lesson) {
	if !l.Enforcement.IsOn() {
		setEnforcement(g, l, wire.Enforced)
	}
}

// takePersonsChecks enforces what a person wrote. Nothing derives checks for the lesson from then on.
func takePersonsChecks(g *Ledger, l *model.Lesson, checks []wire.Check) {
	l.Checks, l.ChecksFrom, l.EnforcedAt = checks, wire.ChecksFromPerson, nil
	if l.Enforcement != wire.Strict {
		l.Enforcement = wire.Enforced
	}
	setEnforcement(g, l, l.Enforcement)
}

// Checks changes the checks of a ledger's lessons.
type Checks struct{ *Ledger }

// Enforce says what the hooks do about a lesson's checks. Enforcing a held lesson approves it.
func (g Checks) Enforce(l *model.Lesson, enforcement wire.Enforcement) error {
	switch {
	case len(l.Checks) == 0:
		return model.Errorf(model.ErrConflict, "lesson %s has no check; `nightlearn patterns edit %[1]s --check` writes one", l.ID)
	case l.Status == wire.Retired:
		return model.Errorf(model.ErrConflict, "lesson %s is retired; restore it first", l.ID)
	case l.Enforcement == enforcement && l.IsEnforced() == enforcement.IsOn():
		return nil
	}

	setEnforcement(g.Ledger, l, enforcement)
	reason := "a person set its checks to " + string(enforcement)
	if enforcement.IsOn() && !l.IsEnforced() {
		return g.Approve(l, reason)
	}
	g.revise(l, l.Status, reason)
	return nil
}

// Write replaces a lesson's checks with a person's own, and leaves its advice and its trial alone.
func (g Checks) Write(l *model.Lesson, checks []wire.Check, reason string) error {
	switch {
	case l.Status == wire.Retired:
		return model.Errorf(model.ErrConflict, "lesson %s is retired; restore it first", l.ID)
	case sameChecks(l.Checks, checks) && (len(checks) == 0 || l.Enforcement.IsOn()):
		return model.Errorf(model.ErrInvalid, "the edit changes nothing")
	}

	takePersonsChecks(g.Ledger, l, checks)
	g.revise(l, l.Status, because("a person wrote its checks", reason))
	return nil
}

// MayDerive reports whether a lesson is free text whose checks, if it has any, no person has written or accepted.
func MayDerive(l *model.Lesson) bool {
	isOpen := !l.Enforcement.IsOn() && slices.Contains([]wire.CheckOrigin{"", wire.ChecksFromWords, wire.ChecksFromModel}, l.ChecksFrom)
	return isOpen && (l.Source == wire.FromPerson && l.Traits().IsWritten || l.Kind == preference.Name) && l.Status != wire.Retired
}

// Derive gives a rule checks that only count, and reports whether they are new.
func (g Checks) Derive(l *model.Lesson, checks []wire.Check, origin wire.CheckOrigin) bool {
	if sameChecks(l.Checks, checks) {
		return false
	}

	l.Checks, l.ChecksFrom = checks, origin
	if len(checks) == 0 {
		l.ChecksFrom = ""
	}
	setEnforcement(g.Ledger, l, wire.Counted)
	g.revise(l, l.Status, "its checks were derived from its words; they only count until a person accepts them")
	return true
}

// NoteReadByModel keeps a language model from being asked about the same words again.
func (g Checks) NoteReadByModel(l *model.Lesson) {
	l.ReadByModel = model.Hash(l.Description)
	g.touch(l)
}

// Propose holds a rule that history suggests for a person to decide on. It reports whether the rule is new.
func (g Checks) Propose(description string, check wire.Check, runIDs []string, reason string) bool {
	l := &model.Lesson{Kind: rule.Name, Prior: personPrior}
	l.Type, l.Source = wire.Rule, wire.FromExperience
	l.Evidence.Metric = wire.Tokens
	l.Description, l.SupportingExperiences = description, runIDs
	l.Checks, l.ChecksFrom, l.Enforcement = []wire.Check{check}, wire.ChecksFromHistory, wire.Counted

	if g.byID[l.Key()] != nil {
		return false
	}
	g.add(l, wire.Held, reason)
	return true
}

// followRewording decides what becomes of the checks of a rule that gets other words.
// Those that were derived from the old words stay, accepted or not, only if the rule still names the same things in the same way.
func followRewording(g *Ledger, l *model.Lesson, text string) {
	if l.ChecksFrom != wire.ChecksFromWords && l.ChecksFrom != wire.ChecksFromModel || rule.NamesTheSame(l.Description, text) {
		return
	}

	l.Checks, l.ChecksFrom = nil, ""
	setEnforcement(g, l, "")
}
