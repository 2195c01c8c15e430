package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) planningRoutes() {
	route(a, "GET library", "List actions and goals", func(ctx context.Context, p *service.Project, _ *InProject) (wire.Library, error) {
		return p.Library(ctx)
	})
	route(a, "POST library", "Add actions and goals", func(ctx context.Context, p *service.Project, in *sending[wire.Library]) (wire.Receipt, error) {
		return p.ExtendLibrary(ctx, orZero(in.Body))
	})
	route(a, "GET world", "Get the state that was last measured", func(ctx context.Context, p *service.Project, _ *InProject) (wire.World, error) {
		return p.World(ctx)
	})
	route(a, "POST plans", "Find a cheapest plan", func(ctx context.Context, p *service.Project, in *sending[wire.Problem]) (wire.Plan, error) {
		return p.Plan(ctx, orZero(in.Body))
	})
	type suggesting struct {
		InProject
		All  bool `query:"all" doc:"Also the goals that the worker cannot pursue."`
		Body *wire.Problem
	}

	route(a, "POST suggestions", "List the goals within reach of a state",
		func(ctx context.Context, p *service.Project, in *suggesting) (wire.Page[wire.Suggestion], error) {
			return p.Suggest(ctx, orZero(in.Body).State, in.All)
		})

	route(a, "POST pursuits", "Pursue a goal", func(ctx context.Context, p *service.Project, in *sending[wire.PursuitRequest]) (wire.Pursuit, error) {
		pursuit, err := p.Pursue(ctx, orZero(in.Body))
		service.NoteSubject(ctx, pursuit.ID)
		return pursuit, err
	})

	route(a, "GET pursuits", "List pursuits", func(ctx context.Context, p *service.Project, in *Listing) (wire.Page[wire.Pursuit], error) {
		return p.Pursuits(ctx, in.window())
	})
	route(a, "GET pursuits/{id}", "Get a pursuit", func(ctx context.Context, p *service.Project, in *OnItem) (wire.Pursuit, error) {
		return p.Pursuit(ctx, in.ID)
	})
	route(a, "GET branches", "List the branches that pursuits left for review", func(ctx context.Context, p *service.Project, in *Listing) (wire.Page[wire.Branch], error) {
		return p.Branches(ctx, in.window())
	})
	for _, control := range []wire.Control{wire.Pause, wire.Resume, wire.StepOnce, wire.Cancel} {
		route(a, "POST pursuits/{id}/"+string(control), "Pursuit: "+string(control), func(ctx context.Context, p *service.Project, in *OnItem) (wire.Pursuit, error) {
			return p.Steer(ctx, in.ID, control)
		})
	}

	type claiming struct {
		InProject
		Body wire.Claim
	}

	route(a, "POST steps/claim", "Lease a waiting step", func(ctx context.Context, p *service.Project, in *claiming) (wire.Page[wire.PlanStep], error) {
		return p.ClaimStep(ctx, in.Body)
	})
	route(a, "POST steps/renew", "Extend the lease on a claimed step", func(ctx context.Context, p *service.Project, in *sending[wire.Renewal]) (wire.PlanStep, error) {
		return p.RenewLease(ctx, orZero(in.Body))
	})
	route(a, "POST steps/report", "End a claimed step", func(ctx context.Context, p *service.Project, in *sending[wire.Report]) (wire.PlanStep, error) {
		service.NoteSubject(ctx, orZero(in.Body).StepID)
		return p.ReportStep(ctx, orZero(in.Body))
	})
}
