package dashboard

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/nightlearn/nightlearn/internal/monitor/health"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

const cyclesPerPage, insightsPerPage = 12, 8

func loadCycles(ctx context.Context, p *scope, r *http.Request) (data, error) {
	page, err := p.Cycles.List(ctx, p.Project, window(r, cyclesPerPage), "")
	return data{"Page": page, "WorkflowURL": p.Cycles.WorkflowURL(p.Project), "Stall": stallOf(ctx, p, page.Items, isRunning)}, err
}

func isRunning(c wire.Cycle) bool { return c.Status == wire.Running }

// stallOf says why work that is listed as running does not go on. It is nil if it does, or if there is none.
func stallOf[T any](ctx context.Context, p *scope, work []T, isOpen func(T) bool) *wire.Link {
	if !slices.ContainsFunc(work, isOpen) {
		return nil
	}
	if link := p.Monitor.WorkerLink(ctx); link.State == health.Broken {
		return &link
	}
	return nil
}

func cancelCycle(ctx context.Context, p *scope, r *http.Request) (string, error) {
	_, err := p.Cycles.Cancel(ctx, p.Project, r.PathValue("id"))
	return "nights?done=unqueued", err
}

func startCycle(ctx context.Context, p *scope, _ *http.Request) (string, error) {
	_, err := p.Cycles.Start(ctx, p.Project, wire.CycleRequest{})
	return "nights?done=started", err
}

func wake(ctx context.Context, p *scope, _ *http.Request) (string, error) {
	switch woken, err := p.Cycles.Wake(ctx, p.Project, wire.Wake{Reason: "asked for on the dashboard"}); {
	case woken.WasAsleep:
		return "nights?done=woken", err
	case woken.Stopped > 0:
		return "nights?done=stopped", err
	default:
		return "nights?done=awake", err
	}
}

func loadDreams(ctx context.Context, p *scope, r *http.Request) (data, error) {
	page, err := dream.Insights(ctx, p.Project, window(r, insightsPerPage), "", "")
	if err != nil {
		return nil, err
	}

	var lessonIDs []string
	graphs := map[string]conceptMap{}
	for _, insight := range page.Items {
		lessonIDs = append(lessonIDs, insight.PatternID)
		if graphs[insight.ID], err = graphOf(ctx, p, insight); err != nil {
			return nil, err
		}
	}

	lessons, errLessons := lesson.ShowByID(ctx, p.Project, lessonIDs)
	latest, errLatest := dream.List(ctx, p.Project, db.Window{Limit: 1})
	return data{"Page": page, "Latest": latest.Items, "Graphs": graphs, "Lessons": lessons}, cmp.Or(errLessons, errLatest)
}

func graphOf(ctx context.Context, p *scope, insight wire.Insight) (conceptMap, error) {
	var around []wire.Neighbourhood
	for _, id := range insight.AssociatedConcepts {
		// A concept may have been pruned.
		n, err := dream.Neighbourhood(ctx, p.Project, id)
		if err != nil && !errors.Is(err, model.ErrNotFound) {
			return conceptMap{}, err
		}
		if n.Concept.ID == id {
			around = append(around, n)
		}
	}

	return mapConcepts(around), nil
}

func decideInsight(apply bool) func(context.Context, *scope, *http.Request) (string, error) {
	return func(ctx context.Context, p *scope, r *http.Request) (string, error) {
		// Only an insight that nobody has decided on has buttons.
		decided, err := p.Dreams.DecideInsight(ctx, p.Project, r.PathValue("id"), apply, "", wire.Pending)
		return "dreams?done=" + string(decided.Status), err
	}
}

// passage counts the copies that went from one agent type, or repository, to another.
type passage struct {
	From, To                     string
	Helped, Undecided, Withdrawn int
}

// countedCopies is how many of the latest copies the passages count.
const countedCopies = 1000

func loadTransfers(ctx context.Context, p *scope, r *http.Request) (data, error) {
	copied := lesson.Filter{Source: string(wire.FromTransfer)}
	page, errPage := lesson.List(ctx, p.Project, window(r, perPage), copied)
	latest, errLatest := lesson.List(ctx, p.Project, db.Window{Limit: countedCopies}, copied)
	return data{"Page": page, "Passages": passagesOf(latest.Items), "IsPartial": latest.Next != ""}, cmp.Or(errPage, errLatest)
}

// passageOf says where a copy came from, and whom it is for.
func passageOf(copied wire.Pattern) passage {
	origin := cmp.Or(copied.Origin, &wire.Origin{})
	if origin.Project != "" {
		return passage{From: "project " + origin.Project, To: "this project"}
	}
	return passage{From: cmp.Or(origin.AgentType, "the fleet"), To: cmp.Or(cmp.Or(copied.AgentTypes...), "any agent")}
}

func passagesOf(copies []wire.Pattern) []passage {
	var passages []passage
	for p, own := range model.GroupBy(copies, passageOf) {
		for _, copied := range own {
			switch copied.Status {
			case wire.Proven:
				p.Helped++
			case wire.Retired:
				p.Withdrawn++
			default:
				p.Undecided++
			}
		}
		passages = append(passages, p)
	}

	slices.SortFunc(passages, func(a, b passage) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return passages
}

func loadAgents(ctx context.Context, p *scope, r *http.Request) (data, error) {
	trends, errTrends := monitor.TrendsOver(ctx, p.Project, "30d", "success")
	baselines, errBaselines := monitor.Baselines(ctx, p.Project)
	registered, errRegistered := cycle.Agents(ctx, p.Project, window(r, perPage))

	measured := model.Filter(trends.Agents, func(t wire.Trend) bool { return len(t.Points) > 1 })
	return data{"Trends": measured, "Baselines": baselines.Items, "Page": registered}, cmp.Or(errTrends, errBaselines, errRegistered)
}

func loadFigures(ctx context.Context, p *scope, r *http.Request) (data, error) {
	chosen := cmp.Or(r.Form.Get("period"), "7d")
	metrics, err := p.Monitor.Figures(ctx, p.Project, chosen)
	return data{"Metrics": metrics, "Period": chosen, "Periods": periods}, err
}

func loadHealth(ctx context.Context, p *scope, _ *http.Request) (data, error) {
	// Judging the loop brings the alerts up to date.
	loop, errLoop := p.Monitor.LoopHealth(ctx, p.Project)
	open, errOpen := monitor.ListAlerts(ctx, p.Project, db.Window{Limit: 4 * perPage}, false)
	all, errAll := monitor.ListAlerts(ctx, p.Project, db.Window{Limit: perPage}, true)

	cleared := model.Filter(all.Items, func(a wire.Alert) bool { return a.ClearedAt != nil })
	return data{"Loop": loop, "Alerts": slices.Concat(open.Items, cleared)}, cmp.Or(errLoop, errOpen, errAll)
}

func acknowledge(ctx context.Context, p *scope, r *http.Request) (string, error) {
	_, err := monitor.Acknowledge(ctx, p.Project, r.PathValue("id"))
	return "health?done=acknowledged", err
}

func loadAudit(ctx context.Context, p *scope, r *http.Request) (data, error) {
	page, err := access.Audit(ctx, p.Project, window(r, 2*perPage))
	return data{"Page": page}, err
}
