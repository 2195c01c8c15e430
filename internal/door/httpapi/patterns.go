package httpapi

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) patternRoutes() {
	type listing struct {
		ByAgent
		Status   []string `query:"status" enum:"candidate,held,trial,proven,retired"`
		Source   string   `query:"source" enum:"experience,dream,transfer,import,person"`
		TaskType string   `query:"taskType"`
		Search   string   `query:"search" doc:"Words that must all occur, in any order and case, in its id, description, commands, errors, agent types or task types."`
	}

	route(a, "GET patterns", "List lessons", func(ctx context.Context, p *service.Project, in *listing) (wire.Page[wire.Pattern], error) {
		return p.Patterns(ctx, in.window(), service.PatternFilter{Statuses: in.Status, Source: in.Source, AgentType: in.AgentType, TaskType: in.TaskType, Search: in.Search})
	})
	route(a, "POST patterns", "Add a lesson", func(ctx context.Context, p *service.Project, in *sending[wire.NewPattern]) (wire.Pattern, error) {
		pattern, err := p.AddPattern(ctx, orZero(in.Body))
		service.NoteSubject(ctx, pattern.ID)
		return pattern, err
	})

	route(a, "GET patterns/{id}", "Get a lesson", func(ctx context.Context, p *service.Project, in *OnItem) (wire.Pattern, error) {
		return p.Pattern(ctx, in.ID)
	})
	route(a, "GET patterns/{id}/versions", "List a lesson's versions", func(ctx context.Context, p *service.Project, in *OnItem) (wire.Page[wire.Pattern], error) {
		return p.Versions(ctx, in.ID)
	})
	for _, decision := range []string{"retire", "restore", "approve", "rollback", "pin", "unpin"} {
		route(a, "POST patterns/{id}/"+decision, "Lesson: "+decision,
			func(ctx context.Context, p *service.Project, in *amending[wire.Decision]) (wire.Pattern, error) {
				return p.Decide(ctx, in.ID, decision, orZero(in.Body))
			})
	}

	route(a, "POST patterns/{id}/edit", "Edit a lesson", func(ctx context.Context, p *service.Project, in *amending[wire.PatternEdit]) (wire.Pattern, error) {
		return p.EditPattern(ctx, in.ID, orZero(in.Body))
	})
	route(a, "POST patterns/{id}/feedback", "Say whether a lesson helped",
		func(ctx context.Context, p *service.Project, in *amending[wire.Feedback]) (wire.Pattern, error) {
			// A person's vote weighs more than an agent's.
			caller, _ := service.CallerOf(ctx)
			if orZero(in.Body).Person != "" && !caller.May(in.Project, wire.ScopeCurate) {
				return wire.Pattern{}, huma.Error403Forbidden("feedback as a person needs the scope curate")
			}
			return p.Feedback(ctx, in.ID, orZero(in.Body))
		})

	type validation struct {
		OnItem
		Wait bool `query:"wait"`
	}
	route(a, "POST patterns/{id}/validate", "Run the sandbox's scenarios with and without a lesson",
		func(ctx context.Context, p *service.Project, in *validation) (wire.SandboxRun, error) {
			return p.Validate(ctx, in.ID, in.Wait)
		})

	route(a, "GET rankings", "List the versions of recall's ranking", func(ctx context.Context, p *service.Project, _ *InProject) (wire.Page[wire.Ranking], error) {
		return p.Rankings(ctx)
	})
	route(a, "POST rankings/rollback", "Rank as an earlier version did",
		func(ctx context.Context, p *service.Project, in *sending[wire.RankingRollback]) (wire.Ranking, error) {
			return p.RollBackRanking(ctx, orZero(in.Body))
		})

	type since struct {
		InProject
		AgentType string `query:"agentType"`
		Cursor    string `query:"cursor"`
	}

	route(a, "GET news", "List the lessons that changed since a cursor", func(ctx context.Context, p *service.Project, in *since) (wire.News, error) {
		return p.News(ctx, in.AgentType, in.Cursor)
	})
}
