package lifecycle

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// The confidence in advice that a person wrote, and in advice that another tool stored.
const personPrior, importPrior = 0.75, 0.5

func because(action, reason string) string {
	if reason == "" {
		return action
	}
	return action + ": " + reason
}

// complete fills in a draft that has its advice, its scope and, if it is a recovery, its errors.
func complete(l *model.Lesson, source wire.Source, prior float64) error {
	l.Description = strings.TrimSpace(l.Description)
	if len(l.Mentions()) == 0 && l.Description == "" || model.Overlap(l.Actions, l.Avoid) {
		return model.Errorf(model.ErrInvalid, "a lesson needs a description, actions or something to avoid, and nothing in both of those")
	}

	switch {
	case len(l.When.Errors) > 0:
		l.Kind = recovery.Name
	case len(l.Mentions()) == 0:
		l.Kind = rule.Name
	default:
		l.Kind = contrast.Name
	}

	l.Source = source
	l.Prior = prior
	l.Evidence.Metric = kinds.Of(l).Metric()
	l.Type = kinds.Of(l).Type(l)
	if l.Description == "" {
		l.Description = mining.Advice(l)
	}
	return nil
}

// Write puts a person's advice on trial, or pins it.
func (g *Ledger) Write(l *model.Lesson) error {
	if err := complete(l, wire.FromPerson, personPrior); err != nil {
		return err
	}

	reason := "added by a person; on trial, so some tasks go without it until it is decided, unless you pin it"
	if len(l.Checks) > 0 {
		takePersonsChecks(g, l, l.Checks)
		reason = "added by a person, and enforced: it is never withheld"
	}

	switch {
	case l.Pinned:
		reason = "added by a person, and pinned: it is never withheld"
	case forbidsDanger(l):
		l.Pinned = true
		reason = "added by a person, and pinned, since it forbids something dangerous: it is never withheld"
	case AwaitsApproval(l):
		reason = "added by a person"
	}

	return g.Enter(l, reason)
}

// Import keeps another tool's advice as a candidate, whatever confidence that tool had in it.
func (g *Ledger) Import(l *model.Lesson, sourceID string) error {
	l.ID = model.Hash("import", sourceID)
	if g.byID[l.ID] != nil {
		return model.Errorf(model.ErrConflict, "it is imported already")
	}
	if err := complete(l, wire.FromImport, importPrior); err != nil {
		return err
	}

	if len(l.Checks) > 0 {
		l.ChecksFrom, l.Enforcement = wire.ChecksFromTeam, wire.Counted
	}

	l.Verdict = model.ByHistory
	g.add(l, wire.Candidate, "imported; it waits for runs that support it, or for approval")
	return nil
}

// Retire withdraws a lesson for good: history will not bring it back.
func (g *Ledger) Retire(l *model.Lesson, reason string) error {
	if l.Status == wire.Retired && l.Blocks() {
		return model.Errorf(model.ErrConflict, "lesson %s is retired already", l.ID)
	}

	g.retire(l, model.ByPerson, because("retired by a person", reason)+consequencesOf(g, l).String())
	g.FollowWithdrawals()
	return nil
}

// Approve lets a held lesson, or a candidate, go on trial.
func (g *Ledger) Approve(l *model.Lesson, reason string) error {
	if l.Status != wire.Held && l.Status != wire.Candidate {
		return model.Errorf(model.ErrConflict, "lesson %s is %s; only a held lesson or a candidate can be approved", l.ID, l.Status)
	}
	if l.Verdict == model.ByFile {
		return errInFile(l)
	}

	// Checks that were derived from a person's words are a decision of their own.
	if l.ChecksFrom == wire.ChecksFromHistory || l.ChecksFrom == wire.ChecksFromTeam {
		accept(g, l)
	}

	l.Approved, l.Verdict = true, ""
	return g.serve(l, because("approved by a person", reason))
}

// Restore gives a retired lesson a new trial, which starts after the given cycle.
func (g *Ledger) Restore(l *model.Lesson, cycle int, reason string) error {
	if l.Status != wire.Retired {
		return model.Errorf(model.ErrConflict, "lesson %s is %s, not retired", l.ID, l.Status)
	}
	if l.File != nil && !l.File.Moved {
		return errInFile(l)
	}

	reason = because("restored by a person", reason)
	if ids := undoConsequences(g, l); len(ids) > 0 {
		reason += "; as they were before it was retired: " + strings.Join(ids, ", ")
	}

	g.restart(l, cycle)
	return g.serve(l, reason)
}

func (g *Ledger) serve(l *model.Lesson, reason string) error {
	if rival := g.rival(l); rival != nil {
		return model.Errorf(model.ErrConflict, "lesson %s contradicts %s; retire that first", l.ID, rival.ID)
	}
	status, reason := g.entry(l, reason)
	g.revise(l, status, reason)
	return nil
}

// Rollback makes a new version with the advice, scope and status of an earlier one.
// Proof is not rolled back to: a lesson that is served again starts a new trial.
func (g *Ledger) Rollback(l, earlier *model.Lesson, cycle int, reason string) error {
	reason = because(fmt.Sprintf("rolled back to version %d", earlier.Version), reason)
	l.Actions = earlier.Actions
	l.Avoid = earlier.Avoid
	l.AgentTypes = earlier.AgentTypes
	l.TaskTypes = earlier.TaskTypes
	l.When = earlier.When
	l.Description = earlier.Description
	l.Approved = earlier.Approved
	if l.Evidence.History == nil && len(l.SupportingExperiences) == 0 {
		l.Evidence.History, l.SupportingExperiences, l.Effectiveness = earlier.Evidence.History, earlier.SupportingExperiences, earlier.Effectiveness
	}
	l.Checks, l.ChecksFrom, l.EnforcedAt = earlier.Checks, earlier.ChecksFrom, nil
	setEnforcement(g, l, earlier.Enforcement)
	if l.IsInFile() && earlier.IsInFile() {
		g.revise(l, l.Status, reason)
		return nil
	}

	g.restart(l, cycle)
	switch earlier.Status {
	case wire.Retired:
		g.retire(l, model.ByPerson, reason+consequencesOf(g, l).String())
		g.FollowWithdrawals()
	case wire.Candidate, wire.Held:
		// As a candidate it would be admitted again the next cycle.
		g.revise(l, wire.Held, reason)
	default:
		undoConsequences(g, l)
		return g.serve(l, reason)
	}

	return nil
}

// Count takes the votes on a lesson into its confidence.
func (g *Ledger) Count(l *model.Lesson, votes wire.Votes) {
	l.Evidence.Feedback = &votes
	g.retireIfDoubted(l, model.ByPerson, "feedback")
}

// CountSandbox takes in, for each scenario, the pass rate with the lesson less that without it.
func (g *Ledger) CountSandbox(l *model.Lesson, differences []float64) {
	// The floor keeps a few scenarios that agree from looking certain.
	const spread = 0.5
	n := float64(len(differences))
	c := stats.Comparison{Tasks: len(differences), Effect: stat.Mean(differences, nil), SE: spread / n}
	if n > 1 {
		c.SE = math.Hypot(c.SE, stat.StdErr(stat.StdDev(differences, nil), n))
	}

	low, high := c.Interval()
	e := mining.Estimate(wire.Success, c, max(-1, low), min(1, high))
	e.Metric = wire.Success
	l.Evidence.Sandbox = &e
	l.Trial.SandboxOdds = stats.Odds(c, spread)
	g.revise(l, l.Status, fmt.Sprintf("the sandbox compared it on %s", model.Count(len(differences), "scenario")))
	g.retireIfDoubted(l, model.ByTrial, "the sandbox")
}

func (g *Ledger) retireIfDoubted(l *model.Lesson, verdict model.Verdict, cause string) {
	g.touch(l)
	if l.Live() && !l.Pinned && !l.IsEnforced() && g.isDoubted(l) {
		g.retire(l, verdict, fmt.Sprintf("%s took its confidence down to %.2f", cause, l.Confidence)+consequencesOf(g, l).String())
		g.FollowWithdrawals()
	}
}
