package e2e

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/sys/calendar"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/workflows"
)

func TestTerminatedWorkflowsDoNotStayRunning(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	temporal := testenv.Dial(t, s.Target).Client

	testdb.LockTable(t, s.Settings.Database.URL, tableOf[client.N2])
	cycleID := must(s.Sleep(t.Context(), client.CycleRequest{}))(t).ID
	awaitCycle(t, s.Client, cycleID, reached(client.N2))
	require.NoError(t, temporal.TerminateWorkflow(t.Context(), "sleep-test", "", "test"))
	ok(t, s.Client, "wake")
	assert.Equal(t, client.Failed, testenv.Cycles(t, s.Client)[0].Status)

	goalID := must(s.Pursue(t.Context(), client.PursuitRequest{GoalName: "fleet-learned", Stepped: true}))(t).ID
	awaitPursuit(t, s.Client, goalID, func(p *client.Pursuit) bool { return len(p.Plans) == 1 })
	require.NoError(t, temporal.TerminateWorkflow(t.Context(), workflows.PursuitID(goalID), "", "test"))
	assert.Contains(t, run(t, s.Client, "", "plan", "cancel", goalID).notice, "has ended as failed")
	assert.Equal(t, "its workflow ended without a result", must(s.Pursuit(t.Context(), goalID))(t).Reason)
}

func TestAWakeReachesTheCyclesOfANight(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), client.Experience{AgentID: "a"}))(t)
	testdb.LockTable(t, s.Settings.Database.URL, tableOf[client.N2])

	ok(t, s.Client, "schedule", "trigger")
	awaitBlocked(t, s, "topics")
	var night string
	testenv.Eventually(t, "the night to be listed", func() bool {
		schedule := must(testenv.Dial(t, s.Target).Client.ScheduleClient().GetHandle(t.Context(), "nightly").Describe(t.Context()))(t)
		for _, action := range schedule.Info.RecentActions {
			night = action.StartWorkflowResult.WorkflowID
		}
		return night != ""
	})
	temporal(t, s, "workflow", "signal", "--workflow-id", night, "--name", "wake", "--input", `"deploy"`)

	cycle := awaitCycle(t, s.Client, testenv.Cycles(t, s.Client)[0].ID, ended)
	assert.Equal(t, &client.Wake{Reason: "deploy"}, cycle.WokenBy)
	keepHistory(t, s, "v2-night-woken", night)
	keepHistory(t, s, "v2-woken", "sleep-test")
}

func TestGoalsThatNeedACycleWorkInAndBehindOne(t *testing.T) {
	t.Parallel()
	plans := write(t, filepath.Join(t.TempDir(), "plans.yaml"), "test: {dir: .}\n")
	s := testenv.Start(t, func(c *config.Config) {
		c.Plans.File = plans
		c.Plans.NightlyGoals = []string{"fleet-learned"}
	})
	testenv.Learn(t, s.Client)

	db := must(db.Open(t.Context(), s.Settings.Database.URL))(t)
	defer db.Close()
	due := must(cycle.Due(t.Context(), db, cycle.DueQuery{MinInterval: time.Hour, Always: []string{"test"}, Limit: 1}))(t)
	assert.Equal(t, []string{"test"}, due, "a cycle has just run, and the goals have not")

	// The night and a person's goal both find the project asleep.
	release := testdb.LockTable(t, s.Settings.Database.URL, tableOf[client.N2])
	awaitCycle(t, s.Client, must(s.Sleep(t.Context(), client.CycleRequest{}))(t).ID, reached(client.N2))
	ok(t, s.Client, "schedule", "trigger")
	night := nights(t, s, 1)[0].Execution.WorkflowID
	byHand := must(s.Pursue(t.Context(), client.PursuitRequest{GoalName: "fleet-learned"}))(t).ID
	awaitPursuit(t, s.Client, byHand, func(p *client.Pursuit) bool { return len(p.Steps) > 0 })
	release()

	awaitPursuit(t, s.Client, byHand, over)
	pursuits := must(client.Collect(s.Pursuits(t.Context()), 0))(t)
	require.Len(t, pursuits, 2)
	for _, pursuit := range pursuits {
		assert.Equal(t, []string{"run-sleep-cycle succeeded", "list-lessons succeeded"}, story(pursuit))
	}
	keepHistory(t, s, "v2-night-queues", night)
}

// Temporal fires twice in a repeated hour, so each firing is put to the claim that a night makes.
func TestEachDateHasOneNightAcrossBothClockChanges(t *testing.T) {
	t.Parallel()
	pool := testdb.Open(t)
	target := testenv.Temporal(t)
	schedules := testenv.Dial(t, target)

	year := time.Now().Year()
	for zone, at := range map[string]string{"America/New_York": "01:30", "Europe/Berlin": "02:30", "America/Chicago": "02:00", "Australia/Lord_Howe": "02:15"} {
		settings := config.Default().Schedule
		settings.TimeZone = zone
		settings.At = at
		nights := must(calendar.New(settings))(t)
		require.NoError(t, schedules.Reconcile(t.Context(), settings))

		// Each zone gets a year of its own, since a database has one night for each date.
		year++
		from := time.Date(year, time.January, 1, 0, 0, 0, 0, nights.Zone)
		to := from.AddDate(1, 0, 0)
		var firings []time.Time
		testenv.Eventually(t, "the schedule of "+zone, func() bool {
			firings = testenv.ScheduledTimes(t, target, "nightly", from, to)
			return len(firings) > 0 && nights.IsStart(firings[0])
		})

		granted := 0
		for _, firing := range firings {
			require.True(t, nights.IsStart(firing), "%s would count as a trigger by hand", firing.In(nights.Zone))
			if must(cycle.ClaimNight(t.Context(), pool, nights.Date(firing), firing.String()))(t) {
				granted++
			}
		}
		assert.Equal(t, to.AddDate(0, 0, -1).YearDay(), granted, zone)
	}
}
