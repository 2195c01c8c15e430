package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) rehearsalRoutes() {
	type ofPattern struct {
		Listing
		PatternID string `query:"patternId" maxLength:"256"`
	}
	route(a, "GET rehearsals", "List rehearsals", func(ctx context.Context, p *service.Project, in *ofPattern) (client.Page[client.Rehearsal], error) {
		return p.Rehearsals(ctx, in.window(), in.PatternID)
	})

	route(a, "GET rehearsals/{id}", "Get a rehearsal with its pairs", func(ctx context.Context, p *service.Project, in *OnItem) (client.Rehearsal, error) {
		return p.Rehearsal(ctx, in.ID)
	})
}
