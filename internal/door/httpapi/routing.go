package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/nextstep"
	"github.com/nightlearn/nightlearn/internal/qvalue"
	"github.com/nightlearn/nightlearn/internal/routing"
)

func (a *api) routingRoutes() {
	send(a, "POST route", "Choose an agent type for a task", a.Routing.Route)
	list(a, "GET routes", "List routing decisions", routing.List)
	send(a, "POST next-steps", "Rank what to do next", nextstep.Rank)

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
	route(a, "GET q-values", "List Q-values", func(ctx context.Context, p *db.Project, in *listing) (wire.Page[wire.QValue], error) {
		return qvalue.List(ctx, p, in.window(), filter(in))
	})
	route(a, "GET q-values/top", "List the highest Q-values", func(ctx context.Context, p *db.Project, in *listing) (wire.Page[wire.QValue], error) {
		return qvalue.Top(ctx, p, in.Limit, filter(in))
	})
	route(a, "POST q-values", "Set Q-values", func(ctx context.Context, p *db.Project, in *sending[[]wire.QValue]) (wire.Receipt, error) {
		return qvalue.Set(ctx, p, orZero(in.Body), false)
	})
	route(a, "POST q-values/import", "Add Q-values, keeping stored ones that have as many visits",
		func(ctx context.Context, p *db.Project, in *sending[[]wire.QValue]) (wire.Receipt, error) {
			return qvalue.Set(ctx, p, orZero(in.Body), true)
		})
}
