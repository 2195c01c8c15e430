package health_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/alerts"
	"github.com/nightlearn/nightlearn/internal/monitor/health"
)

var now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func TestAlertsAndTheLinksThatTheyBreak(t *testing.T) {
	ago := func(hours int) time.Time { return now.Add(-time.Duration(hours) * time.Hour) }
	for want, change := range map[[2]string]func(*model.Vitals){
		{"", ""}:                            func(v *model.Vitals) { v.LastCompleted, v.Backlog = ago(200), 5 }, // a quiet week has just ended
		{"", "capture"}:                     func(v *model.Vitals) { v.LastRun = ago(200) },
		{"", "consolidation"}:               func(v *model.Vitals) { v.Enabled = false },
		{"", "dreaming"}:                    func(v *model.Vitals) { v.Undreamed, v.LastDream, v.CutShortSince = true, ago(80), ago(60) },
		{"", "outcomes"}:                    func(v *model.Vitals) { v.LastRecall = time.Time{} },
		{"no_cycle", "consolidation"}:       func(v *model.Vitals) { v.LastCompleted, v.OldestWaiting, v.Backlog = ago(49), ago(40), 5 },
		{"failing_cycles", "consolidation"}: func(v *model.Vitals) { v.LastError = "disk full" },
		{"backlog", "consolidation"}:        func(v *model.Vitals) { v.Backlog, v.LeftBehind, v.LastIntake = 900, 400, 500 },
		{"open_recalls", "outcomes"}:        func(v *model.Vitals) { v.Recalls, v.Quoted = 50, 2 },
	} {
		v := model.Vitals{
			Enabled: true, CreatedAt: ago(500), LastRun: ago(1), OldestWaiting: ago(1), LastCompleted: ago(8), LastConsolidated: ago(8), LastDream: ago(8),
			FirstServed: ago(400), LastRecall: ago(1),
		}

		change(&v)
		var got [2]string
		raised := alerts.Check(now, v, nil, nil)
		for _, alert := range raised {
			got[0] += alert.Kind
		}

		for _, link := range (health.Loop{Now: now, Vitals: v, Alerts: raised}).Links() {
			if link.State == health.Broken {
				got[1] += link.Name
				require.NotEmpty(t, link.Remedy)
			}
		}
		assert.Equal(t, want, got)
	}
}

func TestACycleAfterAQuietWeekHasNotStoppedBeforeREM(t *testing.T) {
	lastWeek := now.AddDate(0, 0, -7)
	v := model.Vitals{Enabled: true, CreatedAt: lastWeek, LastRun: now, LastConsolidated: lastWeek, LastDream: lastWeek, Undreamed: true}
	assert.Equal(t, health.OK, health.Loop{Now: now, Vitals: v}.Links()[2].State, "it is still running")

	v.CutShortSince = now.Add(-time.Hour)
	assert.Equal(t, health.OK, health.Loop{Now: now, Vitals: v}.Links()[2].State, "it was woken once, an hour ago")
}
