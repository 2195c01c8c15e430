package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

func (a *api) cycleRoutes() {
	send(a, "POST cycles", "Start a cycle", a.Cycles.Start)
	route(a, "GET cycles", "List cycles", func(ctx context.Context, p *db.Project, in *ByAgent) (wire.Page[wire.Cycle], error) {
		return a.Cycles.List(ctx, p, in.window(), in.AgentType)
	})
	item(a, "GET cycles/{id}", "Get a cycle", a.Cycles.Show)
	send(a, "POST wake", "End the running cycle", a.Cycles.Wake)

	global(a, "GET /v1/schedules", "List the schedules", func(ctx context.Context, _ *struct{}) (wire.Page[wire.Schedule], error) {
		return db.Whole(a.Cycles.Workflows.Schedules(ctx))
	})
	type onSchedule struct {
		Name string `path:"name" enum:"nightly,idle,weekly-report"`
	}
	for _, operation := range []string{"pause", "resume", "trigger"} {
		global(a, "POST /v1/schedules/{name}/"+operation, "Schedule: "+operation, func(ctx context.Context, in *onSchedule) (wire.Schedule, error) {
			return a.Cycles.OperateSchedule(ctx, in.Name, operation)
		})
	}
}
