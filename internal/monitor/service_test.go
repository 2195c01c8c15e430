package monitor_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestCyclesHaveACostOnlyAtAStatedPrice(t *testing.T) {
	for _, price := range []float64{0, 1e6} {
		f := testcore.New(t, func(c *config.Config) { c.Monitor.HourlyCost = price })
		f.Capture(t, testcore.Stumbles(6)...)
		f.Sleep(t)

		report := testdb.Must(f.Monitor.Report(t.Context(), f.Project, "morning"))(t)
		assert.Positive(t, report.New.Total)
		assert.Equal(t, price > 0, report.Metrics.System[len(report.Metrics.System)-1].Value != nil)
	}
}

func TestAnotherFeaturesItemCanBeDismissedAndBroughtBack(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, testcore.Stumbles(1)...)
	f.Monitor.OnInbox = append(f.Monitor.OnInbox, func(context.Context, *db.Project) ([]wire.InboxItem, error) { return []wire.InboxItem{{ID: "x"}}, nil })

	for _, isDismissed := range []bool{true, false} {
		testdb.Must(f.Monitor.SetDismissed(t.Context(), f.Project, "x", isDismissed))(t)
		inbox := testdb.Must(f.Monitor.Inbox(t.Context(), f.Project))(t)
		assert.Equal(t, isDismissed, inbox.Total == 0)
	}
}

// busyTemporal answers, but takes three seconds over a schedule.
type busyTemporal struct{ cycle.Workflows }

func (busyTemporal) CheckWorker(context.Context, bool) error { return nil }

func (busyTemporal) Schedule(ctx context.Context, name string) (wire.Schedule, error) {
	return wire.Schedule{Name: name}, throttle.Sleep(ctx, 3*time.Second)
}

func TestASlowScheduleDoesNotBreakTheLoop(t *testing.T) {
	f := testcore.New(t, func(c *config.Config) { c.Schedule.Mode = "time" })
	f.Capture(t, testcore.Stumbles(1)...)
	f.Cycles.Workflows = busyTemporal{}

	loop := testdb.Must(f.Monitor.LoopHealth(t.Context(), f.Project))(t)
	assert.True(t, loop.Closing, loop.Links)
}
