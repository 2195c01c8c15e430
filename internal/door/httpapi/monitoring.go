package httpapi

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/service"
)

func (a *api) monitoringRoutes() {
	type during struct {
		InProject
		Period string `query:"period" doc:"Such as 12h, 7d or 4w."`
	}

	route(a, "GET metrics", "Get a period's figures", func(ctx context.Context, p *service.Project, in *during) (wire.Metrics, error) {
		return p.Metrics(ctx, in.Period)
	})
	route(a, "GET snapshots", "List each day's stored figures", func(ctx context.Context, p *service.Project, in *during) (wire.Page[wire.Metrics], error) {
		return p.Snapshots(ctx, in.Period)
	})
	route(a, "GET baselines", "List agents' first and latest results", func(ctx context.Context, p *service.Project, _ *InProject) (wire.Page[wire.Baseline], error) {
		return p.Baselines(ctx)
	})
	route(a, "GET near-misses", "List what came close to being a lesson", func(ctx context.Context, p *service.Project, _ *InProject) (wire.Page[wire.NearMiss], error) {
		return p.NearMisses(ctx)
	})
	route(a, "GET inbox", "Get what waits for a person", func(ctx context.Context, p *service.Project, _ *InProject) (wire.Inbox, error) {
		return p.Inbox(ctx)
	})
	route(a, "POST inbox/{id}/dismiss", "Set an item of the inbox aside", func(ctx context.Context, p *service.Project, in *OnItem) (wire.InboxItem, error) {
		return p.SetDismissed(ctx, in.ID, true)
	})
	route(a, "POST inbox/{id}/undismiss", "Bring a dismissed item back", func(ctx context.Context, p *service.Project, in *OnItem) (wire.InboxItem, error) {
		return p.SetDismissed(ctx, in.ID, false)
	})
	route(a, "GET replay", "Replay the project's history", func(ctx context.Context, p *service.Project, _ *InProject) (wire.Replay, error) {
		return p.Replay(ctx)
	})
	type trending struct {
		InProject
		Period string `query:"period"`
		Metric string `query:"metric" doc:"success, duration, cost, or the name of a figure or of its group."`
	}

	route(a, "GET trends", "Get trends and projections", func(ctx context.Context, p *service.Project, in *trending) (wire.Trends, error) {
		return p.Trends(ctx, in.Period, in.Metric)
	})
	type alerting struct {
		Listing
		All bool `query:"all" doc:"Also those that have cleared."`
	}

	route(a, "GET alerts", "List alerts", func(ctx context.Context, p *service.Project, in *alerting) (wire.Page[wire.Alert], error) {
		return p.Alerts(ctx, in.window(), in.All)
	})
	route(a, "POST alerts/{id}/ack", "Acknowledge an alert", func(ctx context.Context, p *service.Project, in *OnItem) (wire.Alert, error) {
		return p.Acknowledge(ctx, in.ID)
	})
	route(a, "GET loop-health", "Check each link of the loop", func(ctx context.Context, p *service.Project, _ *InProject) (wire.LoopHealth, error) {
		return p.LoopHealth(ctx)
	})
	type reporting struct {
		InProject
		Kind string `query:"kind" enum:"morning,weekly,monthly,quarterly"`
	}

	route(a, "GET report", "Make a report", func(ctx context.Context, p *service.Project, in *reporting) (wire.Summary, error) {
		return p.Summary(ctx, in.Kind)
	})
	route(a, "GET reports", "List the stored weekly reports", func(ctx context.Context, p *service.Project, in *Listing) (wire.Page[wire.Summary], error) {
		return p.StoredSummaries(ctx, in.window())
	})
}
