package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/monitor/figures"
	"github.com/nightlearn/nightlearn/internal/monitor/health"
	"github.com/nightlearn/nightlearn/internal/routing"
	"github.com/nightlearn/nightlearn/internal/run"
)

// Metrics returns the figures of a period that ends now.
func (p *Project) Metrics(ctx context.Context, period string) (wire.Metrics, error) {
	length, err := monitor.ParsePeriod(cmp.Or(period, "7d"))
	if err != nil {
		return wire.Metrics{}, err
	}
	return p.monitor.Metrics(ctx, p.db, length)
}

// Snapshots lists the stored figures of a period's days.
func (p *Project) Snapshots(ctx context.Context, period string) (wire.Page[wire.Metrics], error) {
	length, err := monitor.ParsePeriod(cmp.Or(period, "30d"))
	if err != nil {
		return wire.Page[wire.Metrics]{}, err
	}
	return whole(monitor.LoadSnapshots(ctx, p.db, time.Now().Add(-length)))
}

// Baselines lists them by agent type and task type.
func (p *Project) Baselines(ctx context.Context) (wire.Page[wire.Baseline], error) {
	tallies, err := run.TalliesFrom(ctx, p.db, time.Time{})
	return whole(figures.Baselines(tallies), err)
}

// NearMisses lists what came close to being a lesson.
func (p *Project) NearMisses(ctx context.Context) (wire.Page[wire.NearMiss], error) {
	return whole(lesson.NearMisses(ctx, p.db))
}

// Trends fits lines through a period's days.
func (p *Project) Trends(ctx context.Context, period, metric string) (wire.Trends, error) {
	length, err := monitor.ParsePeriod(cmp.Or(period, "30d"))
	if err != nil {
		return wire.Trends{}, err
	}
	return monitor.Trends(ctx, p.db, length, metric)
}

// Alerts brings the alerts up to date, and lists those that have not cleared, or all.
func (p *Project) Alerts(ctx context.Context, w Window, all bool) (wire.Page[wire.Alert], error) {
	if _, _, err := monitor.SyncAlerts(ctx, p.db); err != nil {
		return wire.Page[wire.Alert]{}, err
	}
	return monitor.ListAlerts(ctx, p.db, w, all)
}

// KnownAlerts is Alerts for a caller that has just brought them up to date, as LoopHealth does.
func (p *Project) KnownAlerts(ctx context.Context, w Window, all bool) (wire.Page[wire.Alert], error) {
	return monitor.ListAlerts(ctx, p.db, w, all)
}

// Acknowledge marks an alert as seen.
func (p *Project) Acknowledge(ctx context.Context, id string) (wire.Alert, error) {
	return monitor.Acknowledge(ctx, p.db, id)
}

// Summary makes a report.
func (p *Project) Summary(ctx context.Context, kind string) (wire.Summary, error) {
	return p.monitor.Report(ctx, p.db, cmp.Or(kind, "morning"))
}

// StoredSummaries lists the weekly reports.
func (p *Project) StoredSummaries(ctx context.Context, w Window) (wire.Page[wire.Summary], error) {
	return monitor.Reports(ctx, p.db, w)
}

// LoopHealth checks each link of the loop.
func (p *Project) LoopHealth(ctx context.Context) (wire.LoopHealth, error) {
	// The other links cannot be judged then, since that writes alerts.
	if err := p.checkRoom(ctx); errors.Is(err, model.ErrNoRoom) {
		disk := wire.Link{Name: "disk", State: health.Broken, Detail: "Nothing can be stored: " + err.Error() + ".", Remedy: health.MakeRoom}
		return wire.LoopHealth{Links: []wire.Link{disk}}, nil
	}

	alerts, vitals, errAlerts := monitor.SyncAlerts(ctx, p.db)
	routing, errRouting := routing.LoadView(ctx, p.db)
	if err := errors.Join(errAlerts, errRouting); err != nil {
		return wire.LoopHealth{}, err
	}

	loop := health.Loop{Now: time.Now(), Vitals: vitals, Alerts: alerts, DreamsOff: p.settings.Dream.Proposer == "off"}
	// Brief, so that a page still loads while Temporal is down.
	brief, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()

	links := append(loop.Links(), p.workerLink(brief), p.scheduleLink(brief))
	closing := !slices.ContainsFunc(links, func(l wire.Link) bool { return l.State == health.Broken })
	return wire.LoopHealth{Closing: closing, Links: links, Routing: routing}, nil
}

func (s *Service) workerLink(ctx context.Context) wire.Link {
	if err := s.Ready(ctx); err != nil {
		return wire.Link{Name: "worker", State: health.Broken, Detail: "No cycle can run: " + err.Error() + ".",
			Remedy: "Start `nightlearn worker` or `nightlearn up`. `nightlearn doctor` checks each service."}
	}
	return wire.Link{Name: "worker", State: health.OK, Detail: "A worker is polling task queue " + s.settings.Temporal.TaskQueue + "."}
}

func (s *Service) scheduleLink(ctx context.Context) wire.Link {
	link := wire.Link{Name: "schedules", State: health.Broken}
	if s.Unscheduled {
		link.State = health.Off
		link.Detail = "The demo starts its cycles by hand."
		return link
	}

	var on []string
	for _, name := range model.Without([]string{"nightly", "idle"}, map[string]string{"time": "idle", "idle": "nightly"}[s.settings.Schedule.Mode]) {
		schedule, err := s.starter.Schedule(ctx, name)
		if err != nil {
			link.Detail = "They cannot be read: " + err.Error() + "."
			link.Remedy = "Start Temporal, and then a worker."
			return link
		} else if !schedule.Paused {
			on = append(on, name+" "+schedule.When)
		}
	}

	if len(on) == 0 {
		link.Detail = "They are paused."
		link.Remedy = "Run `nightlearn schedule resume`."
	} else {
		link.State = health.OK
		link.Detail = "On: " + strings.Join(on, "; ") + "."
	}
	return link
}

// Totals spans all projects.
type Totals = monitor.Totals

// Totals counts them.
func (s *Service) Totals(ctx context.Context) (Totals, error) {
	return monitor.LoadTotals(ctx, s.store)
}
