package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) accessRoutes() {
	route(a, "POST tokens", "Make a token", func(ctx context.Context, p *service.Project, in *sending[wire.NewToken]) (wire.Token, error) {
		return p.CreateToken(ctx, orZero(in.Body))
	})
	route(a, "GET tokens", "List tokens", func(ctx context.Context, p *service.Project, in *Listing) (wire.Page[wire.Token], error) {
		return p.Tokens(ctx, in.window())
	})
	route(a, "POST tokens/{id}/revoke", "Revoke a token", func(ctx context.Context, p *service.Project, in *OnItem) (wire.Token, error) {
		return p.RevokeToken(ctx, in.ID)
	})
	route(a, "GET audit", "List who changed or ran what", func(ctx context.Context, p *service.Project, in *Listing) (wire.Page[wire.AuditEntry], error) {
		return p.Audit(ctx, in.window())
	})
	route(a, "POST forget", "Delete a text, a run or a task, and what was derived from it",
		func(ctx context.Context, p *service.Project, in *sending[wire.ForgetRequest]) (wire.Forgotten, error) {
			return p.Forget(ctx, orZero(in.Body))
		})
}
