package e2e

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

var (
	record   = flag.Bool("record", false, "add the workflow histories that workflows/testdata lacks")
	projects = flag.Int("projects", 105, "how many projects the long night has")
)

// temporal runs the Temporal CLI in a server's namespace.
func temporal(t *testing.T, s *testenv.Server, args ...string) string {
	t.Helper()
	args = append(args, "--address", s.Target.Address, "--namespace", s.Target.Namespace)
	output, err := exec.CommandContext(t.Context(), must(localstack.TemporalCLI(t.Context(), os.Stderr))(t), args...).CombinedOutput()
	require.NoError(t, err, "%v: %s", args, output)
	return string(output)
}

// keepHistory records a finished workflow for the replay test. A recorded history is never replaced.
func keepHistory(t *testing.T, s *testenv.Server, name, workflowID string) {
	t.Helper()
	path := filepath.Join("..", "..", "workflows", "testdata", name+".json")
	if _, err := os.Stat(path); *record && err != nil {
		history := temporal(t, s, "workflow", "show", "--workflow-id", workflowID, "--follow", "--output", "json")
		history = regexp.MustCompile(`"(identity|name)": "[^"]*`+regexp.QuoteMeta(must(os.Hostname())(t))+`[^"]*"`).ReplaceAllString(history, `"$1": "worker"`)
		write(t, path, history)
	}
}

type firing struct {
	Execution struct{ WorkflowID string }
	Status    string
}

// nights waits until the schedules have fired n times and each firing has ended.
func nights(t *testing.T, s *testenv.Server, n int) (all []firing) {
	t.Helper()
	testenv.Eventually(t, "the nights to end", func() bool {
		time.Sleep(200 * time.Millisecond)
		all = fromJSON[[]firing](t, temporal(t, s, "workflow", "list", "--query", "WorkflowType='Night'", "--output", "json"))
		return len(all) >= n && !slices.ContainsFunc(all, func(f firing) bool { return strings.HasSuffix(f.Status, "RUNNING") })
	})
	return all
}

func TestTheTemporalCLIOperatesCycles(t *testing.T) {
	s := testenv.Start(t)
	c := s.In("default")
	must(c.Record(t.Context(), stumbles(0, 8, "make check")...))(t)
	unlock := testdb.LockTable(t, s.Settings.Database.URL, tableOf[client.N2])
	temporal(t, s, "workflow", "start", "--type", "SleepCycle", "--task-queue", "nightlearn", "--workflow-id", "by-hand")
	testenv.Eventually(t, "the cycle to be listed", func() bool { return len(testenv.Cycles(t, c)) == 1 })
	id := testenv.Cycles(t, c)[0].ID
	awaitCycle(t, c, id, reached(client.N2))

	status := temporal(t, s, "workflow", "query", "--workflow-id", "sleep-default", "--name", "status")
	assert.Contains(t, status, `"phase":"N2Process"`)
	assert.Contains(t, status, `"runs":8`)
	assert.Contains(t, temporal(t, s, "workflow", "metadata", "--workflow-id", "sleep-default"), "took in 8 runs")

	testenv.Eventually(t, "the search attributes", func() bool {
		return strings.Contains(temporal(t, s, "workflow", "list", "--query", "NightlearnProject='default' AND NightlearnPhase='N2Process'"), "sleep-default")
	})
	temporal(t, s, "workflow", "signal", "--workflow-id", "by-hand", "--name", "wake")
	assert.Equal(t, client.Woken, awaitCycle(t, c, id, ended).Status)
	keepHistory(t, s, "v1-woken", "sleep-default")
	keepHistory(t, s, "v1-handover", "by-hand")

	// A second start finds the project asleep, and queues behind it. A wake's payload may be anything.
	id = must(c.Sleep(t.Context(), client.CycleRequest{}))(t).ID
	awaitCycle(t, c, id, reached(client.N2))
	assert.Contains(t, temporal(t, s, "workflow", "execute", "--type", "SleepCycle", "--task-queue", "nightlearn", "--workflow-id", "second"), `"handedTo":"sleep-default"`)
	temporal(t, s, "workflow", "signal", "--workflow-id", "sleep-default", "--name", "wake", "--input", `"deploy"`)
	assert.Equal(t, "deploy", awaitCycle(t, c, id, ended).WokenBy.Reason)

	unlock()
	testenv.Eventually(t, "the queued cycle", func() bool { return testenv.Cycles(t, c)[0].Status == client.Completed })
	keepHistory(t, s, "v1-queued", "second")
	keepHistory(t, s, "v1-completed", "sleep-default")

	must(c.Record(t.Context(), stumbles(8, 9, "make check")...))(t)
	temporal(t, s, "schedule", "trigger", "--schedule-id", "nightly")
	keepHistory(t, s, "v1-night", nights(t, s, 1)[0].Execution.WorkflowID)
	assert.Equal(t, client.Nightly, testenv.Cycles(t, c)[0].Trigger)
}

func TestSchedulesFollowTheSettings(t *testing.T) {
	s := testenv.Start(t, func(c *config.Config) { c.Schedule.At, c.Schedule.TimeZone = "02:00", "America/New_York" })
	// The server's own calendar must give a time on the day that the clock skips 02:00.
	day := time.Date(time.Now().Year()+1, time.March, 8, 0, 0, 0, 0, time.UTC)
	day = day.AddDate(0, 0, (7-int(day.Weekday()))%7)
	assert.Equal(t, []time.Time{day.Add(7 * time.Hour)}, testenv.ScheduledTimes(t, s.Target, "nightly", day, day.AddDate(0, 0, 1)))

	ok(t, s.Client, "schedule", "pause", "nightly")
	assert.Contains(t, run(t, s.Client, "", "doctor").out, "The schedule nightly is paused.")
	s.Restart(t, func(c *config.Config) { c.Schedule.At, c.Schedule.Days = "04:30", []int{1} })
	testenv.Eventually(t, "the new time", func() bool {
		return strings.Contains(ok(t, s.Client, "schedule", "show"), "nightly paused - - at 04:30 America/New_York Mon")
	})
	ok(t, s.Client, "schedule", "resume")
	next := must(client.Collect(s.Schedules(t.Context()), 0))(t)[0].Next[0].In(must(time.LoadLocation("America/New_York"))(t))
	assert.Equal(t, "Mon 04:30", next.Format("Mon 15:04"))

	s.Restart(t, func(c *config.Config) { c.Schedule.Mode = "idle" })
	testenv.Eventually(t, "no more nights", func() bool { return len(must(client.Collect(s.Schedules(t.Context()), 0))(t)[0].Next) == 0 })
}

func TestMissedNightsAreCaughtUpOnce(t *testing.T) {
	s := testenv.Start(t, func(c *config.Config) { c.Schedule.MinInterval = 0 })
	// A backfill fires the schedule for past times, as Temporal does when it has been off.
	catchUp := func(from, to int) {
		at := func(days int) string { return time.Now().AddDate(0, 0, -days).Format(time.RFC3339) }
		temporal(t, s, "schedule", "backfill", "--schedule-id", "nightly", "--start-time", at(from), "--end-time", at(to), "--overlap-policy", "BufferAll")
	}

	must(s.Record(t.Context(), stumbles(0, 1, "make check")...))(t)
	catchUp(3, 2)
	nights(t, s, 1)
	must(s.Record(t.Context(), stumbles(1, 2, "make check")...))(t)
	catchUp(2, 0)
	nights(t, s, 3)
	assert.Len(t, testenv.Cycles(t, s.Client), 1)

	ok(t, s.Client, "schedule", "trigger")
	nights(t, s, 4)
	assert.Len(t, testenv.Cycles(t, s.Client), 2, "a person's trigger takes no date")
}

func TestAnIdleMachineNapsUntilATaskComes(t *testing.T) {
	s := testenv.Start(t, func(c *config.Config) {
		// No load reaches 101%, so the machine is idle whatever else it is running.
		c.Schedule.Mode = "hybrid"
		c.Idle.CPU = 101
		c.Idle.Memory = 101
		c.Idle.For = 0
		c.Idle.CheckEvery = 50 * time.Millisecond
	})

	quiet := func(cycles int, why string) {
		t.Helper()
		time.Sleep(10 * s.Settings.Idle.CheckEvery)
		require.Len(t, testenv.Cycles(t, s.Client), cycles, why)
	}

	nap := func(n int) client.Cycle {
		testenv.Eventually(t, "a nap", func() bool { return len(testenv.Cycles(t, s.Client)) == n })
		return awaitCycle(t, s.Client, testenv.Cycles(t, s.Client)[0].ID, reached(client.N3))
	}

	ok(t, s.Client, "agents", "register", "coder-1", "coder", "--capabilities", "editing")
	quiet(0, "there are no new runs")
	ok(t, s.Client, "agents", "busy", "coder-1")
	unlock := testdb.LockTable(t, s.Settings.Database.URL, tableOf[client.N3])
	must(s.Record(t.Context(), stumbles(0, 8, "make check")...))(t)
	quiet(0, "an agent is busy")
	ok(t, s.Client, "schedule", "pause", "idle")
	ok(t, s.Client, "agents", "idle", "coder-1")
	quiet(0, "the schedule is paused")
	assert.Empty(t, nights(t, s, 0), "looking for idleness leaves no workflows")

	ok(t, s.Client, "schedule", "resume")
	first := nap(1)
	assert.Equal(t, client.Idle, first.Trigger)
	ok(t, s.Client, "agents", "busy", "coder-1", "--seconds", "1")
	assert.Equal(t, "coder-1", awaitCycle(t, s.Client, first.ID, ended).WokenBy.AgentID)

	second := nap(2) // once the mark has expired
	assert.Equal(t, client.N3, second.Phases[0].Name, "it goes on where the last was woken")
	must(s.Recall(t.Context(), client.RecallRequest{AgentType: "coder"}))(t)
	assert.Equal(t, client.Woken, awaitCycle(t, s.Client, second.ID, ended).Status)
	unlock()
	assert.Equal(t, client.Completed, awaitCycle(t, s.Client, nap(3).ID, ended).Status)
	must(s.Record(t.Context(), stumbles(8, 9, "make check")...))(t)
	quiet(3, "the last cycle was less than an hour ago")
}
