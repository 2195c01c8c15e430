package httpapi

import (
	"context"
	"encoding/json"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) experienceRoutes() {
	route(a, "POST experiences", "Record runs", func(ctx context.Context, p *service.Project, in *Raw) (wire.Receipt, error) {
		body, err := in.read(capture.MaxBodyBytes)
		if err != nil {
			return wire.Receipt{}, err
		}
		receipt, err := p.Capture(ctx, body)
		a.metrics.count(receipt)
		return receipt, err
	})
	documentBody[[]wire.Experience](a, "experiences", "One run, an array of them, or JSON Lines.")

	route(a, "GET experiences", "List runs", func(ctx context.Context, p *service.Project, in *ByAgent) (wire.Page[json.RawMessage], error) {
		return p.Experiences(ctx, in.window(), in.AgentType)
	})
	route(a, "GET experiences/{id}", "Get a run as stored", func(ctx context.Context, p *service.Project, in *OnItem) (json.RawMessage, error) {
		return p.Experience(ctx, in.ID)
	})
	route(a, "POST experiences/missing", "Ask which runs are not stored",
		func(ctx context.Context, p *service.Project, in *sending[wire.MissingRequest]) (wire.Page[string], error) {
			return p.Missing(ctx, orZero(in.Body))
		})

	route(a, "POST experiences/{id}/outcome", "Add a late result",
		func(ctx context.Context, p *service.Project, in *amending[wire.LateOutcome]) (json.RawMessage, error) {
			return p.SetOutcome(ctx, in.ID, orZero(in.Body))
		})

	route(a, "POST similar", "Find runs with like tasks",
		func(ctx context.Context, p *service.Project, in *sending[wire.SimilarRequest]) (wire.Page[wire.SimilarRun], error) {
			return p.Similar(ctx, orZero(in.Body))
		})

	route(a, "POST recall", "Ask for advice", func(ctx context.Context, p *service.Project, in *sending[wire.RecallRequest]) (wire.Advice, error) {
		return p.Recall(ctx, orZero(in.Body))
	})
	route(a, "POST review", "Check a run against the served lessons", func(ctx context.Context, p *service.Project, in *Raw) (wire.Review, error) {
		body, err := in.read(capture.MaxRecordBytes)
		if err != nil {
			return wire.Review{}, err
		}
		return p.Review(ctx, body)
	})
	documentBody[wire.Experience](a, "review", "A run. Its outcome may be absent.")
}
