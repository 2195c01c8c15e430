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
	// restsUntil is the earliest time at which it is judged again in the background.
	restsUntil time.Time
}

func newKeeper() *keeper {
	return &keeper{kept: expirable.NewLRU[string, keptRecord](keptRecords, nil, keptFor)}
}

// keyOf has all that a record depends on, but for the runs that have arrived since. It has the deletions, so that nothing forgotten is shown.
func keyOf(p *db.Project, edition run.Edition, l *model.Lesson) string {
	return model.Hash(p.Name, fmt.Sprint(edition.Lineage, edition.Deletions, l.ID, writtenAt(l), l.IsEnforced(), l.EnforcedAt, check.Texts(l.Checks)))
}

// current returns, by id, records that cover every stored run.
func (k *keeper) current(ctx context.Context, p *db.Project, edition run.Edition, lessons []*model.Lesson) (map[string]record, error) {
	records, outdated := k.lookUp(p, edition, lessons, func(kept keptRecord) bool { return kept.edition != edition })
	judged, err := k.renew(ctx, p, edition, outdated)
	maps.Copy(records, judged)
	return records, err
}

// latest returns the records that it has, which may lack the newest runs, and has the outdated and the missing ones judged in the background.
func (k *keeper) latest(ctx context.Context, p *db.Project, edition run.Edition, lessons []*model.Lesson) map[string]record {
	records, due := k.lookUp(p, edition, lessons, func(kept keptRecord) bool { return kept.edition != edition && time.Now().After(kept.restsUntil) })
	if len(due) == 0 {
		return records
	}

	k.background.DoChan(p.Name, func() (any, error) {
		_, err := k.renew(context.WithoutCancel(ctx), p, edition, due)
		if err != nil {
			slog.Warn("could not backtest the checks", "project", p.Name, "error", err)
		}
		return nil, err
	})
	return records
}

// lookUp returns the kept records, and the lessons whose record is missing or due.
func (k *keeper) lookUp(p *db.Project, edition run.Edition, lessons []*model.Lesson, isDue func(keptRecord) bool) (records map[string]record, due []*model.Lesson) {
	records = map[string]record{}
	for _, l := range lessons {
		kept, isKept := k.kept.Get(keyOf(p, edition, l))
		if isKept {
			records[l.ID] = kept.record
		}
		if !isKept || isDue(kept) {
			due = append(due, l)
		}
	}
	return records, due
}

func (k *keeper) renew(ctx context.Context, p *db.Project, edition run.Edition, lessons []*model.Lesson) (map[string]record, error) {
	if len(lessons) == 0 {
		return map[string]record{}, nil
	}

	began := time.Now()
	records, err := judge(ctx, p, lessons)
	if err != nil {
		return nil, err
	}

	restsUntil := time.Now().Add(restFactor * time.Since(began))
	for _, l := range lessons {
		k.kept.Add(keyOf(p, edition, l), keptRecord{records[l.ID], edition, restsUntil})
	}
	return records, nil
}
