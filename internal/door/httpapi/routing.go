package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/nextstep"
	"github.com/nightlearn/nightlearn/internal/qvalue"
	"github.com/nightlearn/nightlearn/internal/routing"
	"github.com/nightlearn/nightlearn/internal/transfer"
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

// Between narrows to a source and a receiver.
type Between struct {
	From string `query:"from"`
	To   string `query:"to"`
}

func (a *api) transferRoutes() {
	send(a, "POST transfers", "Pass lessons to other agents", a.Transfers.Offer)

	type listing struct {
		Listing
		Between
	}

	route(a, "GET transfers", "List transfers", func(ctx context.Context, p *db.Project, in *listing) (wire.Page[wire.Transfer], error) {
		return transfer.List(ctx, p, in.window(), in.From, in.To)
	})
	get(a, "GET transfers/status", "Count transfers by result", transfer.Status)
	type pairs struct {
		InProject
		Between
	}

	route(a, "GET compatibility", "Score pairs of agent types", func(ctx context.Context, p *db.Project, in *pairs) (wire.Page[wire.Compatibility], error) {
		return transfer.Compatibilities(ctx, p, in.From, in.To)
	})
}
