package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/service"
)

// Between narrows to a source and a receiver.
type Between struct {
	From string `query:"from"`
	To   string `query:"to"`
}

func (a *api) transferRoutes() {
	route(a, "POST transfers", "Pass lessons to other agents",
		func(ctx context.Context, p *service.Project, in *sending[client.TransferRequest]) (client.Page[client.Transfer], error) {
			return p.Transfer(ctx, orZero(in.Body))
		})

	type listing struct {
		Listing
		Between
	}

	route(a, "GET transfers", "List transfers", func(ctx context.Context, p *service.Project, in *listing) (client.Page[client.Transfer], error) {
		return p.Transfers(ctx, in.window(), in.From, in.To)
	})
	route(a, "GET transfers/status", "Count transfers by result", func(ctx context.Context, p *service.Project, _ *InProject) (client.TransferStatus, error) {
		return p.TransferStatus(ctx)
	})
	type pairs struct {
		InProject
		Between
	}

	route(a, "GET compatibility", "Score pairs of agent types", func(ctx context.Context, p *service.Project, in *pairs) (client.Page[client.Compatibility], error) {
		return p.Compatibility(ctx, in.From, in.To)
	})
}
