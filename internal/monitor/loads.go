package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/figures"
	"github.com/nightlearn/nightlearn/internal/monitor/recurring"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/store"
)

// These bound the slow loads: the latest observations behind a period's impact and behind the worth, and the latest runs behind recurring errors.
const impactWindow, worthWindow, errorWindow = 200_000, 20_000, 200_000

// shelf is all of a project's lessons, oldest first. They are shared, and nobody may change them.
type shelf struct {
	lessons []*model.Lesson
	byError func() recurring.Lessons
}

// Lessons returns all of a project's lessons, oldest first. The caller must not change them.
func (m *Monitor) Lessons(ctx context.Context, db *store.Project) ([]*model.Lesson, error) {
	s, err := m.shelf(ctx, db)
	return s.lessons, err
}

func (m *Monitor) shelf(ctx context.Context, db *store.Project) (shelf, error) {
	edition, err := db.Edition(ctx, feature.Version)
	if err != nil {
		return shelf{}, err
	}

	return m.shelves.get(ctx, db.Name, edition.Lessons, func(ctx context.Context, old memoEntry[store.LessonsEdition, shelf]) (shelf, error) {
		lessons, err := loadLessons(ctx, db, edition.Lessons, old)
		return shelf{lessons, sync.OnceValue(func() recurring.Lessons { return recurring.IndexLessons(lessons) })}, err
	})
}

// loadLessons reads only what was written since the old edition, if that accounts for every lesson.
func loadLessons(ctx context.Context, db *store.Project, now store.LessonsEdition, old memoEntry[store.LessonsEdition, shelf]) ([]*model.Lesson, error) {
	if old.edition.Lineage != now.Lineage || old.edition.Revision > now.Revision {
		return db.Lessons(ctx)
	}

	written, err := db.LessonsWrittenAfter(ctx, old.edition.Revision)
	if err != nil {
		return nil, err
	}

	lessons := slices.Clone(old.value.lessons)
	placeOf := make(map[string]int, len(lessons))
	for place, l := range lessons {
		placeOf[l.ID] = place
	}

	for _, l := range written {
		if place, isKnown := placeOf[l.ID]; isKnown {
			lessons[place] = l
		} else {
			lessons = append(lessons, l)
		}
	}

	if len(lessons) != now.Count {
		return db.Lessons(ctx)
	}
	return lessons, nil
}

// Worth compares the latest tasks that got advice with those that got none, whatever the period.
func (m *Monitor) Worth(ctx context.Context, db *store.Project) (wire.Worth, error) {
	edition, err := db.Edition(ctx, feature.Version)
	if err != nil {
		return wire.Worth{}, err
	}

	return m.worths.get(ctx, db.Name, edition.Runs, func(ctx context.Context, _ memoEntry[store.RunsEdition, wire.Worth]) (wire.Worth, error) {
		observations, err := db.Observations(ctx, model.AllAdvice, 0, worthWindow)
		return trial.Worth(observations, trial.ChanceOfAdvice(m.settings.Trials)), err
	})
}

// impactEdition lets a period's start move by an hour before its impact is measured again.
type impactEdition struct {
	runs store.RunsEdition
	hour time.Time
}

func (m *Monitor) impact(ctx context.Context, db *store.Project, from time.Time, length time.Duration) (figures.Impact, error) {
	edition, err := db.Edition(ctx, feature.Version)
	if err != nil {
		return nil, err
	}

	name := fmt.Sprint(db.Name, " ", length)
	return m.impacts.get(ctx, name, impactEdition{edition.Runs, from.Truncate(time.Hour)},
		func(ctx context.Context, _ memoEntry[impactEdition, figures.Impact]) (figures.Impact, error) {
			observations, err := db.ObservationsFrom(ctx, from, impactWindow)
			return figures.Measure(observations), err
		})
}

func (m *Monitor) errorRecord(ctx context.Context, db *store.Project) (*recurring.Record, error) {
	edition, err := db.Edition(ctx, feature.Version)
	if err != nil {
		return nil, err
	}

	return m.records.get(ctx, db.Name, edition.Runs, func(ctx context.Context, _ memoEntry[store.RunsEdition, *recurring.Record]) (*recurring.Record, error) {
		after := edition.Runs.Digested - errorWindow

		var marks []model.RunMark
		var reading errgroup.Group
		reading.Go(func() (err error) {
			marks, err = db.RunMarks(ctx, after)
			return err
		})

		hits, err := db.ErrorHits(ctx, after)
		if err := errors.Join(err, reading.Wait()); err != nil {
			return nil, err
		}
		return recurring.NewRecord(marks, hits), nil
	})
}

// Prepare makes the slow loads of a project ahead of time, so that the first look after a cycle need not wait for them.
// Of more projects than are kept, it prepares those that were last looked at.
func (m *Monitor) Prepare(ctx context.Context, db *store.Project, projects int) error {
	isLookedAt := m.worths.entries.Contains(db.Name) || m.records.entries.Contains(db.Name)
	if projects > keptProjects && !isLookedAt {
		return nil
	}

	_, errWorth := m.Worth(ctx, db)
	_, errMetrics := m.Metrics(ctx, db, Week)
	_, errErrors := m.RecurringErrors(ctx, db, store.Window{Limit: 1}, wire.ErrorFilter{})
	_, errRules := m.Rules(ctx, db)
	return errors.Join(errWorth, errMetrics, errErrors, errRules)
}
