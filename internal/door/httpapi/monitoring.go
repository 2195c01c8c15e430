package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/monitor"
)

func (a *api) monitoringRoutes() {
	type during struct {
		InProject
		Period string `query:"period" doc:"Such as 12h, 7d or 4w."`
	}

	route(a, "GET metrics", "Get a period's figures", func(ctx context.Context, p *db.Project, in *during) (wire.Metrics, error) {
		return a.Monitor.Figures(ctx, p, in.Period)
	})
	route(a, "GET snapshots", "List each day's stored figures", func(ctx context.Context, p *db.Project, in *during) (wire.Page[wire.Metrics], error) {
		return monitor.Snapshots(ctx, p, in.Period)
	})
	get(a, "GET baselines", "List agents' first and latest results", monitor.Baselines)
	get(a, "GET near-misses", "List what came close to being a lesson", func(ctx context.Context, p *db.Project) (wire.Page[wire.NearMiss], error) {
		return db.Whole(lesson.NearMisses(ctx, p))
	})
	get(a, "GET inbox", "Get what waits for a person", a.Monitor.Inbox)
	route(a, "POST inbox/{id}/dismiss", "Set an item of the inbox aside", func(ctx context.Context, p *db.Project, in *OnItem) (wire.InboxItem, error) {
		return a.Monitor.SetDismissed(ctx, p, in.ID, true)
	})
	route(a, "POST inbox/{id}/undismiss", "Bring a dismissed item back", func(ctx context.Context, p *db.Project, in *OnItem) (wire.InboxItem, error) {
		return a.Monitor.SetDismissed(ctx, p, in.ID, false)
	})
	get(a, "GET replay", "Replay the project's history", a.Lessons.Replay)
	type trending struct {
		InProject
		Period string `query:"period"`
		Metric string `query:"metric" doc:"success, duration, cost, or the name of a figure or of its group."`
	}

	route(a, "GET trends", "Get trends and projections", func(ctx context.Context, p *db.Project, in *trending) (wire.Trends, error) {
		return monitor.TrendsOver(ctx, p, in.Period, in.Metric)
	})
	type alerting struct {
		Listing
		All bool `query:"all" doc:"Also those that have cleared."`
	}

	route(a, "GET alerts", "List alerts", func(ctx context.Context, p *db.Project, in *alerting) (wire.Page[wire.Alert], error) {
		return monitor.Alerts(ctx, p, in.window(), in.All)
	})
	item(a, "POST alerts/{id}/ack", "Acknowledge an alert", monitor.Acknowledge)
	get(a, "GET loop-health", "Check each link of the loop", a.Monitor.LoopHealth)
	type reporting struct {
		InProject
		Kind string `query:"kind" enum:"morning,weekly,monthly,quarterly"`
	}

	route(a, "GET report", "Make a report", func(ctx context.Context, p *db.Project, in *reporting) (wire.Summary, error) {
		return a.Monitor.Report(ctx, p, in.Kind)
	})
	list(a, "GET reports", "List the stored weekly reports", monitor.Reports)
}
