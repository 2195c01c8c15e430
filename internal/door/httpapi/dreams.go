package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) dreamRoutes() {
	route(a, "POST dreams", "Start a cycle that dreams", func(ctx context.Context, p *service.Project, in *sending[wire.DreamRequest]) (wire.Cycle, error) {
		return p.Dream(ctx, orZero(in.Body))
	})
	route(a, "GET dreams", "List dreams", func(ctx context.Context, p *service.Project, in *Listing) (wire.Page[wire.Dream], error) {
		return p.Dreams(ctx, in.window())
	})

	type listing struct {
		Listing
		Type   string `query:"type" enum:"new_pattern,optimization,warning,connection"`
		Status string `query:"status" enum:"pending,applied,rejected"`
	}

	route(a, "GET insights", "List insights", func(ctx context.Context, p *service.Project, in *listing) (wire.Page[wire.Insight], error) {
		return p.Insights(ctx, in.window(), in.Type, in.Status)
	})
	for _, decision := range []string{"apply", "reject"} {
		route(a, "POST insights/{id}/"+decision, "Insight: "+decision,
			func(ctx context.Context, p *service.Project, in *amending[wire.Decision]) (wire.Insight, error) {
				return p.DecideInsight(ctx, in.ID, decision == "apply", orZero(in.Body).Reason)
			})
	}

	type around struct {
		InProject
		Concept string `query:"concept" required:"true" doc:"A concept's id, or a part of its content."`
	}

	route(a, "GET graph", "Get a concept's neighbourhood", func(ctx context.Context, p *service.Project, in *around) (wire.Neighbourhood, error) {
		return p.Neighbourhood(ctx, in.Concept)
	})
	route(a, "GET graph/export", "Get the whole concept graph", func(ctx context.Context, p *service.Project, _ *InProject) (wire.Graph, error) {
		return p.Graph(ctx)
	})
}
