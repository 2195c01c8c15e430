package monitor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// News is what happened to lessons in a period. Its counts are those of a report on that period.
type News struct {
	New, Proven, Retired int
	NewBySource          map[wire.Source]int
	// NewByStatus counts the new ones as they stand now.
	NewByStatus map[wire.Status]int
	// Lessons are the most notable of those that changed, each once and as it stands now. Changed counts all of them.
	Lessons []wire.Pattern
	Changed int
	// Waiting counts the candidates that the next cycle may admit.
	Waiting int
}

// News tells what happened from a time on, with up to limit lessons.
func (s *Service) News(ctx context.Context, p *db.Project, from time.Time, limit int) (News, error) {
	lessons, errLessons := s.Lessons(ctx, p)
	changed, errChanged := changedSince(ctx, p, from)
	if err := errors.Join(errLessons, errChanged); err != nil {
		return News{}, err
	}

	news := News{New: len(changed.New), Proven: len(changed.Proven), Retired: len(changed.Retired), NewBySource: map[wire.Source]int{}, NewByStatus: map[wire.Status]int{}}
	var notable []*model.Lesson
	for _, l := range lessons {
		if changed.New[l.ID] {
			news.NewBySource[l.Source]++
			news.NewByStatus[l.Status]++
		}
		if changed.New[l.ID] || changed.Proven[l.ID] || changed.Retired[l.ID] {
			notable = append(notable, l)
		}
		if l.Status == wire.Candidate && l.Live() {
			news.Waiting++
		}
	}

	news.Changed = len(notable)
	news.Lessons = model.Public(mostNotable(notable, limit))
	return news, nil
}

// mostNotable takes turns among the statuses, so that a flood of one kind cannot hide the others.
func mostNotable(lessons []*model.Lesson, limit int) []*model.Lesson {
	order := []wire.Status{wire.Proven, wire.Trial, wire.Held, wire.Candidate, wire.Retired}
	byStatus := model.GroupBy(lessons, func(l *model.Lesson) wire.Status { return l.Status })

	// Copies and merged lessons come last, since they only repeat their originals.
	isEcho := func(l *model.Lesson) int {
		if l.Origin != nil || l.Verdict == model.ByMerge {
			return 1
		}
		return 0
	}

	for _, own := range byStatus {
		slices.SortFunc(own, func(a, b *model.Lesson) int {
			return cmp.Or(isEcho(a)-isEcho(b), cmp.Compare(b.Strength, a.Strength), b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID))
		})
	}

	var picked []*model.Lesson
	for turn := range limit {
		for _, status := range order {
			if turn < len(byStatus[status]) && len(picked) < limit {
				picked = append(picked, byStatus[status][turn])
			}
		}
	}

	slices.SortStableFunc(picked, func(a, b *model.Lesson) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
	return picked
}
