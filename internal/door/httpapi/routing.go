package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) routingRoutes() {
	route(a, "POST route", "Choose an agent type for a task", func(ctx context.Context, p *service.Project, in *sending[wire.RouteRequest]) (wire.Route, error) {
		return p.Route(ctx, orZero(in.Body))
	})
	route(a, "GET routes", "List routing decisions", func(ctx context.Context, p *service.Project, in *Listing) (wire.Page[wire.Route], error) {
		return p.Routes(ctx, in.window())
	})
	route(a, "POST next-steps", "Rank what to do next",
		func(ctx context.Context, p *service.Project, in *sending[wire.NextStepRequest]) (wire.Page[wire.QValue], error) {
			return p.NextSteps(ctx, orZero(in.Body))
		})

	type listing struct {
		Listing
		Algorithm string `query:"algorithm"`
		Agent     string `query:"agent"`
		State     string `query:"state"`
		Action    string `query:"action"`
	}

	filter := func(in *listing) wire.QFilter {
		return wire.QFilter{Algorithm: in.Algorithm, Agent: in.Agent, State: in.State, Action: in.Action}
	}
	route(a, "GET q-values", "List Q-values", func(ctx context.Context, p *service.Project, in *listing) (wire.Page[wire.QValue], error) {
		return p.QValues(ctx, in.window(), filter(in))
	})
	route(a, "GET q-values/top", "List the highest Q-values", func(ctx context.Context, p *service.Project, in *listing) (wire.Page[wire.QValue], error) {
		return p.TopActions(ctx, in.Limit, filter(in))
	})
	route(a, "POST q-values", "Set Q-values", func(ctx context.Context, p *service.Project, in *sending[[]wire.QValue]) (wire.Receipt, error) {
		return p.SetQValues(ctx, orZero(in.Body), false)
	})
	route(a, "POST q-values/import", "Add Q-values, keeping stored ones that have as many visits",
		func(ctx context.Context, p *service.Project, in *sending[[]wire.QValue]) (wire.Receipt, error) {
			return p.SetQValues(ctx, orZero(in.Body), true)
		})
}
