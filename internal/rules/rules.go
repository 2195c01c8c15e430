// Package rules turns the rules that people write into checks, backtests them, and reports what they caught.
package rules

import (
	"context"
	"math"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/run"
)

const (
	// allRuns is for a backtest. Habits and proposals need only the latest runs.
	allRuns, habitRuns = math.MaxInt32, 5000
	// The records of a few projects are kept for a while, since a dashboard asks for them again and again.
	keptProjects, keptFor = 8, 10 * time.Minute
)

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{{Name: "instruction_files", Forgotten: table.HasText, IsRemade: true}}

// Service is safe for concurrent use.
type Service struct {
	Settings *config.Config
	Pool     *db.Pool
	Lessons  *lesson.Service

	records *expirable.LRU[string, map[string]record]
}

// NewService returns a service with nothing cached.
func NewService(settings *config.Config, pool *db.Pool, lessons *lesson.Service) *Service {
	return &Service{Settings: settings, Pool: pool, Lessons: lessons, records: expirable.NewLRU[string, map[string]record](keptProjects, nil, keptFor)}
}

// Purge drops what is cached.
func (s *Service) Purge() { s.records.Purge() }

// Backtest judges all stored runs against a check.
func Backtest(ctx context.Context, p *db.Project, r wire.BacktestRequest) (wire.CheckBacktest, error) {
	c, err := check.Compile(r.Check, "check")
	if err != nil {
		return wire.CheckBacktest{}, err
	}
	return backtest(ctx, p, []*check.Check{c}, r.Since)
}

// BacktestLesson judges all stored runs against a lesson's checks.
func BacktestLesson(ctx context.Context, p *db.Project, id string) (wire.CheckBacktest, error) {
	l, err := lesson.Load(ctx, p, id)
	if err != nil {
		return wire.CheckBacktest{}, err
	}
	if len(l.Checks) == 0 {
		return wire.CheckBacktest{}, model.Errorf(model.ErrConflict, "lesson %s has no check", id)
	}

	checks, err := check.CompileAll(l.Checks)
	if err != nil {
		return wire.CheckBacktest{}, err
	}
	return backtest(ctx, p, checks, writtenAt(l))
}

func backtest(ctx context.Context, p *db.Project, checks []*check.Check, since *time.Time) (wire.CheckBacktest, error) {
	conversations, err := run.Conversations(ctx, p, allRuns, check.NeedAddedLines(checks...))
	return check.Backtest(checks, conversations, since), err
}

func writtenAt(l *model.Lesson) *time.Time {
	if l.File == nil {
		return nil
	}
	return l.File.WrittenAt
}
