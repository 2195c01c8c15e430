package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

func (a *api) planningRoutes() {
	get(a, "GET library", "List actions and goals", planning.LoadLibrary)
	send(a, "POST library", "Add actions and goals", planning.ExtendLibrary)
	get(a, "GET world", "Get the state that was last measured", a.Planning.World)
	send(a, "POST plans", "Find a cheapest plan", planning.Plan)
	type suggesting struct {
		InProject
		All  bool `query:"all" doc:"Also the goals that the worker cannot pursue."`
		Body *wire.Problem
	}

	route(a, "POST suggestions", "List the goals within reach of a state",
		func(ctx context.Context, p *db.Project, in *suggesting) (wire.Page[wire.Suggestion], error) {
			return planning.Suggest(ctx, p, orZero(in.Body).State, in.All)
		})

	route(a, "POST pursuits", "Pursue a goal", func(ctx context.Context, p *db.Project, in *sending[wire.PursuitRequest]) (wire.Pursuit, error) {
		pursuit, err := a.Planning.Pursue(ctx, p, orZero(in.Body))
		access.NoteSubject(ctx, pursuit.ID)
		return pursuit, err
	})

	list(a, "GET pursuits", "List pursuits", a.Planning.Pursuits)
	item(a, "GET pursuits/{id}", "Get a pursuit", a.Planning.Pursuit)
	list(a, "GET branches", "List the branches that pursuits left for review", planning.Branches)
	for _, control := range []wire.Control{wire.Pause, wire.Resume, wire.StepOnce, wire.Cancel} {
		route(a, "POST pursuits/{id}/"+string(control), "Pursuit: "+string(control), func(ctx context.Context, p *db.Project, in *OnItem) (wire.Pursuit, error) {
			return a.Planning.Steer(ctx, p, in.ID, control)
		})
	}

	type claiming struct {
		InProject
		Body wire.Claim
	}

	route(a, "POST steps/claim", "Lease a waiting step", func(ctx context.Context, p *db.Project, in *claiming) (wire.Page[wire.PlanStep], error) {
		return a.Planning.Claim(ctx, p, in.Body)
	})
	send(a, "POST steps/renew", "Extend the lease on a claimed step", a.Planning.Renew)
	route(a, "POST steps/report", "End a claimed step", func(ctx context.Context, p *db.Project, in *sending[wire.Report]) (wire.PlanStep, error) {
		access.NoteSubject(ctx, orZero(in.Body).StepID)
		return a.Planning.Report(ctx, p, orZero(in.Body))
	})
}

func (a *api) rehearsalRoutes() {
	route(a, "POST rehearsals", "Rehearse a lesson or a file of rules", func(ctx context.Context, p *db.Project, in *sending[wire.RehearsalRequest]) (wire.Rehearsal, error) {
		rehearsal, err := a.Rehearsals.Start(ctx, p, orZero(in.Body))
		access.NoteSubject(ctx, rehearsal.ID)
		return rehearsal, err
	})

	item(a, "POST rehearsals/{id}/cancel", "Stop a rehearsal and its agents", a.Rehearsals.Cancel)

	get(a, "POST scenarios", "Make scenarios from git history, and wait for them", a.Rehearsals.FindScenarios)

	type ofPattern struct {
		Listing
		PatternID string `query:"patternId" maxLength:"256"`
	}
	route(a, "GET rehearsals", "List rehearsals", func(ctx context.Context, p *db.Project, in *ofPattern) (wire.Page[wire.Rehearsal], error) {
		return a.Rehearsals.List(ctx, p, in.window(), in.PatternID)
	})

	item(a, "GET rehearsals/{id}", "Get a rehearsal with its pairs", a.Rehearsals.Show)
}
