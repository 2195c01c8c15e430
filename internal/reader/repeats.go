package reader

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Repeats counts how often the user had to repeat what is known: in all, and from some time on.
func Repeats(ctx context.Context, p *db.Project, from time.Time) (r wire.Repeats, err error) {
	lessons, err := lesson.WithQuotations(ctx, p)
	lessons = model.Filter(lessons, func(l *model.Lesson) bool { return (l.Status.Served() || l.IsInFile()) && !l.Said[0].At.IsZero() })
	if err != nil || len(lessons) == 0 {
		return r, err
	}
	starts, err := conversationStarts(ctx, p)

	startedAfter := func(t time.Time) int {
		at, _ := slices.BinarySearchFunc(starts, t.Add(time.Nanosecond), time.Time.Compare)
		return len(starts) - at
	}

	for _, l := range lessons {
		told, repeats := l.ToldSince(), l.Said[1:]
		if l.Said[0].At.After(told) {
			repeats = l.Said
		}

		r.Known++
		r.Before.Chances += max(0, startedAfter(l.Said[0].At)-startedAfter(told))
		r.Since.Chances += startedAfter(told)
		for _, q := range repeats {
			if q.At.After(told) {
				r.Since.Repeats++
			} else {
				r.Before.Repeats++
			}
			if !q.At.Before(from) {
				r.InPeriod++
			}
		}
	}
	return r, err
}

// AddToReport gives a report the repeats, and the tokens that the reader used in its period.
func (s *Service) AddToReport(ctx context.Context, p *db.Project, summary *wire.Summary) error {
	repeats, errRepeats := Repeats(ctx, p, summary.Metrics.From)
	if repeats.Known > 0 {
		summary.Repeats = &repeats
	}

	reading, errReading := Progress(ctx, p, summary.Metrics.From)
	if len(reading.Nights) > 0 || reading.Unread > 0 && s.Settings.LanguageModel.CanRead() {
		summary.Reading = &reading
	}
	return errors.Join(errRepeats, errReading)
}
