package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

func (a *api) rehearsalRoutes() {
	route(a, "POST rehearsals", "Rehearse a lesson or a file of rules", func(ctx context.Context, p *db.Project, in *sending[wire.RehearsalRequest]) (wire.Rehearsal, error) {
		rehearsal, err := a.Rehearsals.Start(ctx, p, orZero(in.Body))
		access.NoteSubject(ctx, rehearsal.ID)
		return rehearsal, err
	})

	item(a, "POST rehearsals/{id}/cancel", "Stop a rehearsal and its agents", a.Rehearsals.Cancel)

	get(a, "POST scenarios", "Make scenarios from git history, and wait for them", a.Rehearsals.FindScenarios)

	type ofPattern struct {
		Listing
		PatternID string `query:"patternId" maxLength:"256"`
	}
	route(a, "GET rehearsals", "List rehearsals", func(ctx context.Context, p *db.Project, in *ofPattern) (wire.Page[wire.Rehearsal], error) {
		return a.Rehearsals.List(ctx, p, in.window(), in.PatternID)
	})

	item(a, "GET rehearsals/{id}", "Get a rehearsal with its pairs", a.Rehearsals.Show)
}
