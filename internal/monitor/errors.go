package monitor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/recurring"
)

// lessonsPerError is how many lessons an error is shown with.
const lessonsPerError = 5

// RecurringErrors lists errors by what they cost.
func (s *Service) RecurringErrors(ctx context.Context, p *db.Project, w db.Window, f wire.ErrorFilter) (page wire.Page[wire.RecurringError], err error) {
	var from time.Time
	if f.Period != "" {
		length, err := ParsePeriod(f.Period)
		if err != nil {
			return page, err
		}
		from = time.Now().Add(-length)
	}

	record, err := s.errorRecord(ctx, p)
	if err != nil {
		return page, err
	}

	page, err = model.PageOf(record.Rank(from, f.Findings), w.Cursor, w.Limit)
	if err != nil {
		return page, err
	}
	return page, s.describe(ctx, p, record, page.Items)
}

// RecurringError returns one error, over all runs.
func (s *Service) RecurringError(ctx context.Context, p *db.Project, id string) (wire.RecurringError, error) {
	record, err := s.errorRecord(ctx, p)
	if err != nil {
		return wire.RecurringError{}, err
	}

	e, found := record.Find(id)
	if !found {
		return e, model.Errorf(model.ErrNotFound, "no run that a cycle of project %s has taken in has the error %q", p.Name, id)
	}

	described := []wire.RecurringError{e}
	err = s.describe(ctx, p, record, described)
	return described[0], err
}

// describe gives errors their lessons and their histories.
func (s *Service) describe(ctx context.Context, p *db.Project, record *recurring.Record, all []wire.RecurringError) error {
	shelved, err := s.shelf(ctx, p)
	if err != nil {
		return err
	}

	var ids []string
	for i := range all {
		lessons := shelved.byError().About(all[i].Signature)
		all[i].Patterns = model.Public(lessons[:min(len(lessons), lessonsPerError)])
		for _, pattern := range all[i].Patterns {
			ids = append(ids, pattern.ID)
		}
	}

	firstServed, err := FirstServed(ctx, p, ids)
	if err != nil {
		return err
	}

	// Runs that were dated back, as a simulation's are, have had a lesson before the clock says that it was served.
	isAfterAllRuns := func(id string) bool { return firstServed[id].After(record.End()) }
	firstTried, err := FirstTried(ctx, p, model.Filter(ids, isAfterAllRuns))
	if err != nil {
		return err
	}
	maps.Copy(firstServed, firstTried)

	for i := range all {
		record.Describe(&all[i], earliest(all[i].Patterns, firstServed))
	}
	return nil
}

// earliest returns the first of the lessons' times, or nil if none has one.
func earliest(patterns []wire.Pattern, times map[string]time.Time) *time.Time {
	var own []time.Time
	for _, pattern := range patterns {
		if t, found := times[pattern.ID]; found {
			own = append(own, t)
		}
	}

	if len(own) == 0 {
		return nil
	}
	return new(slices.MinFunc(own, time.Time.Compare))
}
