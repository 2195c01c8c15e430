package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

func (a *api) ruleRoutes() {
	send(a, "POST rules", "Import the rules of a file", a.Lessons.ImportRules)
	get(a, "GET rules", "Report on each rule", func(ctx context.Context, p *db.Project) (wire.Page[wire.RuleReport], error) {
		return db.Whole(a.Monitor.Rules(ctx, p))
	})
	item(a, "POST rules/{id}/move", "Put a rule of a file on trial", a.Lessons.MoveRule)
}
