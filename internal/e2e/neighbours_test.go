package e2e

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdk "go.temporal.io/sdk/client"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/starter"
)

// awaitBlocked waits until a query that mentions the text is waiting for a lock.
func awaitBlocked(t *testing.T, s *testenv.Server, text string) {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), s.Settings.Database.URL))(t)
	defer func() { assert.NoError(t, conn.Close(context.Background())) }()

	testenv.Eventually(t, "a query on "+text+" to wait", func() (waits bool) {
		require.NoError(t, conn.QueryRow(t.Context(), `
			SELECT EXISTS (SELECT FROM pg_stat_activity
				WHERE datname = current_database() AND wait_event_type = 'Lock' AND strpos(query, $1) > 0)`, text).Scan(&waits))
		return waits
	})
}

// holdMining starts a cycle, and stops it at the end of N2's mining: it has read the lessons, and stored nothing.
func holdMining(t *testing.T, s *testenv.Server) (cycleID string, release func()) {
	t.Helper()
	release = testdb.LockTable(t, s.Settings.Database.URL, "rankings")
	cycleID = must(s.Sleep(t.Context(), client.CycleRequest{}))(t).ID
	awaitBlocked(t, s, "rankings")
	return cycleID, release
}

func TestEditsDuringACycleNeitherWaitNorGetLost(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client, stumbles(0, 8, "pnpm vitest run")...)
	recovery := func(p client.Pattern) bool { return len(p.Avoid) > 0 }
	id := model.Filter(testenv.Patterns(t, s.Client), recovery)[0].ID

	must(s.Record(t.Context(), stumbles(8, 14, "pnpm vitest run")...))(t)
	cycleID, release := holdMining(t, s)
	var votes sync.WaitGroup
	for i := range 32 {
		votes.Go(func() {
			_, err := s.Feedback(t.Context(), id, client.Feedback{Person: string(rune('A' + i)), Helpful: true})
			assert.NoError(t, err)
		})
	}
	votes.Wait()
	release()

	require.Equal(t, client.Completed, awaitCycle(t, s.Client, cycleID, ended).Status)
	pattern := must(s.Pattern(t.Context(), id))(t)
	assert.Equal(t, 32, pattern.Evidence.Feedback.PeopleFor)
	assert.Equal(t, 14, pattern.Evidence.History.Tasks, "the night's evidence is kept too")

	must(s.Record(t.Context(), stumbles(14, 20, "pnpm vitest run")...))(t)
	cycleID, release = holdMining(t, s)
	ok(t, s.Client, "patterns", "retire", id)
	release()

	cycle := awaitCycle(t, s.Client, cycleID, ended)
	require.Equal(t, client.Completed, cycle.Status, cycle.Error)
	assert.Equal(t, 1, cycle.Phases[1].Counts["overruled"])
	assert.Equal(t, client.Retired, must(s.Pattern(t.Context(), id))(t).Status)
}

func TestRunsDeletedDuringACycleTeachNothing(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), stumbles(0, 8, "pnpm vitest run")...))(t)

	cycleID, release := holdMining(t, s)
	testdb.Exec(t, s.Settings.Database.URL, `DELETE FROM experiences`)
	release()

	assert.Equal(t, client.Completed, awaitCycle(t, s.Client, cycleID, ended).Status)
	assert.Empty(t, testenv.Patterns(t, s.Client))
}

func TestOneProjectsWritersLeaveConnectionsToOthers(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	release := testdb.LockTable(t, s.Settings.Database.URL, "disabled_agents")

	var writers sync.WaitGroup
	for range 64 {
		writers.Go(func() { assert.Zero(t, run(t, s.Client, "", "learn", "disable", "--agent", "a").status) })
	}
	awaitBlocked(t, s, "disabled_agents")

	soon, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for range 20 {
		_, err := s.In("other").Record(soon, client.Experience{AgentID: "a"})
		require.NoError(t, err)
	}

	release()
	writers.Wait()
}

func TestOtherPeoplesSchedulesAreLeftAlone(t *testing.T) {
	t.Parallel()
	target := testenv.Temporal(t)
	ours := testenv.Dial(t, target)
	schedules := ours.Client.ScheduleClient()
	must(schedules.Create(t.Context(), sdk.ScheduleOptions{
		ID: "nightly", Action: &sdk.ScheduleWorkflowAction{ID: "backup", Workflow: "Backup", TaskQueue: target.TaskQueue},
	}))(t)

	target.TaskQueue = "second"
	second := testenv.Dial(t, target)
	settings := config.Default().Schedule
	for _, s := range []*starter.Starter{ours, second, ours} {
		require.NoError(t, s.Reconcile(t.Context(), settings))
	}
	require.NoError(t, ours.Pause(t.Context(), "nightly", true))
	require.NoError(t, second.Pause(t.Context(), "idle", true))

	theirs := must(schedules.GetHandle(t.Context(), "nightly").Describe(t.Context()))(t).Schedule
	assert.Equal(t, "Backup", theirs.Action.(*sdk.ScheduleWorkflowAction).Workflow)
	assert.False(t, theirs.State.Paused)

	assert.Equal(t, "nightlearn-nightlearn-nightly", must(ours.Schedule(t.Context(), "nightly"))(t).ID)
	assert.Equal(t, "nightlearn-second-idle", must(second.Schedule(t.Context(), "idle"))(t).ID)
	idle := must(ours.Schedule(t.Context(), "idle"))(t)
	assert.Equal(t, "idle", idle.ID)
	assert.False(t, idle.Paused)
}
