package dashboard

import (
	"cmp"
	"context"
	"html/template"
	"net/http"
	"net/url"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

const errorsPerPage, runsPerError = 15, 10

func loadErrors(ctx context.Context, p *scope, r *http.Request) (data, error) {
	filter := wire.ErrorFilter{Period: r.Form.Get("period"), Findings: r.Form.Get("findings") != ""}
	page, errPage := p.Monitor.RecurringErrors(ctx, p.Project, window(r, errorsPerPage), filter)
	backlog, errBacklog := run.BacklogSize(ctx, p.Project)
	return data{"Page": page, "Periods": periods, "Backlog": backlog}, cmp.Or(errPage, errBacklog)
}

func loadError(ctx context.Context, p *scope, r *http.Request) (data, error) {
	e, err := p.Monitor.RecurringError(ctx, p.Project, r.PathValue("id"))
	if err != nil {
		return nil, err
	}

	page, errPage := p.Runs.List(ctx, p.Project, db.Window{Limit: runsPerError}, wire.RunFilter{ErrorID: e.ID})
	firstSteps, errSteps := firstStepsOf(ctx, p, e.ID, page.Items)
	return data{"Title": model.Shorten(e.Signature, 60), "Error": e, "Page": page, "FirstSteps": firstSteps}, cmp.Or(errPage, errSteps)
}

// recallQuery fills in the preview of recall with an error, for an agent and a task type that its first lesson is meant for.
func recallQuery(e wire.RecurringError) template.URL {
	lesson := e.Patterns[0]
	query := url.Values{"moment": {"error"}, "text": {e.Signature}, "agentType": {cmp.Or(lesson.AgentTypes...)}, "taskType": {cmp.Or(lesson.TaskTypes...)}}
	return template.URL(query.Encode())
}

// needsFix reports whether no lesson that is served, or waits for approval, says what to do about an error.
func needsFix(e wire.RecurringError) bool {
	for _, lesson := range e.Patterns {
		isAtWork := lesson.Status.Served() || lesson.Status == wire.Held
		if isAtWork && (len(lesson.Actions) > 0 || lesson.Source == wire.FromPerson) {
			return false
		}
	}
	return true
}
