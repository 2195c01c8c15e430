package lifecycle

import (
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Pin has a lesson served wherever it applies, and never withheld. It counts as approval.
func (g *Ledger) Pin(l *model.Lesson, reason string) error {
	switch {
	case l.Pinned:
		return model.Errorf(model.ErrConflict, "lesson %s is pinned already", l.ID)
	case l.Verdict == model.ByFile:
		return errInFile(l)
	case l.Status == wire.Retired:
		return model.Errorf(model.ErrConflict, "lesson %s is retired; restore it first", l.ID)
	}

	l.Pinned, l.Approved = true, true
	l.Verdict, l.Rollout = "", 0

	reason = because("pinned by a person, so it is never withheld", reason)
	if l.Status.Served() {
		g.revise(l, l.Status, reason)
		return nil
	}
	return g.serve(l, reason)
}

// Unpin lets a lesson's trial go on.
func (g *Ledger) Unpin(l *model.Lesson, reason string) error {
	switch {
	case !l.Pinned:
		return model.Errorf(model.ErrConflict, "lesson %s is not pinned", l.ID)
	case forbidsDanger(l):
		return model.Errorf(model.ErrConflict, "lesson %s forbids something dangerous, so no task may go without it; retire it if it no longer holds", l.ID)
	}

	l.Pinned = false
	g.revise(l, l.Status, because("unpinned by a person, so some tasks go without it", reason))
	return nil
}

// forbidsDanger reports whether a person's advice rules out something that no trial may let an agent do.
func forbidsDanger(l *model.Lesson) bool {
	isDangerous := func(command string) bool { return HazardOfCommand(command) != "" }
	return (l.Source == wire.FromPerson || l.Traits().IsWritten) && (slices.ContainsFunc(l.Avoid, isDangerous) || rule.ForbidsDanger(l.Description, isDangerous))
}

// Edit gives a lesson the advice and scope of a draft. The lesson is then the person's own, so history no longer rewords it,
// and its trial starts again after the given cycle, since agents are now told something else.
func (g *Ledger) Edit(l, draft *model.Lesson, cycle int, reason string) error {
	switch {
	case l.File != nil:
		return model.Errorf(model.ErrConflict, "lesson %s comes from %s; edit it there, and run `nightlearn rules import`", l.ID, l.File.Path)
	case l.Status == wire.Retired:
		return model.Errorf(model.ErrConflict, "lesson %s is retired; restore it first", l.ID)
	case draft.Description == l.Description && draft.Key() == l.Key():
		return model.Errorf(model.ErrInvalid, "the edit changes nothing")
	}

	kind := l.Kind
	patternType := l.Type
	metric := l.Evidence.Metric
	keepsKind := (len(draft.When.Errors) > 0) == (len(l.When.Errors) > 0) && (len(draft.Mentions()) > 0) == (len(l.Mentions()) > 0)
	if !slices.Equal(draft.Actions, l.Actions) {
		l.Approved = false
	}

	if sameChecks(l.Checks, draft.Checks) {
		followRewording(g, l, draft.Description)
	} else {
		takePersonsChecks(g, l, draft.Checks)
	}

	isOtherAdvice := !slices.Equal(draft.Actions, l.Actions) || !slices.Equal(draft.Avoid, l.Avoid) || !slices.Equal(draft.When.Errors, l.When.Errors)
	l.Description = draft.Description
	l.When = draft.When
	if isOtherAdvice {
		setEvidenceAside(l)
	}

	l.Actions = draft.Actions
	l.Avoid = draft.Avoid
	l.AgentTypes = draft.AgentTypes
	l.TaskTypes = draft.TaskTypes
	if err := complete(l, wire.FromPerson, l.Prior); err != nil {
		return err
	}

	if keepsKind {
		l.Kind = kind
		l.Type = patternType
		l.Evidence.Metric = metric
	}

	l.Pinned = l.Pinned || forbidsDanger(l)
	g.restart(l, cycle)
	return g.serve(l, because("edited by a person", reason))
}

// setEvidenceAside takes from a lesson what history said of its earlier advice. Its earlier versions keep that.
func setEvidenceAside(l *model.Lesson) {
	l.Evidence.History, l.SupportingExperiences = nil, nil
	l.Effectiveness, l.Prior = 0, personPrior

	// Such a trigger knows the old fix, and would stop a call that has the new one.
	l.When.Triggers = model.Filter(l.When.Triggers, func(t model.Trigger) bool { return t.Lacks == "" })
}
