package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) cycleRoutes() {
	route(a, "POST cycles", "Start a cycle", func(ctx context.Context, p *service.Project, in *sending[wire.CycleRequest]) (wire.Cycle, error) {
		return p.Sleep(ctx, orZero(in.Body))
	})
	route(a, "GET cycles", "List cycles", func(ctx context.Context, p *service.Project, in *ByAgent) (wire.Page[wire.Cycle], error) {
		return p.Cycles(ctx, in.window(), in.AgentType)
	})
	route(a, "GET cycles/{id}", "Get a cycle", func(ctx context.Context, p *service.Project, in *OnItem) (wire.Cycle, error) {
		return p.Cycle(ctx, in.ID)
	})
	route(a, "POST wake", "End the running cycle", func(ctx context.Context, p *service.Project, in *sending[wire.Wake]) (wire.WakeResult, error) {
		return p.Wake(ctx, orZero(in.Body))
	})

	global(a, "GET /v1/schedules", "List the schedules", func(ctx context.Context, _ *struct{}) (wire.Page[wire.Schedule], error) {
		return a.service.Schedules(ctx)
	})
	type onSchedule struct {
		Name string `path:"name" enum:"nightly,idle,weekly-report"`
	}
	for _, operation := range []string{"pause", "resume", "trigger"} {
		global(a, "POST /v1/schedules/{name}/"+operation, "Schedule: "+operation, func(ctx context.Context, in *onSchedule) (wire.Schedule, error) {
			return a.service.OperateSchedule(ctx, in.Name, operation)
		})
	}
}
