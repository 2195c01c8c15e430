// Package lifecycle decides what becomes of lessons: admitted, held, merged, proven or retired.
package lifecycle

import (
	"cmp"
	"math"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/model"
)

// One vote multiplies or divides the odds that a lesson helps by this much.
const agentVote, personVote = 1.5, 2.5

// Ledger holds a project's lessons, and notes every change for the store.
type Ledger struct {
	Lessons []*model.Lesson
	// Versions holds a snapshot for each version made.
	Versions []*model.Lesson

	settings *config.Config
	now      time.Time
	byID     map[string]*model.Lesson
	touched  map[*model.Lesson]bool
}

// Open starts a ledger on the stored lessons, which it changes in place.
func Open(lessons []*model.Lesson, settings *config.Config, now time.Time) *Ledger {
	g := &Ledger{Lessons: lessons, settings: settings, now: now.UTC(), byID: map[string]*model.Lesson{}, touched: map[*model.Lesson]bool{}}
	for _, l := range lessons {
		g.byID[l.ID] = l
	}
	return g
}

// Find returns a lesson by its id.
func (g *Ledger) Find(id string) (*model.Lesson, error) {
	if l := g.byID[id]; l != nil {
		return l, nil
	}
	return nil, model.Errorf(model.ErrNotFound, "there is no pattern %q", id)
}

// Served returns the lessons that recall may return.
func (g *Ledger) Served() []*model.Lesson {
	return model.Filter(g.Lessons, func(l *model.Lesson) bool { return l.Status.Served() })
}

// Changed returns the lessons that need storing.
func (g *Ledger) Changed() []*model.Lesson {
	return model.Filter(g.Lessons, func(l *model.Lesson) bool { return g.touched[l] })
}

// Moved counts the versions made so far that have a status.
func (g *Ledger) Moved(status client.Status) int {
	return len(model.Filter(g.Versions, func(l *model.Lesson) bool { return l.Status == status }))
}

// touch records new evidence, which makes no new version.
func (g *Ledger) touch(l *model.Lesson) {
	odds := 1.0
	for _, factor := range []float64{l.Trial.Odds, l.Trial.SandboxOdds} {
		if factor > 0 {
			odds *= factor
		}
	}
	if v, old := l.Evidence.Feedback, l.Trial.Pardoned; v != nil {
		agents := v.AgentsFor - max(0, v.AgentsAgainst-old.AgentsAgainst)
		people := v.PeopleFor - max(0, v.PeopleAgainst-old.PeopleAgainst)
		// Praise is capped, so that it cannot outweigh a trial that shows harm.
		odds *= min(personVote*personVote, math.Pow(agentVote, float64(agents))*math.Pow(personVote, float64(people)))
	}
	l.Confidence, l.UpdatedAt, g.touched[l] = mining.Round(stats.Update(l.Prior, odds)), g.now, true
}

// revise makes a new version.
func (g *Ledger) revise(l *model.Lesson, status client.Status, reason string) {
	l.Version, l.Status, l.Reason = l.Version+1, status, reason
	g.touch(l)
	g.Versions = append(g.Versions, new(*l))
}

func (g *Ledger) retire(l *model.Lesson, verdict model.Verdict, reason string) {
	l.Verdict, l.Trial.Rechecking = verdict, false
	g.revise(l, client.Retired, reason)
}

// add stores a new lesson under its key, unless it has an id.
func (g *Ledger) add(l *model.Lesson, status client.Status, reason string) {
	l.ID, l.CreatedAt = cmp.Or(l.ID, l.Key()), g.now
	g.Lessons, g.byID[l.ID] = append(g.Lessons, l), l
	g.revise(l, status, reason)
}

// Reword gives lessons, by id, a language model's wording, and reports whether any took it.
func (g *Ledger) Reword(wordings map[string]model.Wording) (changed bool) {
	for id, wording := range wordings {
		if l := g.byID[id]; l != nil && l.Wording != wording {
			l.Wording, g.touched[l], changed = wording, true, true
		}
	}
	return changed
}
