package rules

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/singleflight"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

const (
	keptRecords, keptFor = 4096, time.Hour
	// shortHistory is how many runs are judged so quickly that even a page waits for them.
	shortHistory = 1000
	// restFactor keeps the judging in the background to about a tenth of the time.
	restFactor = 10
)

// keeper holds each lesson's latest record, since a dashboard asks for them again and again.
type keeper struct {
	kept *expirable.LRU[string, keptRecord]
	// background judges for one caller of a project at a time.
	background singleflight.Group
}

type keptRecord struct {
	record
	edition run.Edition
	// restsUntil is the earliest time at which it is made current in the background.
	restsUntil time.Time
}

func newKeeper() *keeper {
	return &keeper{kept: expirable.NewLRU[string, keptRecord](keptRecords, nil, keptFor)}
}

// keyOf has all that a record depends on, but for the runs that have arrived since. It has the deletions, so that nothing forgotten is shown.
func keyOf(p *db.Project, generation run.Generation, l *model.Lesson) string {
	return model.Hash(p.Name, fmt.Sprint(generation, l.ID, writtenAt(l), l.IsEnforced(), l.EnforcedAt, check.Texts(l.Checks)))
}

// current returns, by id, records that cover every stored run.
func (k *keeper) current(ctx context.Context, p *db.Project, lessons []*model.Lesson) (map[string]record, error) {
	began := time.Now()
	edition, err := run.EditionOf(ctx, p)
	if err != nil {
		return nil, err
	}

	records, outdated := k.lookUp(p, edition.Generation, lessons, func(kept keptRecord) bool { return kept.edition != edition })
	if len(outdated) > 0 {
		judged, err := judge(ctx, p, outdated)
		if err != nil {
			return nil, err
		}
		maps.Copy(records, judged)
	}

	restsUntil := time.Now().Add(restFactor * time.Since(began))
	for _, l := range lessons {
		k.kept.Add(keyOf(p, edition.Generation, l), keptRecord{records[l.ID], edition, restsUntil})
	}
	return records, nil
}

// latest returns the records that it has, which may lack the newest runs. The missing ones, and those that have rested,
// are made current in the background. That begins when the context ends, so that it does not slow the page that asked.
func (k *keeper) latest(ctx context.Context, p *db.Project, generation run.Generation, lessons []*model.Lesson) map[string]record {
	records, due := k.lookUp(p, generation, lessons, func(kept keptRecord) bool { return time.Now().After(kept.restsUntil) })
	if len(due) == 0 {
		return records
	}

	context.AfterFunc(ctx, func() {
		_, err, _ := k.background.Do(p.Name, func() (any, error) { return k.current(context.WithoutCancel(ctx), p, due) })
		if err != nil {
			slog.Warn("could not backtest the checks", "project", p.Name, "error", err)
		}
	})
	return records
}

// lookUp returns the kept records, and the lessons whose record is missing or due.
func (k *keeper) lookUp(p *db.Project, generation run.Generation, lessons []*model.Lesson, isDue func(keptRecord) bool) (records map[string]record, due []*model.Lesson) {
	records = map[string]record{}
	for _, l := range lessons {
		kept, isKept := k.kept.Get(keyOf(p, generation, l))
		if isKept {
			records[l.ID] = kept.record
		}
		if !isKept || isDue(kept) {
			due = append(due, l)
		}
	}
	return records, due
}
