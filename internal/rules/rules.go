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
	// Records are kept for a while, since a dashboard asks for them again and again.
	keptRecords, keptFor = 32, 10 * time.Minute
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
	return &Service{Settings: settings, Pool: pool, Lessons: lessons, records: expirable.NewLRU[string, map[string]record](keptRecords, nil, keptFor)}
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
	return BacktestAll(ctx, p, l.Checks, writtenAt(l))
}

// BacktestAll judges all stored runs against the checks of one rule, which was written at some time if that is known.
func BacktestAll(ctx context.Context, p *db.Project, given []wire.Check, since *time.Time) (wire.CheckBacktest, error) {
	checks, err := check.CompileAll(given)
	if err != nil {
		return wire.CheckBacktest{}, err
	}
	return backtest(ctx, p, checks, since)
}

// Backtests returns, by id, those of the lessons that have checks. It keeps them until a run or a lesson changes.
func (s *Service) Backtests(ctx context.Context, p *db.Project, lessons []wire.Pattern) (map[string]*wire.CheckBacktest, error) {
	var checked []*model.Lesson
	for _, l := range lessons {
		if len(l.Checks) > 0 {
			checked = append(checked, &model.Lesson{Pattern: l})
		}
	}

	records, err := s.recordsOf(ctx, p, checked)
	backtests := map[string]*wire.CheckBacktest{}
	for id, r := range records {
		backtests[id] = &r.backtest
	}
	return backtests, err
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
