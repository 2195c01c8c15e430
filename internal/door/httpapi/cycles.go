package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/dream"
)

func (a *api) cycleRoutes() {
	send(a, "POST cycles", "Start a cycle", a.Cycles.Start)
	route(a, "GET cycles", "List cycles", func(ctx context.Context, p *db.Project, in *ByAgent) (wire.Page[wire.Cycle], error) {
		return a.Cycles.List(ctx, p, in.window(), in.AgentType)
	})
	item(a, "GET cycles/{id}", "Get a cycle", a.Cycles.Show)
	item(a, "POST cycles/{id}/cancel", "Take a cycle out of the queue", a.Cycles.Cancel)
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

func (a *api) dreamRoutes() {
	send(a, "POST dreams", "Start a cycle that dreams", a.Cycles.Dream)
	list(a, "GET dreams", "List dreams", dream.List)

	type listing struct {
		Listing
		Type   string `query:"type" enum:"new_pattern,optimization,warning,connection"`
		Status string `query:"status" enum:"pending,applied,rejected"`
	}

	route(a, "GET insights", "List insights", func(ctx context.Context, p *db.Project, in *listing) (wire.Page[wire.Insight], error) {
		return dream.Insights(ctx, p, in.window(), in.Type, in.Status)
	})
	for _, decision := range []string{"apply", "reject"} {
		route(a, "POST insights/{id}/"+decision, "Insight: "+decision,
			func(ctx context.Context, p *db.Project, in *amending[wire.Decision]) (wire.Insight, error) {
				return a.Dreams.DecideInsight(ctx, p, in.ID, decision == "apply", orZero(in.Body).Reason, "")
			})
	}

	type around struct {
		InProject
		Concept string `query:"concept" required:"true" doc:"A concept's id, or a part of its content."`
	}

	route(a, "GET graph", "Get a concept's neighbourhood", func(ctx context.Context, p *db.Project, in *around) (wire.Neighbourhood, error) {
		return dream.Neighbourhood(ctx, p, in.Concept)
	})
	get(a, "GET graph/export", "Get the whole concept graph", dream.ExportGraph)
}
