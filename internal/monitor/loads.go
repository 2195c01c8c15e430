package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/figures"
	"github.com/nightlearn/nightlearn/internal/monitor/recurring"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// These bound the slow loads: the latest observations behind a period's impact and behind the worth, and the latest runs behind recurring errors.
const impactWindow, worthWindow, errorWindow = 200_000, 20_000, 200_000

// shelf caches all of a project's lessons, oldest first. Requests share them, so they must not be changed.
type shelf struct {
	lessons []*model.Lesson
	byError func() recurring.Lessons
}

// Lessons returns all of a project's lessons, oldest first. The caller must not change them.
func (s *Service) Lessons(ctx context.Context, p *db.Project) ([]*model.Lesson, error) {
	shelved, err := s.shelf(ctx, p)
	return shelved.lessons, err
}

func (s *Service) shelf(ctx context.Context, p *db.Project) (shelf, error) {
	edition, err := p.Edition(ctx, feature.Version)
	if err != nil {
		return shelf{}, err
	}

	return s.shelves.get(ctx, p.Name, edition.Lessons, func(ctx context.Context, old memoEntry[db.LessonsEdition, shelf]) (shelf, error) {
		lessons, err := loadLessons(ctx, p, edition.Lessons, old)
		return shelf{lessons, sync.OnceValue(func() recurring.Lessons { return recurring.IndexLessons(lessons) })}, err
	})
}

// loadLessons reads only what was written since the old edition, if that accounts for every lesson.
func loadLessons(ctx context.Context, p *db.Project, now db.LessonsEdition, old memoEntry[db.LessonsEdition, shelf]) ([]*model.Lesson, error) {
	if old.edition.Lineage != now.Lineage || old.edition.Revision > now.Revision {
		return lesson.All(ctx, p)
	}

	written, err := lesson.WrittenAfter(ctx, p, old.edition.Revision)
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
		return lesson.All(ctx, p)
	}
	return lessons, nil
}

// Worth compares the latest tasks that got advice with those that got none, whatever the period.
func (s *Service) Worth(ctx context.Context, p *db.Project) (wire.Worth, error) {
	edition, err := p.Edition(ctx, feature.Version)
	if err != nil {
		return wire.Worth{}, err
	}

	return s.worths.get(ctx, p.Name, edition.Runs, func(ctx context.Context, _ memoEntry[db.RunsEdition, wire.Worth]) (wire.Worth, error) {
		observations, err := serving.Observations(ctx, p, model.AllAdvice, 0, worthWindow)
		return trial.Worth(observations, trial.ChanceOfAdvice(s.Settings.Trials)), err
	})
}

// impactEdition is the cache key of a period's impact. It is measured again when runs change, or when the period has moved by an hour.
type impactEdition struct {
	runs db.RunsEdition
	hour time.Time
}

func (s *Service) impact(ctx context.Context, p *db.Project, from time.Time, length time.Duration) (figures.Impact, error) {
	edition, err := p.Edition(ctx, feature.Version)
	if err != nil {
		return nil, err
	}

	name := fmt.Sprint(p.Name, " ", length)
	return s.impacts.get(ctx, name, impactEdition{edition.Runs, from.Truncate(time.Hour)},
		func(ctx context.Context, _ memoEntry[impactEdition, figures.Impact]) (figures.Impact, error) {
			observations, err := serving.ObservationsFrom(ctx, p, from, impactWindow)
			return figures.Measure(observations), err
		})
}

func (s *Service) errorRecord(ctx context.Context, p *db.Project) (*recurring.Record, error) {
	edition, err := p.Edition(ctx, feature.Version)
	if err != nil {
		return nil, err
	}

	return s.records.get(ctx, p.Name, edition.Runs, func(ctx context.Context, _ memoEntry[db.RunsEdition, *recurring.Record]) (*recurring.Record, error) {
		after := edition.Runs.Digested - errorWindow

		var marks []model.RunMark
		var reading errgroup.Group
		reading.Go(func() (err error) {
			marks, err = runMarks(ctx, p, after)
			return err
		})

		hits, err := errorHits(ctx, p, after)
		if err := errors.Join(err, reading.Wait()); err != nil {
			return nil, err
		}
		return recurring.NewRecord(marks, hits), nil
	})
}

// prepareIfKept passes over a project that nobody has looked at lately, if there are more projects than are kept.
func (s *Service) prepareIfKept(ctx context.Context, p *db.Project, projects int) error {
	isLookedAt := s.worths.entries().Contains(p.Name) || s.records.entries().Contains(p.Name)
	if projects > KeptProjects && !isLookedAt {
		return nil
	}
	return s.Prepare(ctx, p)
}

// Prepare makes the slow loads of a project ahead of time, so that the first look after a start or a cycle need not wait for them.
func (s *Service) Prepare(ctx context.Context, p *db.Project) error {
	_, errWorth := s.Worth(ctx, p)
	_, errMetrics := s.Metrics(ctx, p, Week)
	_, errErrors := s.RecurringErrors(ctx, p, db.Window{Limit: 1}, wire.ErrorFilter{})
	return errors.Join(errWorth, errMetrics, errErrors)
}

// memo keeps a slow load's latest result under each of a few names, for as long as its edition holds.
type memo[Edition comparable, Value any] struct {
	once    sync.Once
	cache   *expirable.LRU[string, memoEntry[Edition, Value]]
	loading singleflight.Group
}

type memoEntry[Edition comparable, Value any] struct {
	edition Edition
	value   Value
}

func (m *memo[Edition, Value]) entries() *expirable.LRU[string, memoEntry[Edition, Value]] {
	m.once.Do(func() { m.cache = expirable.NewLRU[string, memoEntry[Edition, Value]](KeptProjects, nil, 0) })
	return m.cache
}

// get calls load unless the edition is the one that is kept. Load is given the outdated entry, which is zero if there is none.
func (m *memo[Edition, Value]) get(ctx context.Context, name string, edition Edition,
	load func(ctx context.Context, old memoEntry[Edition, Value]) (Value, error),
) (Value, error) {
	old, found := m.entries().Get(name)
	if found && old.edition == edition {
		return old.value, nil
	}

	// Concurrent callers share this load, so it goes on even if the first of them gives up.
	loaded, err, _ := m.loading.Do(fmt.Sprint(name, edition), func() (any, error) {
		value, err := load(context.WithoutCancel(ctx), old)
		if err == nil {
			m.entries().Add(name, memoEntry[Edition, Value]{edition, value})
		}
		return value, err
	})
	return loaded.(Value), err
}
