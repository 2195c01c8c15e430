package httpapi

import (
	"context"
	"encoding/json"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/run"
)

func (a *api) experienceRoutes() {
	route(a, "POST experiences", "Record runs", func(ctx context.Context, p *db.Project, in *Raw) (wire.Receipt, error) {
		body, err := in.read(capture.MaxBodyBytes)
		if err != nil {
			return wire.Receipt{}, err
		}
		receipt, err := a.Intake.Capture(ctx, p, body)
		a.metrics.count(receipt)
		return receipt, err
	})
	documentBody[[]wire.Experience](a, "experiences", "One run, an array of them, or JSON Lines.")

	route(a, "GET experiences", "List runs", func(ctx context.Context, p *db.Project, in *ByAgent) (wire.Page[json.RawMessage], error) {
		return run.ShowAll(ctx, p, in.window(), in.AgentType)
	})
	item(a, "GET experiences/{id}", "Get a run as stored", run.Show)
	send(a, "POST experiences/missing", "Ask which runs are not stored", run.Missing)

	amend(a, "POST experiences/{id}/outcome", "Add a late result", a.Intake.SetOutcome)

	send(a, "POST similar", "Find runs with like tasks", a.Runs.Similar)

	send(a, "POST recall", "Ask for advice", a.Advice.Recall)
	route(a, "POST review", "Check a run against the served lessons", func(ctx context.Context, p *db.Project, in *Raw) (wire.Review, error) {
		body, err := in.read(capture.MaxRecordBytes)
		if err != nil {
			return wire.Review{}, err
		}
		return a.Advice.Review(ctx, p, body)
	})
	documentBody[wire.Experience](a, "review", "A run. Its outcome may be absent.")
}
