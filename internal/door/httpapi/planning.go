package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) planningRoutes() {
	route(a, "GET library", "List actions and goals", func(ctx context.Context, p *service.Project, _ *InProject) (client.Library, error) {
		return p.Library(ctx)
	})
	route(a, "POST library", "Add actions and goals", func(ctx context.Context, p *service.Project, in *sending[client.Library]) (client.Receipt, error) {
		return p.ExtendLibrary(ctx, orZero(in.Body))
	})
	route(a, "GET world", "Get the state that was last measured", func(ctx context.Context, p *service.Project, _ *InProject) (client.World, error) {
		return p.World(ctx)
	})
	route(a, "POST plans", "Find a cheapest plan", func(ctx context.Context, p *service.Project, in *sending[client.Problem]) (client.Plan, error) {
		return p.Plan(ctx, orZero(in.Body))
	})
	type suggesting struct {
		InProject
		All  bool `query:"all" doc:"Also the goals that the worker cannot pursue."`
		Body *client.Problem
	}

	route(a, "POST suggestions", "List the goals within reach of a state",
		func(ctx context.Context, p *service.Project, in *suggesting) (client.Page[client.Suggestion], error) {
			return p.Suggest(ctx, orZero(in.Body).State, in.All)
		})

	route(a, "POST pursuits", "Pursue a goal", func(ctx context.Context, p *service.Project, in *sending[client.PursuitRequest]) (client.Pursuit, error) {
		pursuit, err := p.Pursue(ctx, orZero(in.Body))
		service.NoteSubject(ctx, pursuit.ID)
		return pursuit, err
	})

	route(a, "GET pursuits", "List pursuits", func(ctx context.Context, p *service.Project, in *Listing) (client.Page[client.Pursuit], error) {
		return p.Pursuits(ctx, in.window())
	})
	route(a, "GET pursuits/{id}", "Get a pursuit", func(ctx context.Context, p *service.Project, in *OnItem) (client.Pursuit, error) {
		return p.Pursuit(ctx, in.ID)
	})
	route(a, "GET branches", "List the branches that pursuits left for review", func(ctx context.Context, p *service.Project, in *Listing) (client.Page[client.Branch], error) {
		return p.Branches(ctx, in.window())
	})
	for _, control := range []client.Control{client.Pause, client.Resume, client.StepOnce, client.Cancel} {
		route(a, "POST pursuits/{id}/"+string(control), "Pursuit: "+string(control), func(ctx context.Context, p *service.Project, in *OnItem) (client.Pursuit, error) {
			return p.Steer(ctx, in.ID, control)
		})
	}

	type claiming struct {
		InProject
		Body client.Claim
	}

	route(a, "POST steps/claim", "Lease a waiting step", func(ctx context.Context, p *service.Project, in *claiming) (client.Page[client.PlanStep], error) {
		return p.ClaimStep(ctx, in.Body)
	})
	route(a, "POST steps/renew", "Extend the lease on a claimed step", func(ctx context.Context, p *service.Project, in *sending[client.Renewal]) (client.PlanStep, error) {
		return p.RenewLease(ctx, orZero(in.Body))
	})
	route(a, "POST steps/report", "End a claimed step", func(ctx context.Context, p *service.Project, in *sending[client.Report]) (client.PlanStep, error) {
		service.NoteSubject(ctx, orZero(in.Body).StepID)
		return p.ReportStep(ctx, orZero(in.Body))
	})
}
