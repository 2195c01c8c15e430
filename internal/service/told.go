package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/conduct"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// RunAdvice says which advice a run was given, which was withheld, and which it followed. It needs no cycle to have run.
func (p *Project) RunAdvice(ctx context.Context, runID string) (wire.RunAdvice, error) {
	experience, err := p.readExperience(ctx, runID)
	if err != nil {
		return wire.RunAdvice{}, err
	}
	return p.adviceTo(ctx, &experience, feature.Derive(&experience))
}

func (p *Project) readExperience(ctx context.Context, id string) (model.Experience, error) {
	body, err := run.LoadBody(ctx, p.db, id)
	if err != nil {
		return model.Experience{}, err
	}

	experience, err := capture.Read(body)
	if err != nil {
		return model.Experience{}, fmt.Errorf("read run %q: %w", id, err)
	}
	experience.ID = id
	return experience, nil
}

func (p *Project) adviceTo(ctx context.Context, experience *model.Experience, run *model.Run) (wire.RunAdvice, error) {
	recalls, err := serving.DealtBy(ctx, p.db, slices.Concat(experience.RecallIDs, []string{experience.RecallID}))
	if err != nil {
		return wire.RunAdvice{}, err
	}
	advice := gatherAdvice(experience, recalls)

	var ids []string
	var times []time.Time
	for _, told := range advice.Items {
		ids = append(ids, told.PatternID)
		times = append(times, cmp.Or(told.At, experience.Timestamp))
	}

	lessons, err := serving.LessonsAsOf(ctx, p.db, ids, times)
	if err != nil {
		return wire.RunAdvice{}, err
	}

	for i := range advice.Items {
		told := &advice.Items[i]
		if l := lessons[told.PatternID]; l != nil {
			told.Pattern = new(l.Public())
			told.Followed = conduct.Followed(run, l, told.Moment)
			told.ErrorStep, told.ActionStep = conduct.Locate(run, l)
		}
	}
	return advice, nil
}

// gatherAdvice lists each pattern once. One that reached the agent at any time counts as given.
func gatherAdvice(experience *model.Experience, recalls []serving.Dealt) wire.RunAdvice {
	advice := wire.RunAdvice{RunID: experience.ID, Recalls: len(recalls), Items: []wire.Told{}}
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

	for _, id := range experience.Context.PatternsUsed {
		add(wire.Told{PatternID: id, Moment: wire.UnknownMoment})
	}
	return advice
}
