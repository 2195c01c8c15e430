package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

func runFilterOf(r *http.Request) (wire.RunFilter, error) {
	day := func(name string, later int) (time.Time, error) {
		if r.Form.Get(name) == "" {
			return time.Time{}, nil
		}

		t, err := time.Parse(time.DateOnly, r.Form.Get(name))
		if err != nil {
			return t, model.Errorf(model.ErrInvalid, "%s: %q is not a date such as 2026-03-01", name, r.Form.Get(name))
		}
		return t.AddDate(0, 0, later), nil
	}

	from, errFrom := day("from", 0)
	until, errUntil := day("to", 1)
	return wire.RunFilter{
		AgentType: r.Form.Get("agentType"), TaskType: r.Form.Get("taskType"), TaskID: r.Form.Get("taskId"), ConversationID: r.Form.Get("conversationId"),
		Outcome: wire.RunResult(r.Form.Get("outcome")), With: r.Form.Get("with"), Search: r.Form.Get("search"), File: r.Form.Get("file"), ErrorID: r.Form.Get("error"),
		Given: r.Form.Get("given"), Withheld: r.Form.Get("withheld"), From: from, Until: until,
	}, cmp.Or(errFrom, errUntil)
}

// linkedFilter is a filter that only a link sets. The list names it, and keeps it until it is taken off.
type linkedFilter struct{ Name, Label string }

var linkedFilters = []linkedFilter{
	{"conversationId", "In conversation"}, {"taskId", "Of task"}, {"error", "With error"},
	{"given", "Given lesson"}, {"withheld", "Kept from lesson"},
}

func loadRuns(ctx context.Context, p *scope, r *http.Request) (data, error) {
	var page wire.RunList
	filter, errPage := runFilterOf(r)
	if errPage == nil {
		page, errPage = p.History.List(ctx, p.Project, window(r, perPage), filter)
	}

	agentTypes, taskTypes, errKinds := run.Kinds(ctx, p.Project)
	firstSteps, errSteps := firstStepsOf(ctx, p, filter.ErrorID, page.Items)

	// What the address asks for stays a choice, even if no run has it.
	choices := func(known []string, chosen string) []string {
		return model.Without(model.Set(append(known, chosen)...), "")
	}
	return data{
		"Page": page, "FirstSteps": firstSteps, "Linked": linkedFilters,
		"AgentTypes": choices(agentTypes, filter.AgentType), "TaskTypes": choices(taskTypes, filter.TaskType),
	}, cmp.Or(errPage, errKinds, errSteps)
}

// firstStepsOf returns, by run id, the step in which each run first hit an error.
func firstStepsOf(ctx context.Context, p *scope, errorID string, runs []wire.RunOutline) (map[string]int, error) {
	if errorID == "" {
		return nil, nil
	}

	var ids []string
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return run.FirstSteps(ctx, p.Project, errorID, ids)
}
