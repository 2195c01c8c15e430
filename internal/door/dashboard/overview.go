package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/reader"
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

	// The receipt takes about as long as all the rest, so it is read beside that.
	var receipt receipt
	var beside errgroup.Group
	beside.Go(func() (err error) {
		receipt, err = receiptOf(ctx, p)
		return err
	})

	news, errNews := p.Monitor.News(ctx, p.Project, time.Now().Add(-length), shownNews)
	worth, errWorth := p.Monitor.Worth(ctx, p.Project)
	trends, errTrends := monitor.TrendsOver(ctx, p.Project, "30d", "success")
	counts, errCounts := lesson.Counts(ctx, p.Project, lesson.Filter{})
	backlog, errBacklog := run.BacklogSize(ctx, p.Project)
	stall := stallOf(ctx, p, last.Items, isRunning)

	// Judging the loop brings the alerts up to date.
	loop, errLoop := p.Monitor.LoopHealth(ctx, p.Project)
	alerts, errAlerts := monitor.ListAlerts(ctx, p.Project, db.Window{Limit: perPage}, false)
	errReceipt := beside.Wait()

	return data{
		"Last": last.Items, "Backlog": backlog, "Worth": worth, "Receipt": receipt, "Stall": stall, "Counts": counts, "Loop": loop,
		"News": news, "Since": since, "Periods": periods,
		"Trends": model.Filter(trends.Trends, func(t wire.Trend) bool { return len(t.Points) > 1 }),
		"Alerts": model.Filter(alerts.Items, func(a wire.Alert) bool { return a.Status == "open" }),
	}, cmp.Or(errNews, errWorth, errTrends, errCounts, errBacklog, errLoop, errAlerts, errReceipt)
}

// receipt is what the overview leads with.
type receipt struct {
	Caught wire.Caught
	// Checked counts the rules that have checks.
	Checked int
	// Repeats count those of the last week, and MostSaid has what the user said in the most conversations.
	Repeats  wire.Repeats
	MostSaid []wire.Pattern
	// Waiting counts what the user said that may be a preference, and is in the inbox.
	Waiting int
	Costs   boundedCosts
}

func receiptOf(ctx context.Context, p *scope) (r receipt, err error) {
	const shownSaid = 2

	var errCaught, errRepeats, errCosts error
	r.Caught, errCaught = p.Rules.Caught(ctx, p.Project, time.Time{})
	r.Repeats, errRepeats = reader.Repeats(ctx, p.Project, time.Now().Add(-monitor.Week))
	r.Costs, errCosts = costsFrom(ctx, p, time.Time{})

	lessons, errLessons := p.Monitor.Lessons(ctx, p.Project)
	r.Checked = len(model.Filter(lessons, func(l *model.Lesson) bool { return len(l.Checks) > 0 && l.Status != wire.Retired }))

	said := model.Filter(lessons, func(l *model.Lesson) bool { return len(l.Said) > 0 })
	r.Waiting = len(model.Filter(said, func(l *model.Lesson) bool { return l.Status == wire.Held }))
	said = model.Filter(said, func(l *model.Lesson) bool { return len(l.Said) > 1 && (l.Status.Served() || l.IsInFile()) })
	slices.SortStableFunc(said, func(a, b *model.Lesson) int { return len(b.Said) - len(a.Said) })
	r.MostSaid = model.Public(said[:min(len(said), shownSaid)])
	return r, cmp.Or(errCaught, errRepeats, errCosts, errLessons)
}
