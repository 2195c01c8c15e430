package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// shift returns a day's runs, of which the given share succeed.
func shift(daysAgo int, share float64) (runs []client.Experience) {
	for i := range 100 {
		runs = append(runs, client.Experience{
			ID: fmt.Sprint(daysAgo, "-", i), AgentType: "coder", TaskType: "web", Timestamp: time.Now().AddDate(0, 0, -daysAgo),
			Execution: client.Execution{Success: new(float64(i) < 100*share)},
		})
	}
	return runs
}

func TestAnEmptyProjectShowsNoFigures(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	for _, args := range [][]string{{"learn", "metrics"}, {"learn", "trends"}, {"learn", "baselines"}, {"learn", "alerts"}, {"report"}} {
		assert.NotRegexp(t, `\b(0|100)%|\b0\.0`, ok(t, s.Client, args...))
	}

	health := run(t, s.Client, "", "learning", "loop-health")
	assert.Equal(t, 1, health.status)
	assert.Contains(t, health.notice, "broken: capture\n")
	assert.Contains(t, run(t, s.Client, "", "learn", "metrics", "--period", "soon").notice, `period: "soon"`)
	assert.Contains(t, run(t, s.Client, "", "learn", "trends", "--metric", "joy").notice, "success, duration")
}

func TestAFallOpensAnAlertThatClears(t *testing.T) {
	t.Parallel()
	told := make(chan client.Alert, 10)
	calls := atomic.Int32{}
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var alert client.Alert
		if assert.NoError(t, json.NewDecoder(r.Body).Decode(&alert)) && calls.Add(1) > 1 {
			told <- alert
			return
		}
		w.WriteHeader(http.StatusBadGateway)
	}))

	t.Cleanup(webhook.Close)
	s := testenv.Start(t, func(c *config.Config) { c.Monitor.Every, c.Monitor.Webhook = 100*time.Millisecond, webhook.URL })
	ctx := t.Context()
	for daysAgo := 5; daysAgo > 1; daysAgo-- {
		testenv.Learn(t, s.Client, shift(daysAgo, 0.8)...)
	}

	assert.Contains(t, ok(t, s.Client, "learn", "alerts"), "No alerts")
	testenv.Learn(t, s.Client, shift(1, 0.4)...)
	opened := <-told
	assert.Equal(t, []string{"success_fell", "coder", "open"}, []string{opened.Kind, opened.Subject, opened.Status})
	assert.Contains(t, ok(t, s.Client, "learn", "alerts", "--ack", opened.ID), "acknowledged")
	assert.Contains(t, ok(t, s.Client, "report"), "fell by 40 points")

	testenv.Learn(t, s.Client, shift(0, 0.8)...)
	cleared := <-told
	assert.Equal(t, []string{opened.ID, "cleared"}, []string{cleared.ID, cleared.Status})
	assert.Empty(t, must(client.Collect(s.Alerts(ctx, false), 0))(t))

	must(s.SetOutcome(ctx, "5-99", client.LateOutcome{Success: new(true)}))(t)
	testenv.Learn(t, s.Client)
	first := must(s.Trends(ctx, "", "success"))(t).Trends[0].Points[0]
	assert.Equal(t, []any{100, 0.81}, []any{first.Runs, first.Value}, "an amended run counts once")
	assert.Contains(t, ok(t, s.Client, "learn", "baselines"), "coder web 81% of 99")
	assert.NotEmpty(t, must(client.Collect(s.Snapshots(ctx, ""), 0))(t))
}

func TestReportsKeepTextAsTextAndAreStoredWeekly(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client, stumbles(0, 30, "pnpm vitest run")...)
	hostile := must(s.AddPattern(t.Context(), client.NewPattern{Description: "<img src=x> [a](http://b.test)\n# \x1b[2J", Actions: []string{"x"}}))(t)
	ok(t, s.Client, "patterns", "retire", hostile.ID, "--reason", "too <b>odd")
	report := ok(t, s.Client, "report", "morning")
	assert.Contains(t, report, "## New lessons (3)")
	assert.Contains(t, report, "`pnpm vitest run`")
	assert.Regexp(t, `## Retired \(1\).*too \\<b>odd`, report)
	assert.Contains(t, report, `\<img src=x> \[a\](http\://b.test) \# \x1b\[2J`)
	assert.Equal(t, 1, fromJSON[client.Summary](t, ok(t, s.Client, "report", "quarterly", "--format", "json")).Retired.Total)

	ok(t, s.Client, "schedule", "trigger", "weekly-report")
	testenv.Eventually(t, "a stored report", func() bool {
		return strings.Contains(ok(t, s.Client, "report", "--stored", "1"), "# Weekly report for test")
	})

	ok(t, s.Client, "learning", "loop-health")
	ok(t, s.Client, "schedule", "pause")
	assert.Contains(t, run(t, s.Client, "", "learning", "loop-health").out, "nightlearn schedule resume")
}

func TestLoopHealthNamesAStoppedWorker(t *testing.T) {
	t.Parallel()
	d := deploy(t, 1)
	c := d.Client
	testenv.Learn(t, c, shift(0, 0.5)...)
	ok(t, c, "learning", "loop-health")
	doctor := func() string {
		output, err := binary(t, d.env, "doctor", "--url", d.URL).CombinedOutput()
		return fmt.Sprint(string(output), err)
	}
	assert.Regexp(t, `(?s)database +ok +PostgreSQL.*size +ok +[\d.]+ MB for .*temporal +ok.*worker +ok.*<nil>`, doctor())

	kill(t, d.workers[0])
	var health result
	testenv.Eventually(t, "a broken loop", func() bool { health = run(t, c, "", "learning", "loop-health"); return health.status == 1 })
	assert.Contains(t, health.notice, "broken: worker\n")
	assert.Contains(t, health.out, "Start `nightlearn worker`")
	assert.Contains(t, doctor(), "broken: worker\nexit status 1")
}

func TestDeployFilesUseExportedMetrics(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client, shift(0, 0.5)...)
	_, exported := send(t, http.MethodGet, s.URL+"/metrics", nil)
	assert.NotContains(t, exported, `"test"`, "no label names a project")

	for _, file := range []string{"alerts.yml", "grafana.json"} {
		names := regexp.MustCompile(`nightlearn_\w+`).FindAllString(string(must(os.ReadFile("../../deploy/"+file))(t)), -1)
		require.NotEmpty(t, names)
		for _, name := range names {
			assert.True(t, regexp.MustCompile(`(?m)^`+name+`[{ ]`).MatchString(exported), "%s uses %s", file, name)
		}
	}
}
