package serving

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// RunAdvice says which advice a run was given, which was withheld, and which it followed. It needs no cycle to have run.
func RunAdvice(ctx context.Context, p *db.Project, runID string) (wire.RunAdvice, error) {
	record, err := run.Read(ctx, p, runID)
	if err != nil {
		return wire.RunAdvice{}, err
	}
	return adviceTo(ctx, p, &record, feature.Derive(&record))
}

func adviceTo(ctx context.Context, p *db.Project, record *model.Record, run *model.Run) (wire.RunAdvice, error) {
	recalls, err := dealtBy(ctx, p, slices.Concat(record.RecallIDs, []string{record.RecallID}))
	if err != nil {
		return wire.RunAdvice{}, err
	}
	advice := gatherAdvice(record, recalls)

	var ids []string
	var times []time.Time
	for _, told := range advice.Items {
		ids = append(ids, told.PatternID)
		times = append(times, cmp.Or(told.At, record.Timestamp))
	}

	lessons, err := lessonsAsOf(ctx, p, ids, times)
	if err != nil {
		return wire.RunAdvice{}, err
	}

	for i := range advice.Items {
		told := &advice.Items[i]
		if l := lessons[told.PatternID]; l != nil {
			judge(told, l, []*model.Run{run})
		}
	}
	return advice, nil
}

// gatherAdvice lists each lesson once. One that reached the agent at any time counts as given.
func gatherAdvice(record *model.Record, recalls []Dealt) wire.RunAdvice {
	advice := wire.RunAdvice{RunID: record.ID, Recalls: len(recalls), Items: []wire.Told{}}
	add := func(told wire.Told) {
		at := slices.IndexFunc(advice.Items, func(known wire.Told) bool { return known.PatternID == told.PatternID })
		switch {
		case at < 0:
			advice.Items = append(advice.Items, told)
		case advice.Items[at].Withheld && !told.Withheld:
			advice.Items[at] = told
		}
	}

	for _, recall := range recalls {
		for _, draw := range recall.Draws {
			if draw.PatternID == model.AllAdvice {
				advice.Control = advice.Control || !draw.Served
				continue
			}

			told := wire.Told{PatternID: draw.PatternID, Withheld: !draw.Served, Moment: wire.Beforehand, Via: draw.Via, At: recall.At, Chance: draw.Chance}
			if draw.AfterError {
				told.Moment = wire.AfterError
			}
			add(told)
		}
	}

	for _, id := range record.Context.PatternsUsed {
		add(wire.Told{PatternID: id, Moment: wire.UnknownMoment})
	}
	return advice
}
