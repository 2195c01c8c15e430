package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/trail"
)

// record is what the stored runs show about one lesson's checks.
type record struct {
	backtest wire.CheckBacktest
	// before and since are on either side of the time that it was enforced.
	before, since wire.BreachCount
	catches       []datedCatch
}

type datedCatch struct {
	at      time.Time
	outcome wire.CatchOutcome
}

// recordsOf returns the records of some lessons, by id. A hurried service may leave some out.
func (s *Service) recordsOf(ctx context.Context, p *db.Project, lessons []*model.Lesson) (map[string]record, error) {
	if len(lessons) == 0 {
		return map[string]record{}, nil
	}
	if s.isBehind == nil {
		return s.keeper.current(ctx, p, lessons)
	}

	generation, isLong, err := run.Glance(ctx, p, shortHistory)
	if err != nil {
		return nil, err
	}
	if !isLong {
		return s.keeper.current(ctx, p, lessons)
	}

	records := s.keeper.latest(ctx, p, generation, lessons)
	if len(records) < len(lessons) {
		s.isBehind.Store(true)
	}
	return records, nil
}

func judge(ctx context.Context, p *db.Project, lessons []*model.Lesson) (map[string]record, error) {
	checks := make([][]*check.Check, len(lessons))
	for i, l := range lessons {
		var err error
		if checks[i], err = check.CompileAll(l.Checks); err != nil {
			return nil, fmt.Errorf("lesson %s: %w", l.ID, err)
		}
	}

	conversations, err := run.Conversations(ctx, p, allRuns, check.NeedAddedLines(slices.Concat(checks...)...))
	if err != nil {
		return nil, err
	}

	records := map[string]record{}
	for i, l := range lessons {
		r := record{backtest: check.Backtest(checks[i], conversations, writtenAt(l))}
		if l.IsEnforced() {
			split := check.Backtest(checks[i], conversations, l.EnforcedAt)
			r.before = *cmp.Or(split.Earlier, &wire.BreachCount{})
			r.since = wire.BreachCount{Occasions: split.Occasions, Broken: len(split.BrokenIn)}
			r.catches = catchesOf(conversations, l.ID)
		}
		records[l.ID] = r
	}
	return records, ctx.Err()
}

func catchesOf(conversations []trail.Conversation, id string) (catches []datedCatch) {
	for _, c := range conversations {
		for _, t := range c.Trails {
			for _, catch := range t.Catches {
				if catch.PatternID == id {
					catches = append(catches, datedCatch{t.Began, catch.Outcome})
				}
			}
		}
	}
	return catches
}

// addTo counts an enforced rule, with its catches from some time on.
func (r record) addTo(total *wire.Caught, from time.Time) {
	total.Enforced++
	total.Before.Occasions += r.before.Occasions
	total.Before.Broken += r.before.Broken
	total.Since.Occasions += r.since.Occasions
	total.Since.Broken += r.since.Broken

	for _, catch := range r.catches {
		switch {
		case catch.at.Before(from):
		case catch.outcome == wire.Overridden:
			total.Overridden++
		case catch.outcome == wire.Mended:
			total.Stopped++
			total.Mended++
		default:
			total.Stopped++
		}
	}
}

// Caught adds up what the enforced rules have caught from some time on. It counts no rule if none is enforced.
func (s *Service) Caught(ctx context.Context, p *db.Project, from time.Time) (total wire.Caught, err error) {
	lessons, errLessons := s.Monitor.Lessons(ctx, p)
	enforced := model.Filter(lessons, (*model.Lesson).IsEnforced)
	records, errRecords := s.recordsOf(ctx, p, enforced)

	for _, l := range enforced {
		records[l.ID].addTo(&total, from)
	}
	return total, errors.Join(errLessons, errRecords)
}

// AddToReport gives a report what was caught in its period.
func (s *Service) AddToReport(ctx context.Context, p *db.Project, summary *wire.Summary) error {
	caught, err := s.Caught(ctx, p, summary.Metrics.From)
	if caught.Enforced > 0 {
		summary.Caught = &caught
	}
	return err
}
