package service

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/run"
)

// Digest is what happened to lessons in a period.
type Digest = monitor.News

// Digest tells what happened to lessons in a period that ends now, and names up to limit of them.
func (p *Project) Digest(ctx context.Context, period string, limit int) (Digest, error) {
	length, err := monitor.ParsePeriod(period)
	if err != nil {
		return Digest{}, err
	}
	return p.monitor.News(ctx, p.db, time.Now().Add(-length), limit)
}

// Worth says whether tasks that get advice go better than those that get none.
func (p *Project) Worth(ctx context.Context) (wire.Worth, error) {
	return p.monitor.Worth(ctx, p.db)
}

// Exists reports whether anything was ever written to the project.
func (p *Project) Exists(ctx context.Context) (bool, error) {
	head, _, err := p.db.Head(ctx)
	return head.Lineage != "", err
}

// Backlog counts the runs that the next cycle would take in.
func (p *Project) Backlog(ctx context.Context) (int, error) { return run.BacklogSize(ctx, p.db) }

// PatternsByID returns those of the patterns that exist.
func (p *Project) PatternsByID(ctx context.Context, ids []string) (map[string]*model.Pattern, error) {
	lessons, err := lesson.ByID(ctx, p.db, ids)

	patterns := map[string]*model.Pattern{}
	for id, l := range lessons {
		patterns[id] = new(l.Public())
	}
	return patterns, err
}
