// Package rules turns the rules that people write into checks, backtests them, and reports what they caught.
package rules

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/run"
)

// allRuns is for a backtest. Habits and proposals need only the latest runs.
const allRuns, habitRuns = math.MaxInt32, 5000

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{{Name: "instruction_files", Forgotten: table.HasText, IsRemade: true}}

// Service is safe for concurrent use.
type Service struct {
	Settings *config.Config
	Pool     *db.Pool
	Lessons  *lesson.Service
	Monitor  *monitor.Service

	keeper *keeper
	// isBehind is nil unless the service is hurried.
	isBehind *atomic.Bool
}

// NewService returns a service with nothing cached.
func NewService(settings *config.Config, pool *db.Pool, lessons *lesson.Service, watcher *monitor.Service) *Service {
	return &Service{Settings: settings, Pool: pool, Lessons: lessons, Monitor: watcher, keeper: newKeeper()}
}

// Purge drops what is cached.
func (s *Service) Purge() { s.keeper.kept.Purge() }

// Hurried returns the service for one page, which cannot wait for a long history to be judged.
// It gives the backtests that it has, even if runs have arrived since, and starts on the others when the request's context ends.
func (s *Service) Hurried() *Service {
	hurried := *s
	hurried.isBehind = new(atomic.Bool)
	return &hurried
}

// IsBehind reports whether a hurried service has left out a backtest.
func (s *Service) IsBehind() bool { return s.isBehind != nil && s.isBehind.Load() }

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

// Try is the backtest of checks that are not stored, for a rule that was written at some time if that is known. It is nil while the service is behind.
func (s *Service) Try(ctx context.Context, p *db.Project, checks []wire.Check, written *time.Time) (*wire.CheckBacktest, error) {
	if _, err := check.CompileAll(checks); err != nil {
		return nil, err
	}

	draft := wire.Pattern{Checks: checks, File: &wire.RuleFile{}}
	draft.File.WrittenAt = written
	backtests, err := s.Backtests(ctx, p, []wire.Pattern{draft})
	return backtests[draft.ID], err
}

// Backtests returns, by id, those of the lessons that have checks.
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
