package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) rehearsalRoutes() {
	route(a, "POST rehearsals", "Rehearse a lesson or a file of rules", func(ctx context.Context, p *service.Project, in *sending[wire.RehearsalRequest]) (wire.Rehearsal, error) {
		rehearsal, err := p.Rehearse(ctx, orZero(in.Body))
		service.NoteSubject(ctx, rehearsal.ID)
		return rehearsal, err
	})

	route(a, "POST rehearsals/{id}/cancel", "Stop a rehearsal and its agents", func(ctx context.Context, p *service.Project, in *OnItem) (wire.Rehearsal, error) {
		return p.CancelRehearsal(ctx, in.ID)
	})

	route(a, "POST scenarios", "Make scenarios from git history, and wait for them", func(ctx context.Context, p *service.Project, _ *InProject) (wire.ScenarioYield, error) {
		return p.FindScenarios(ctx)
	})

	type ofPattern struct {
		Listing
		PatternID string `query:"patternId" maxLength:"256"`
	}
	route(a, "GET rehearsals", "List rehearsals", func(ctx context.Context, p *service.Project, in *ofPattern) (wire.Page[wire.Rehearsal], error) {
		return p.Rehearsals(ctx, in.window(), in.PatternID)
	})

	route(a, "GET rehearsals/{id}", "Get a rehearsal with its pairs", func(ctx context.Context, p *service.Project, in *OnItem) (wire.Rehearsal, error) {
		return p.Rehearsal(ctx, in.ID)
	})
}
