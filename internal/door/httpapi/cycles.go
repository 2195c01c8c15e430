package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) cycleRoutes() {
	route(a, "POST cycles", "Start a cycle", func(ctx context.Context, p *service.Project, in *sending[client.CycleRequest]) (client.Cycle, error) {
		return p.Sleep(ctx, orZero(in.Body))
	})
	route(a, "GET cycles", "List cycles", func(ctx context.Context, p *service.Project, in *ByAgent) (client.Page[client.Cycle], error) {
		return p.Cycles(ctx, in.window(), in.AgentType)
	})
	route(a, "GET cycles/{id}", "Get a cycle", func(ctx context.Context, p *service.Project, in *OnItem) (client.Cycle, error) {
		return p.Cycle(ctx, in.ID)
	})
	route(a, "POST wake", "End the running cycle", func(ctx context.Context, p *service.Project, in *sending[client.Wake]) (client.WakeResult, error) {
		return p.Wake(ctx, orZero(in.Body))
	})

	global(a, "GET /v1/schedules", "List the schedules", func(ctx context.Context, _ *struct{}) (client.Page[client.Schedule], error) {
		return a.service.Schedules(ctx)
	})
	type onSchedule struct {
		Name string `path:"name" enum:"nightly,idle,weekly-report"`
	}
	for _, operation := range []string{"pause", "resume", "trigger"} {
		global(a, "POST /v1/schedules/{name}/"+operation, "Schedule: "+operation, func(ctx context.Context, in *onSchedule) (client.Schedule, error) {
			return a.service.OperateSchedule(ctx, in.Name, operation)
		})
	}
}
