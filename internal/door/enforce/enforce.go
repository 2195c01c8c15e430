// Package enforce holds a coding agent to the enforced rules while it works. It needs no server.
package enforce

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

const (
	// maxStops is how often one rule stops an agent in a turn, unless it is strict.
	maxStops = 3
	// maxPrompt is how much of a prompt is searched for a request that waives a rule.
	maxPrompt = 2000
)

// Guard judges the events of one conversation and its subagents.
type Guard struct {
	// dir is the agent's folder, and root the top of its repository.
	dir, root string
	rules     []rule
	journal   *journal
}

// rule is an enforced lesson with its checks.
type rule struct {
	*model.Lesson
	checks []ruleCheck
}

type ruleCheck struct {
	*check.Check
	// hash names the check in the journal.
	hash string
}

// New returns a guard for those of some lessons that are enforced for an agent type. With none, it reads and writes nothing.
func New(lessons []*model.Lesson, agentType, dir, root, journalPath string) (g *Guard, err error) {
	g = &Guard{dir: dir, root: root, journal: &journal{}}
	for _, l := range lessons {
		if !l.IsEnforced() || !model.Admits(l.AgentTypes, agentType) {
			continue
		}

		checks, errChecks := check.CompileAll(l.Checks)
		if errChecks != nil {
			err = errors.Join(err, fmt.Errorf("lesson %s: %w", l.ID, errChecks))
		}

		r := rule{Lesson: l}
		for _, c := range checks {
			r.checks = append(r.checks, ruleCheck{c, model.Hash(append(check.Texts([]wire.Check{c.Check}), l.ID)...)})
		}
		g.rules = append(g.rules, r)
	}
	if len(g.rules) == 0 {
		return g, nil
	}

	// Without its journal, a guard would stop the same call for ever.
	opened, errOpen := openJournal(journalPath)
	if errOpen != nil {
		g.rules = nil
		return g, errors.Join(err, errOpen)
	}
	g.journal = opened
	return g, err
}

// deedsOf returns a step's deeds, with its files named from the top of the repository however they were reached.
func (g *Guard) deedsOf(step wire.Step) []trail.Deed {
	if len(g.rules) == 0 {
		return nil
	}

	deeds := trail.OfStep(step, filepath.ToSlash(g.dir))
	for i, deed := range deeds {
		if deed.Kind == trail.Edit {
			deeds[i].File = filepath.ToSlash(filepath.Join(gitrepo.RealPath(filepath.Dir(deed.File)), filepath.Base(deed.File)))
		}
	}
	return trail.Within(filepath.ToSlash(gitrepo.RealPath(g.root)), deeds)
}

// finding is how some deeds would break one rule.
type finding struct {
	rule
	// id is the same when the agent tries the same again.
	id       string
	breaches []breach
}

type breach struct {
	ruleCheck
	check.Verdict
}

// find judges deeds as if they all worked. It notes, and leaves out, what the user has asked for.
func (g *Guard) find(deeds []trail.Deed) (findings []finding, notes []entry) {
	prompt, _ := g.journal.turn()
	for _, r := range g.rules {
		f := finding{rule: r}
		isWaived := false
		for _, c := range r.checks {
			judge, edits := g.journal.judge(c)
			for i := range deeds {
				verdict := judge.See(&deeds[i])
				if verdict.Breach == "" {
					continue
				}

				f.id = model.Hash(f.id, c.hash, deeds[i].File, verdict.Culprit, fmt.Sprint(edits))
				if c.IsWaivedBy(prompt, verdict) {
					isWaived = true
				} else {
					f.breaches = append(f.breaches, breach{c, verdict})
				}
				break
			}
		}

		if len(f.breaches) > 0 {
			findings = append(findings, f)
		} else if isWaived {
			notes = append(notes, entry{Lesson: r.ID, Breach: f.id, Did: waived})
		}
	}
	return findings, notes
}

// noted returns the journal's entries for what was done about a finding.
func (f finding) noted(did action) (entries []entry) {
	for _, b := range f.breaches {
		e := entry{Lesson: f.ID, Breach: f.id, Did: did}
		if b.Require != nil {
			e.Check, e.File = b.hash, b.Culprit
		}
		entries = append(entries, e)
	}
	return entries
}

// BeforeCall returns the reason to stop a call, or "". A call that was stopped runs if it is made again, unless its rule is strict.
func (g *Guard) BeforeCall(step wire.Step) (reason string, err error) {
	findings, notes := g.find(g.deedsOf(step))
	stops := model.Filter(findings, func(f finding) bool {
		isRepeat := g.journal.count(stopped, f.ID, f.id) > 0 || g.journal.count(stopped, f.ID, "") >= maxStops*len(f.breaches)
		return f.Enforcement == wire.Strict || !isRepeat
	})

	// A call that one rule stops does not get to break the others.
	did := stopped
	if len(stops) == 0 {
		did, stops = letGo, findings
	}
	for _, f := range stops {
		notes = append(notes, f.noted(did)...)
	}

	// If the stop could not be noted, the call runs. Otherwise it would be stopped again at every try.
	if err := g.journal.add(notes...); err != nil || did == letGo {
		return "", err
	}
	return stopReason(stops), nil
}

// AfterCall notes what a finished call leaves owed, and what it settles.
func (g *Guard) AfterCall(step wire.Step) error { return g.note(g.deedsOf(step)...) }

func (g *Guard) note(deeds ...trail.Deed) error {
	var entries []entry
	for i := range deeds {
		for _, r := range g.rules {
			for _, c := range r.checks {
				if effect := c.EffectOf(&deeds[i]); effect != "" {
					entries = append(entries, entry{Check: c.hash, Effect: effect, File: deeds[i].File})
				}
			}
		}
	}
	return g.journal.add(entries...)
}

// EndTurn returns what the agent must still do, the first time in a turn that it wants to end with something owed.
// An agent that cannot be sent back gets that from the next BeginTurn.
func (g *Guard) EndTurn(canSendBack bool) (reason string, err error) {
	finish := trail.Deed{Kind: trail.Finish}
	findings, notes := g.find([]trail.Deed{finish})

	_, entries := g.journal.turn()
	wasSentBack := slices.ContainsFunc(entries, func(e entry) bool { return e.Did == sentBack })
	did := sentBack
	switch {
	case wasSentBack:
		did = letGo
	case !canSendBack:
		did = putOff
	}
	for _, f := range findings {
		notes = append(notes, f.noted(did)...)
	}

	if err := g.journal.add(notes...); err != nil {
		return "", err
	}
	if did == sentBack && len(findings) > 0 {
		return sendBackReason(findings), nil
	}
	return "", g.note(finish)
}

// BeginTurn takes the user's prompt. It returns what the last turn left owed, if the agent could not be told then.
func (g *Guard) BeginTurn(prompt string) (reminder string, err error) {
	if len(g.rules) == 0 {
		return "", nil
	}

	_, last := g.journal.turn()
	entries := []entry{{Prompt: new(redact.Text(redact.Shorten(prompt, maxPrompt)))}}
	errLapse := g.note(trail.Deed{Kind: trail.Interruption})
	for _, e := range last {
		if e.Did == putOff {
			entries = append(entries, entry{Check: e.Check, Effect: check.Incurs, File: e.File})
		}
	}
	if err := errors.Join(errLapse, g.journal.add(entries...)); err != nil || len(entries) == 1 {
		return "", err
	}
	return g.EndTurn(true)
}

// Catches says what came of each breach that was found in this turn.
func (g *Guard) Catches() []wire.Catch { return g.journal.catches() }

// Keywords returns the lists of words of which a call must have one to matter, before it is made and after. See check.Check.Keywords.
func (g *Guard) Keywords() (before, after [][]string) {
	// A path may be given from the agent's folder, and so lack the words of that.
	folder := strings.ToLower(strings.TrimPrefix(g.dir, g.root))
	inCall := func(lists [][]string) (kept [][]string) {
		for _, words := range lists {
			kept = append(kept, model.Filter(words, func(word string) bool { return !strings.Contains(folder, word) }))
		}
		return kept
	}

	for _, r := range g.rules {
		for _, c := range r.checks {
			first, later := c.Keywords()
			before, after = append(before, inCall(first)...), append(after, inCall(later)...)
		}
	}
	return before, after
}
