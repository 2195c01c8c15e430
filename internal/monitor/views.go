package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/monitor/figures"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/run"
)

// Figures returns the figures of a period that ends now.
func (s *Service) Figures(ctx context.Context, p *db.Project, period string) (wire.Metrics, error) {
	length, err := ParsePeriod(cmp.Or(period, "7d"))
	if err != nil {
		return wire.Metrics{}, err
	}
	return s.Metrics(ctx, p, length)
}

// Snapshots lists the stored figures of a period's days.
func Snapshots(ctx context.Context, p *db.Project, period string) (wire.Page[wire.Metrics], error) {
	length, err := ParsePeriod(cmp.Or(period, "30d"))
	if err != nil {
		return wire.Page[wire.Metrics]{}, err
	}
	return db.Whole(loadSnapshots(ctx, p, time.Now().Add(-length)))
}

// Baselines lists them by agent type and task type.
func Baselines(ctx context.Context, p *db.Project) (wire.Page[wire.Baseline], error) {
	tallies, err := run.TalliesFrom(ctx, p, time.Time{})
	return db.Whole(figures.Baselines(tallies), err)
}

// TrendsOver fits lines through a period's days.
func TrendsOver(ctx context.Context, p *db.Project, period, metric string) (wire.Trends, error) {
	length, err := ParsePeriod(cmp.Or(period, "30d"))
	if err != nil {
		return wire.Trends{}, err
	}
	return Trends(ctx, p, length, metric)
}

// Alerts brings the alerts up to date, and lists those that have not cleared, or all.
func Alerts(ctx context.Context, p *db.Project, w db.Window, all bool) (wire.Page[wire.Alert], error) {
	if _, _, err := syncAlerts(ctx, p); err != nil {
		return wire.Page[wire.Alert]{}, err
	}
	return ListAlerts(ctx, p, w, all)
}

// StoreReports stores each project's weekly report. One project's failure leaves the others' stored.
func (s *Service) StoreReports(ctx context.Context) (stored int, err error) {
	projects, err := cycle.Projects(ctx, s.Pool)
	if err != nil {
		return 0, err
	}

	for _, project := range projects {
		p := s.Pool.Project(project.Name)
		report, cause := s.Report(ctx, p, "weekly")
		if cause == nil {
			cause = saveReport(ctx, p, report)
		}
		if cause != nil {
			err = errors.Join(err, fmt.Errorf("project %s: %w", project.Name, cause))
		} else {
			stored++
		}
	}

	return stored, err
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "snapshots", Forgotten: table.HasText, IsRemade: true, Expires: table.Expiry{After: table.MetricDays, Since: "taken_at"}},
	{Name: "alerts", Forgotten: table.IsDerived, IsRemade: true, Expires: table.Expiry{After: table.MetricDays, Since: "cleared_at"}},
	{Name: "reports", Forgotten: table.IsDerived, IsRemade: true},
	{Name: "dismissals", Forgotten: table.HasText},
}
