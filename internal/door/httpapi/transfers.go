package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

// Between narrows to a source and a receiver.
type Between struct {
	From string `query:"from"`
	To   string `query:"to"`
}

func (a *api) transferRoutes() {
	route(a, "POST transfers", "Pass lessons to other agents",
		func(ctx context.Context, p *service.Project, in *sending[wire.TransferRequest]) (wire.Page[wire.Transfer], error) {
			return p.Transfer(ctx, orZero(in.Body))
		})

	type listing struct {
		Listing
		Between
	}

	route(a, "GET transfers", "List transfers", func(ctx context.Context, p *service.Project, in *listing) (wire.Page[wire.Transfer], error) {
		return p.Transfers(ctx, in.window(), in.From, in.To)
	})
	route(a, "GET transfers/status", "Count transfers by result", func(ctx context.Context, p *service.Project, _ *InProject) (wire.TransferStatus, error) {
		return p.TransferStatus(ctx)
	})
	type pairs struct {
		InProject
		Between
	}

	route(a, "GET compatibility", "Score pairs of agent types", func(ctx context.Context, p *service.Project, in *pairs) (wire.Page[wire.Compatibility], error) {
		return p.Compatibility(ctx, in.From, in.To)
	})
}
