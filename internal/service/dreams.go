package service

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
)

// Dreams lists dreams.
func (p *Project) Dreams(ctx context.Context, w Window) (wire.Page[wire.Dream], error) {
	return p.db.Dreams(ctx, w)
}

// Insights lists insights.
func (p *Project) Insights(ctx context.Context, w Window, insightType, status string) (wire.Page[model.Insight], error) {
	return p.db.Insights(ctx, w, insightType, status)
}

// Neighbourhood returns a concept, found by id or by content, with its neighbours.
func (p *Project) Neighbourhood(ctx context.Context, name string) (wire.Neighbourhood, error) {
	return p.db.Neighbourhood(ctx, name)
}

// Graph returns the whole concept graph, with the served lessons.
func (p *Project) Graph(ctx context.Context) (wire.Graph, error) {
	concepts, edges, err := p.db.Graph(ctx)
	if err != nil {
		return wire.Graph{}, err
	}

	served, err := p.db.Lessons(ctx, wire.Trial, wire.Proven)
	return dream.Export(concepts, edges, served), err
}

// DecideInsight applies or rejects an insight. Applying keeps it for good, and puts an untested one on trial.
// Rejecting retires its pattern.
func (p *Project) DecideInsight(ctx context.Context, id string, apply bool, note string) (model.Insight, error) {
	var stored store.StoredInsight
	err := p.edit(ctx, func(e editing) (err error) {
		if stored, err = e.tx.Insight(ctx, id); err != nil {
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
		return e.tx.SaveInsights(ctx, stored)
	})
	return stored.Insight, err
}
