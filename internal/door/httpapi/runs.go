package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) runRoutes() {
	route(a, "GET experiences/{id}/advice", "Say which advice a run was given, was denied and followed",
		func(ctx context.Context, p *service.Project, in *OnItem) (client.RunAdvice, error) {
			return p.RunAdvice(ctx, in.ID)
		})
}
