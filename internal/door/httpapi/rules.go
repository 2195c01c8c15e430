package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) ruleRoutes() {
	route(a, "POST rules", "Import the rules of a file", func(ctx context.Context, p *service.Project, in *sending[wire.RuleImport]) (wire.RulesImported, error) {
		return p.ImportRules(ctx, orZero(in.Body))
	})
	route(a, "GET rules", "Report on each rule", func(ctx context.Context, p *service.Project, _ *InProject) (wire.Page[wire.RuleReport], error) {
		return p.Rules(ctx)
	})
	route(a, "POST rules/{id}/move", "Put a rule of a file on trial", func(ctx context.Context, p *service.Project, in *OnItem) (wire.Pattern, error) {
		return p.MoveRule(ctx, in.ID)
	})
}
