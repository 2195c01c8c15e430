// Package monitor watches a project: its figures, reports, alerts, health and inbox.
package monitor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/alerts"
	"github.com/nightlearn/nightlearn/internal/monitor/figures"
	"github.com/nightlearn/nightlearn/internal/monitor/recurring"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	// Day is the period of a snapshot and of the morning report.
	Day = 24 * time.Hour
	// Week is the period of the figures, unless another is asked for.
	Week = 7 * Day
	// Listed is the most items of each kind in a report or in the inbox.
	Listed = 50
	// KeptProjects is how many results of each slow load are kept.
	KeptProjects = 6
)

var reportDays = map[string]time.Duration{"morning": 1, "weekly": 7, "monthly": 30, "quarterly": 90}

// Service is safe for concurrent use. It keeps the loads that are too slow to repeat for every look at a dashboard.
type Service struct {
	Settings *config.Config
	Pool     *db.Pool
	Cycles   *cycle.Service
	// Unscheduled says that no schedule is meant to be there, as in the demo.
	Unscheduled bool
	// CheckDisk, if set, looks at the disk of a database on this machine. It works while that database is down.
	CheckDisk func() error

	// These let other features add to a report, to the health check and to the inbox, and do a chore at each watch.
	OnReport []func(context.Context, *db.Project, *wire.Summary) error
	OnHealth []func(context.Context, *db.Project, *wire.LoopHealth) error
	OnInbox  []func(context.Context, *db.Project) ([]wire.InboxItem, error)
	OnWatch  []func(context.Context, *db.Project) error

	shelves memo[db.LessonsEdition, shelf]
	worths  memo[db.RunsEdition, wire.Worth]
	impacts memo[impactEdition, figures.Impact]
	records memo[db.RunsEdition, *recurring.Record]
}

var periodForm = lazyregexp.New(`^([1-9]\d{0,3})([hdw]?)$`)

// ParsePeriod reads hours, days or weeks. A bare number is days.
func ParsePeriod(text string) (time.Duration, error) {
	parts := periodForm.FindStringSubmatch(text)
	if parts == nil {
		return 0, model.Errorf(model.ErrInvalid, "period: %q is not one such as 12h, 7d or 4w", model.Shorten(text, 40))
	}
	n, err := strconv.Atoi(parts[1])
	return time.Duration(n) * map[string]time.Duration{"h": time.Hour, "": Day, "d": Day, "w": 7 * Day}[parts[2]], err
}

// Metrics computes the figures of the period that ends now.
func (s *Service) Metrics(ctx context.Context, p *db.Project, length time.Duration) (wire.Metrics, error) {
	now := time.Now().UTC()
	period := figures.Period{From: now.Add(-length), To: now, HourlyCost: s.Settings.Monitor.HourlyCost}

	var errLessons, errImpact, errTallies, errCycles error
	period.Lessons, errLessons = s.Lessons(ctx, p)
	period.Impact, errImpact = s.impact(ctx, p, period.From, length)
	period.Tallies, errTallies = run.TalliesFrom(ctx, p, period.From)
	period.Cycles, errCycles = cycleCosts(ctx, p, period.From)

	changed, errChanged := changedSince(ctx, p, period.From)
	period.New = changed.New
	return period.Metrics(), errors.Join(errLessons, errImpact, errTallies, errCycles, errChanged)
}

// Report makes the morning, weekly, monthly or quarterly report.
func (s *Service) Report(ctx context.Context, p *db.Project, kind string) (wire.Summary, error) {
	kind = cmp.Or(kind, "morning")
	metrics, errMetrics := s.Metrics(ctx, p, reportDays[kind]*Day)
	changes, errChanges := loadChanges(ctx, p, metrics.From, Listed)
	_, _, errSync := syncAlerts(ctx, p)
	alerts, errAlerts := ListAlerts(ctx, p, db.Window{Limit: Listed}, false)
	nearMisses, errNear := lesson.NearMisses(ctx, p)
	worth, errWorth := s.Worth(ctx, p)

	public := func(c Change) wire.Changes {
		return wire.Changes{Total: c.Total, Patterns: model.Public(c.Lessons)}
	}
	summary := wire.Summary{
		Project: p.Name, Kind: kind, Metrics: metrics, Alerts: alerts.Items, NearMisses: nearMisses, Worth: &worth,
		New: public(changes["new"]), Proven: public(changes["proven"]), Retired: public(changes["retired"]),
	}

	err := errors.Join(errMetrics, errChanges, errSync, errAlerts, errNear, errWorth)
	for _, add := range s.OnReport {
		err = errors.Join(err, add(ctx, p, &summary))
	}
	return summary, err
}

// syncAlerts opens and clears a project's alerts, and returns those that hold with the vitals behind them.
func syncAlerts(ctx context.Context, p *db.Project) ([]wire.Alert, model.Vitals, error) {
	vitals, errVitals := Vitals(ctx, p)
	tallies, errTallies := run.LatestTallies(ctx, p, alerts.WatchedNights)
	goneBad, errGoneBad := GoneBad(ctx, p, time.Now().Add(-alerts.Week))
	if err := errors.Join(errVitals, errTallies, errGoneBad); err != nil {
		return nil, vitals, err
	}
	raised := alerts.Check(time.Now(), vitals, tallies, goneBad)
	return raised, vitals, saveAlerts(ctx, p, raised)
}

// measured are the metrics whose days come from the runs themselves. Those of any other figure come from its snapshots.
var measured = []struct {
	name     string
	quantity model.Quantity
	unit     wire.Unit
}{{"success", model.Score, wire.Share}, {"duration", model.Duration, wire.Milliseconds}, {"cost", model.Cost, wire.Dollars}}

// Trends fits one metric, a group of figures, or given "" those that runs record. It also fits each agent type's success.
func Trends(ctx context.Context, p *db.Project, length time.Duration, metric string) (wire.Trends, error) {
	from := time.Now().Add(-length)
	trends := wire.Trends{Agents: []wire.Trend{}}
	tallies, errTallies := run.TalliesFrom(ctx, p, from)
	snapshots, errSnapshots := loadSnapshots(ctx, p, from)
	if err := errors.Join(errTallies, errSnapshots); err != nil {
		return trends, err
	}

	var names []string
	for _, m := range measured {
		names = append(names, m.name)
		if metric == "" || metric == m.name {
			trends.Trends = append(trends.Trends, figures.Fit(m.name, m.unit, figures.Daily(tallies, m.quantity)))
		}
	}

	for g, group := range (figures.Period{}).Metrics().Groups() {
		for _, figure := range group.Figures {
			names = append(names, figure.Name)
			if metric == figure.Name || strings.EqualFold(metric, group.Name) {
				trends.Trends = append(trends.Trends, figures.Fit(figure.Name, figure.Unit, history(snapshots, g, figure.Name)))
			}
		}
	}

	if len(trends.Trends) == 0 {
		return trends, model.Errorf(model.ErrInvalid, "metric: %q is not a group's name, or one of %s", model.Shorten(metric, 40), strings.Join(names, ", "))
	}
	byAgent := model.GroupBy(tallies, func(t model.Tally) string { return t.Agent })
	for _, agent := range model.SortedKeys(byAgent) {
		trend := figures.Fit("success", wire.Share, figures.Daily(byAgent[agent], model.Score))
		trend.AgentType = agent
		trends.Agents = append(trends.Agents, trend)
	}

	return trends, nil
}

func history(snapshots []wire.Metrics, group int, name string) (points []wire.Point) {
	for _, snapshot := range slices.Backward(snapshots) {
		for _, f := range snapshot.Groups()[group].Figures {
			if f.Name == name && f.Value != nil {
				points = append(points, wire.Point{Day: snapshot.To.Truncate(Day), Value: *f.Value})
			}
		}
	}
	return points
}
