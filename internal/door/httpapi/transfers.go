package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/transfer"
)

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
