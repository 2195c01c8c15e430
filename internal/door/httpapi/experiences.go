package httpapi

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/run"
)

func (a *api) experienceRoutes() {
	route(a, "POST experiences", "Record runs", func(ctx context.Context, p *db.Project, in *Raw) (wire.Receipt, error) {
		body, err := in.read(capture.MaxBodyBytes)
		if err != nil {
			return wire.Receipt{}, err
		}
		receipt, err := a.Intake.Capture(ctx, p, body)
		a.metrics.count(receipt)
		return receipt, err
	})
	documentBody[[]wire.Experience](a, "experiences", "One run, an array of them, or JSON Lines.")

	route(a, "GET experiences", "List runs", func(ctx context.Context, p *db.Project, in *ByAgent) (wire.Page[json.RawMessage], error) {
		return run.ShowAll(ctx, p, in.window(), in.AgentType)
	})
	item(a, "GET experiences/{id}", "Get a run as stored", run.Show)
	send(a, "POST experiences/missing", "Ask which runs are not stored", run.Missing)

	amend(a, "POST experiences/{id}/outcome", "Add a late result", a.Intake.SetOutcome)

	send(a, "POST similar", "Find runs with like tasks", a.Runs.Similar)

	send(a, "POST recall", "Ask for advice", a.Advice.Recall)
	route(a, "POST review", "Check a run against the served lessons", func(ctx context.Context, p *db.Project, in *Raw) (wire.Review, error) {
		body, err := in.read(capture.MaxRecordBytes)
		if err != nil {
			return wire.Review{}, err
		}
		return a.Advice.Review(ctx, p, body)
	})
	documentBody[wire.Experience](a, "review", "A run. Its outcome may be absent.")
}

func (a *api) runRoutes() {
	item(a, "GET experiences/{id}/advice", "Say which advice a run was given, was denied and followed", serving.RunAdvice)

	type runListing struct {
		ByAgent
		TaskType       string    `query:"taskType"`
		TaskID         string    `query:"taskId"`
		ConversationID string    `query:"conversationId"`
		Outcome        string    `query:"outcome" enum:"succeeded,failed,unknown"`
		With           string    `query:"with" enum:"errors,corrections"`
		Search         string    `query:"search" doc:"Words, a command or an error as pasted. The best match comes first."`
		File           string    `query:"file" doc:"A path from the repository's root. Runs that edited it come first."`
		ErrorID        string    `query:"error" doc:"The id of a recurring error."`
		Given          string    `query:"given" doc:"A lesson whose trial has the run among those that got it."`
		Withheld       string    `query:"withheld" doc:"A lesson whose trial has the run among those that went without it."`
		From           time.Time `query:"from"`
		Until          time.Time `query:"until"`
	}

	route(a, "GET runs", "List outlines of runs, with filters", func(ctx context.Context, p *db.Project, in *runListing) (wire.RunList, error) {
		return a.History.List(ctx, p, in.window(), wire.RunFilter{
			AgentType: in.AgentType, TaskType: in.TaskType, TaskID: in.TaskID, ConversationID: in.ConversationID,
			Outcome: wire.RunResult(in.Outcome), With: in.With, Search: in.Search, File: in.File, ErrorID: in.ErrorID,
			Given: in.Given, Withheld: in.Withheld, From: in.From, Until: in.Until,
		})
	})

	type period struct {
		InProject
		From time.Time `query:"from"`
	}
	route(a, "GET costs", "Say where the tokens and the time went", func(ctx context.Context, p *db.Project, in *period) (wire.Costs, error) {
		return a.Costs.Costs(ctx, p, in.From)
	})

	type errorListing struct {
		Listing
		Period   string `query:"period" doc:"Such as 12h, 7d or 4w. All runs when absent."`
		Findings bool   `query:"findings" doc:"Red tests and the like, in place of the other errors."`
	}

	route(a, "GET errors", "List recurring errors, the dearest first",
		func(ctx context.Context, p *db.Project, in *errorListing) (wire.Page[wire.RecurringError], error) {
			return a.Monitor.RecurringErrors(ctx, p, in.window(), wire.ErrorFilter{Period: in.Period, Findings: in.Findings})
		})

	item(a, "GET errors/{id}", "Get a recurring error", a.Monitor.RecurringError)
}
