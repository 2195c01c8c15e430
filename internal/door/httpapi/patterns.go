package httpapi

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/internal/reader"

	"github.com/nightlearn/nightlearn/internal/rules"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/ranking"
)

func (a *api) patternRoutes() {
	type listing struct {
		ByAgent
		Status   []string `query:"status" enum:"candidate,held,trial,proven,retired"`
		Source   string   `query:"source" enum:"experience,dream,transfer,import,person"`
		TaskType string   `query:"taskType"`
		Search   string   `query:"search" doc:"Words that must all occur, in any order and case, in its id, description, commands, errors, agent types or task types."`
	}

	route(a, "GET patterns", "List lessons", func(ctx context.Context, p *db.Project, in *listing) (wire.Page[wire.Pattern], error) {
		return lesson.List(ctx, p, in.window(), lesson.Filter{Statuses: in.Status, Source: in.Source, AgentType: in.AgentType, TaskType: in.TaskType, Search: in.Search})
	})
	route(a, "POST patterns", "Add a lesson", func(ctx context.Context, p *db.Project, in *sending[wire.NewPattern]) (wire.Pattern, error) {
		pattern, err := a.Lessons.Add(ctx, p, orZero(in.Body))
		access.NoteSubject(ctx, pattern.ID)
		return pattern, err
	})

	item(a, "GET patterns/{id}", "Get a lesson", lesson.Show)
	item(a, "GET patterns/{id}/versions", "List a lesson's versions", lesson.Versions)
	for _, decision := range []string{"retire", "restore", "approve", "rollback", "pin", "unpin"} {
		route(a, "POST patterns/{id}/"+decision, "Lesson: "+decision,
			func(ctx context.Context, p *db.Project, in *amending[wire.Decision]) (wire.Pattern, error) {
				return a.Lessons.Decide(ctx, p, in.ID, decision, orZero(in.Body))
			})
	}

	amend(a, "POST patterns/{id}/edit", "Edit a lesson", a.Lessons.Amend)
	route(a, "POST patterns/{id}/feedback", "Say whether a lesson helped",
		func(ctx context.Context, p *db.Project, in *amending[wire.Feedback]) (wire.Pattern, error) {
			// A person's vote weighs more than an agent's.
			caller, _ := access.CallerOf(ctx)
			if orZero(in.Body).Person != "" && !caller.May(in.Project, wire.ScopeCurate) {
				return wire.Pattern{}, huma.Error403Forbidden("feedback as a person needs the scope curate")
			}
			return a.Lessons.Feedback(ctx, p, in.ID, orZero(in.Body))
		})

	type validation struct {
		OnItem
		Wait bool `query:"wait"`
	}
	route(a, "POST patterns/{id}/validate", "Run the sandbox's scenarios with and without a lesson",
		func(ctx context.Context, p *db.Project, in *validation) (wire.SandboxRun, error) {
			return a.Rehearsals.Validate(ctx, p, in.ID, in.Wait)
		})

	get(a, "GET rankings", "List the versions of recall's ranking", ranking.Versions)
	send(a, "POST rankings/rollback", "Rank as an earlier version did", a.Ranking.RollBack)

	type since struct {
		InProject
		AgentType string `query:"agentType"`
		Cursor    string `query:"cursor"`
	}

	route(a, "GET news", "List the lessons that changed since a cursor", func(ctx context.Context, p *db.Project, in *since) (wire.News, error) {
		return lesson.News(ctx, p, in.AgentType, in.Cursor)
	})
}

func (a *api) ruleRoutes() {
	send(a, "POST rules", "Import the rules of a file", a.Rules.Import)
	get(a, "GET rules", "Report on each rule", func(ctx context.Context, p *db.Project) (wire.Page[wire.RuleReport], error) {
		return db.Whole(a.Rules.Report(ctx, p))
	})
	get(a, "GET rules/files", "List the files that rules were imported from", rules.Files)
	item(a, "POST rules/{id}/move", "Put a rule of a file on trial", a.Lessons.MoveRule)

	send(a, "POST backtest", "Judge all stored runs against a check", rules.Backtest)
	item(a, "GET patterns/{id}/backtest", "Judge all stored runs against a lesson's checks", rules.BacktestLesson)
	amend(a, "POST patterns/{id}/enforce", "Say what the hooks do about a lesson's checks", a.Lessons.Enforce)

	send(a, "POST preferences", "Record a rule as the user states it", a.Reader.Remember)
	get(a, "GET reading", "Say what the reader has used, and has yet to read", func(ctx context.Context, p *db.Project) (wire.Reading, error) {
		return reader.Progress(ctx, p, time.Time{})
	})
}
