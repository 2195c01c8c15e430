package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/run"
)

// shownNews is how many lessons the overview names.
const shownNews = 6

// period is a span of time that ends now, by the name that the service knows.
type period struct {
	Name, Label string
	length      time.Duration
}

var periods = []period{{"24h", "24 hours", 24 * time.Hour}, {"7d", "7 days", 7 * 24 * time.Hour}, {"30d", "30 days", 30 * 24 * time.Hour}}

// periodSince returns the shortest period that has the last cycle, so that a Monday shows what Saturday's found.
func periodSince(last []wire.Cycle) string {
	covers := func(p period) bool { return len(last) == 0 || time.Since(last[0].CreatedAt) < p.length }
	return periods[max(0, slices.IndexFunc(periods, covers))].Name
}

func loadOverview(ctx context.Context, p *scope, r *http.Request) (data, error) {
	last, err := p.Cycles.List(ctx, p.Project, db.Window{Limit: 1}, "")
	if err != nil {
		return nil, err
	}

	since := cmp.Or(r.Form.Get("since"), periodSince(last.Items))
	length, errPeriod := monitor.ParsePeriod(since)
	if errPeriod != nil {
		return nil, errPeriod
	}

	news, errNews := p.Monitor.News(ctx, p.Project, time.Now().Add(-length), shownNews)
	worth, errWorth := p.Monitor.Worth(ctx, p.Project)
	caught, errCaught := p.Rules.Caught(ctx, p.Project, time.Time{})
	counts, errCounts := lesson.Counts(ctx, p.Project, lesson.Filter{})
	backlog, errBacklog := run.BacklogSize(ctx, p.Project)
	trends, errTrends := monitor.TrendsOver(ctx, p.Project, "30d", "success")

	// Judging the loop brings the alerts up to date.
	loop, errLoop := p.Monitor.LoopHealth(ctx, p.Project)
	alerts, errAlerts := monitor.ListAlerts(ctx, p.Project, db.Window{Limit: perPage}, false)

	return data{
		"Last": last.Items, "Backlog": backlog, "Worth": worth, "Caught": caught, "Counts": counts, "Loop": loop,
		"News": news, "Since": since, "Periods": periods,
		"Trends": model.Filter(trends.Trends, func(t wire.Trend) bool { return len(t.Points) > 1 }),
		"Alerts": model.Filter(alerts.Items, func(a wire.Alert) bool { return a.Status == "open" }),
	}, cmp.Or(errNews, errWorth, errCaught, errCounts, errBacklog, errTrends, errLoop, errAlerts)
}

// loadInbox needs nothing, since every page has the inbox.
func loadInbox(context.Context, *scope, *http.Request) (data, error) { return data{}, nil }

// InboxMark changes when an item comes, goes, or gets a new version.
func (v *view) InboxMark() string {
	var parts []string
	for _, item := range v.Inbox.Items {
		parts = append(parts, item.ID)
		if item.Pattern != nil {
			parts = append(parts, fmt.Sprint(item.Pattern.Version))
		}
	}
	return model.Hash(parts...)
}

func setDismissed(isDismissed bool) func(context.Context, *scope, *http.Request) (string, error) {
	return func(ctx context.Context, p *scope, r *http.Request) (string, error) {
		_, err := p.Monitor.SetDismissed(ctx, p.Project, r.PathValue("id"), isDismissed)
		return "inbox", err
	}
}

// writeQuery fills in the form for a new lesson from a near miss: with its error, or with the command that came close to a practice.
func writeQuery(miss wire.NearMiss) template.URL {
	query := url.Values{"back": {"inbox"}}
	if parts := render.Spans(miss.Message); miss.Error == "" && len(parts) > 1 {
		query.Set("actions", parts[1])
	} else {
		query.Set("error", miss.Error)
	}
	return template.URL(query.Encode())
}
