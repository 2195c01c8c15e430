package dashboard

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/service"
)

// statuses are in the order that a reader cares about.
var statuses = []client.Status{client.Proven, client.Trial, client.Held, client.Candidate, client.Retired}

// data is a page's values, by the names that its template uses.
type data map[string]any

const perPage, shownExamples, shownNeighbours, matrixTransfers = 25, 5, 6, 1000

func window(r *http.Request, limit int) service.Window {
	return service.Window{Cursor: r.URL.Query().Get("cursor"), Limit: limit}
}

func overview(ctx context.Context, p *service.Project, _ *http.Request) (any, error) {
	metrics, errMetrics := p.Metrics(ctx, "7d")
	morning, errMorning := p.Summary(ctx, "morning")
	loop, errLoop := p.LoopHealth(ctx)
	trends, errTrends := p.Trends(ctx, "30d", "success")
	counts, errCounts := p.PatternCounts(ctx, service.PatternFilter{})
	last, errLast := p.Cycles(ctx, service.Window{Limit: 1}, "")
	return data{"Metrics": metrics, "Morning": morning, "News": news(morning), "Loop": loop, "Trends": trends.Trends, "Counts": counts, "Last": last.Items},
		errors.Join(errMetrics, errMorning, errLoop, errTrends, errCounts, errLast)
}

// news picks a few of each kind of change. A pattern is shown once, by the furthest that it got.
func news(s client.Summary) (picked []client.Pattern) {
	const most = 4
	shown := map[string]bool{}
	for _, changes := range []client.Changes{s.Retired, s.Proven, s.New} {
		fresh := model.Filter(changes.Patterns, func(p client.Pattern) bool { return !shown[p.ID] })
		for _, p := range changes.Patterns {
			shown[p.ID] = true
		}
		picked = append(picked, fresh[:min(len(fresh), most)]...)
	}
	slices.SortStableFunc(picked, func(a, b client.Pattern) int {
		return slices.Index(statuses, a.Status) - slices.Index(statuses, b.Status)
	})
	return picked
}

func patterns(ctx context.Context, p *service.Project, r *http.Request) (any, error) {
	filter := service.PatternFilter{Search: strings.TrimSpace(r.URL.Query().Get("search"))}
	if status := r.URL.Query().Get("status"); status != "" {
		filter.Statuses = []string{status}
	}
	page, errPage := p.Patterns(ctx, window(r, perPage), filter)
	counts, errCounts := p.PatternCounts(ctx, service.PatternFilter{})
	return data{"Page": page, "Counts": counts}, errors.Join(errPage, errCounts)
}

func pattern(ctx context.Context, p *service.Project, r *http.Request) (any, error) {
	found, err := p.Pattern(ctx, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	var examples []render.Example
	for _, id := range found.SupportingExperiences[:min(len(found.SupportingExperiences), shownExamples)] {
		body, err := p.Experience(ctx, id)
		if errors.Is(err, model.ErrNotFound) { // It is past its retention.
			continue
		} else if err != nil {
			return nil, err
		}
		run, err := capture.Read(body)
		if err != nil {
			return nil, err
		}
		examples = append(examples, render.ExampleOf(found, &run))
	}
	versions, err := p.Versions(ctx, found.ID)
	return data{"Pattern": found, "Examples": examples, "Versions": versions.Items}, err
}

func nights(ctx context.Context, p *service.Project, r *http.Request) (any, error) {
	page, err := p.Cycles(ctx, window(r, perPage/2), "")
	return data{"Page": page, "WorkflowURL": p.WorkflowURL()}, err
}

func dreams(ctx context.Context, p *service.Project, r *http.Request) (any, error) {
	page, errPage := p.Insights(ctx, window(r, perPage/3), "", "")
	latest, errLatest := p.Dreams(ctx, service.Window{Limit: 1})
	graphs := map[string]conceptMap{}
	for _, insight := range page.Items {
		var around []client.Neighbourhood
		for _, id := range insight.AssociatedConcepts {
			n, err := p.Neighbourhood(ctx, id)
			if err == nil && n.Concept.ID == id {
				around = append(around, n)
			} else if err != nil && !errors.Is(err, model.ErrNotFound) { // A concept may have been pruned.
				return nil, err
			}
		}
		graphs[insight.ID] = mapConcepts(around)
	}
	return data{"Page": page, "Latest": latest.Items, "Graphs": graphs}, errors.Join(errPage, errLatest)
}

// passage is a cell of the transfer matrix.
type passage struct{ Helped, Undecided, Withdrawn int }

func transfers(ctx context.Context, p *service.Project, _ *http.Request) (any, error) {
	page, err := p.Transfers(ctx, service.Window{Limit: matrixTransfers}, "", "")
	matrix, receivers := map[string]map[string]passage{}, []string{}
	for _, t := range page.Items {
		if matrix[t.From] == nil {
			matrix[t.From] = map[string]passage{}
		}
		cell := matrix[t.From][t.To]
		switch t.Status {
		case client.Proven:
			cell.Helped++
		case client.Retired:
			cell.Withdrawn++
		default:
			cell.Undecided++
		}
		matrix[t.From][t.To], receivers = cell, append(receivers, t.To)
	}
	return data{"Matrix": matrix, "Receivers": model.Set(receivers...), "Latest": page.Items[:min(len(page.Items), perPage)], "Partial": page.Next != ""}, err
}

func agents(ctx context.Context, p *service.Project, r *http.Request) (any, error) {
	trends, errTrends := p.Trends(ctx, "30d", "success")
	baselines, errBaselines := p.Baselines(ctx)
	registered, errRegistered := p.Agents(ctx, window(r, perPage))
	return data{"Trends": trends.Agents, "Baselines": baselines.Items, "Page": registered}, errors.Join(errTrends, errBaselines, errRegistered)
}

func plans(ctx context.Context, p *service.Project, r *http.Request) (any, error) {
	page, err := p.Pursuits(ctx, window(r, perPage/2))
	return data{"Page": page}, err
}

func health(ctx context.Context, p *service.Project, _ *http.Request) (any, error) {
	loop, errLoop := p.LoopHealth(ctx)
	open, errOpen := p.Alerts(ctx, service.Window{Limit: 4 * perPage}, false)
	all, errAll := p.Alerts(ctx, service.Window{Limit: perPage}, true)
	cleared := model.Filter(all.Items, func(a client.Alert) bool { return a.ClearedAt != nil })
	return data{"Loop": loop, "Alerts": slices.Concat(open.Items, cleared)}, errors.Join(errLoop, errOpen, errAll)
}
