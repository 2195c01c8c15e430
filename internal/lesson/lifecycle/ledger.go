// Package lifecycle decides what becomes of lessons: admitted, held, merged, proven or retired.
package lifecycle

import (
	"cmp"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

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
	return nil, model.Errorf(model.ErrNotFound, "there is no lesson %q", id)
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
func (g *Ledger) Moved(status wire.Status) int {
	return len(model.Filter(g.Versions, func(l *model.Lesson) bool { return l.Status == status }))
}

// touch records new evidence, which makes no new version.
func (g *Ledger) touch(l *model.Lesson) {
	l.Confidence = mining.Round(confidence(l))
	l.UpdatedAt = g.now
	g.touched[l] = true
}

// revise makes a new version.
func (g *Ledger) revise(l *model.Lesson, status wire.Status, reason string) {
	l.Version++
	l.Status = status
	l.Reason = reason
	if status.Served() && l.Traits().IsWish && l.ServedAt == nil {
		l.ServedAt = new(g.now)
	}
	g.touch(l)
	g.Versions = append(g.Versions, new(*l))
}

func (g *Ledger) retire(l *model.Lesson, verdict model.Verdict, reason string) {
	l.Verdict = verdict
	l.Trial.Rechecking = false
	l.Undo, l.Pinned = nil, false
	if progress := l.Evidence.Progress; progress != nil {
		l.Evidence.Progress = &wire.Progress{Tasks: progress.Tasks}
	}
	g.revise(l, wire.Retired, reason)
}

// add stores a new lesson under its key, unless it has an id.
func (g *Ledger) add(l *model.Lesson, status wire.Status, reason string) {
	l.ID = cmp.Or(l.ID, l.Key())
	l.CreatedAt = g.now
	g.Lessons = append(g.Lessons, l)
	g.byID[l.ID] = l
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
