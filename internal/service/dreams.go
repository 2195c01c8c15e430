package service

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Dreams lists dreams.
func (p *Project) Dreams(ctx context.Context, w Window) (wire.Page[wire.Dream], error) {
	return dream.List(ctx, p.db, w)
}

// Insights lists insights.
func (p *Project) Insights(ctx context.Context, w Window, insightType, status string) (wire.Page[model.Insight], error) {
	return dream.Insights(ctx, p.db, w, insightType, status)
}

// Neighbourhood returns a concept, found by id or by content, with its neighbours.
func (p *Project) Neighbourhood(ctx context.Context, name string) (wire.Neighbourhood, error) {
	return dream.Neighbourhood(ctx, p.db, name)
}

// Graph returns the whole concept graph, with the served lessons.
func (p *Project) Graph(ctx context.Context) (wire.Graph, error) {
	concepts, edges, err := dream.LoadGraph(ctx, p.db)
	if err != nil {
		return wire.Graph{}, err
	}

	served, err := lesson.All(ctx, p.db, wire.Trial, wire.Proven)
	return dream.Export(concepts, edges, served), err
}

// DecideInsight applies or rejects an insight. Applying keeps it for good, and puts an untested one on trial.
// Rejecting retires its pattern.
func (p *Project) DecideInsight(ctx context.Context, id string, apply bool, note string) (model.Insight, error) {
	var stored dream.StoredInsight
	err := p.edit(ctx, func(e editing) (err error) {
		if stored, err = dream.LoadInsight(ctx, e.tx, id); err != nil {
			return err
		}
		insight := &stored.Insight
		if insight.Status == wire.Rejected || apply && insight.Status == wire.Applied {
			return model.Errorf(model.ErrConflict, "insight %s is %s already", id, insight.Status)
		}

		insight.Status = wire.Rejected
		insight.Note = capture.Clean(note)
		if apply {
			insight.Status = wire.Applied
		}
		if l, absent := e.Find(insight.PatternID); !apply && absent == nil && !l.Blocks() {
			err = e.Retire(l, "its insight was rejected")
		} else if apply && stored.Lesson != nil {
			err = e.Enter(stored.Lesson, "an untested insight that a person applied")
			insight.PatternID = stored.Lesson.ID
			stored.Lesson = nil
		}

		if err != nil {
			return err
		}
		return dream.SaveInsights(ctx, e.tx, stored)
	})
	return stored.Insight, err
}
