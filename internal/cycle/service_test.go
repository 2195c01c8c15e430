package cycle_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestACycleLearnsOnceFromItsRuns(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, testcore.Stumbles(6)...)

	assert.Positive(t, f.Sleep(t)["admitted"])
	assert.Zero(t, f.Sleep(t)["admitted"])

	status := testdb.Must(f.Cycles.Status(t.Context(), f.Project, ""))(t)
	assert.Equal(t, []int{6, 0}, []int{status.Runs, status.Backlog})
}

func TestAFailureNamesWhatWasBeingDone(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, testcore.Stumbles(3)...)
	f.Phases.AfterReplay = append(f.Phases.AfterReplay, func(ctx context.Context, cp *cycle.Checkpoint, _ cycle.Material) error {
		return cp.Exec(ctx, "write too early", `DELETE FROM runs WHERE project = $1`)
	})

	c := cycle.Request{Project: "test", ID: "c", Trigger: wire.Manual}
	testdb.Must(f.Phases.BeginCycle(t.Context(), c, ""))(t)
	testdb.Must(f.Phases.N1Capture(t.Context(), c))(t)
	_, err := f.Phases.N2Process(t.Context(), c)
	require.ErrorContains(t, err, "replay the runs: write too early: ERROR: cannot execute DELETE in a read-only transaction")
}

func TestTheSweepFollowsEachRetention(t *testing.T) {
	f := testcore.New(t, func(c *config.Config) { c.Retention = config.Retention{RunDays: 10, MetricDays: 5} })
	f.Capture(t, testcore.Stumbles(4)...)
	f.Sleep(t)

	for _, wanted := range []int{0, 4} {
		f.Age(t, "experiences", "received_at", 6)
		f.Age(t, "cycles", "ended_at", 6)
		assert.Equal(t, wanted, f.Sleep(t)["sweptRuns"])

		cycles := testdb.Must(f.Cycles.List(t.Context(), f.Project, db.Window{Limit: 10}, ""))(t)
		assert.Len(t, cycles.Items, 1)
	}
}

func TestOnlyTheLatestRunsOfHistoryAreMinedAgain(t *testing.T) {
	f := testcore.New(t, func(c *config.Config) { c.Learning.HistoryRuns = 100 })
	runs := testcore.Stumbles(151)
	f.Capture(t, runs[:150]...)
	f.Sleep(t)

	f.Capture(t, runs[150])
	assert.InDelta(t, 100, f.Sleep(t)["runs"], 1)
}

func TestAnAgentIsBusyForAsLongAsTheSettingsSay(t *testing.T) {
	f := testcore.New(t, func(c *config.Config) { c.Idle.BusyFor = time.Hour })

	busy := testdb.Must(f.Cycles.MarkBusy(t.Context(), f.Project, "a", wire.Busy{}))(t)
	assert.WithinDuration(t, time.Now().Add(time.Hour), *busy.BusyUntil, time.Minute)

	idle := testdb.Must(cycle.MarkIdle(t.Context(), f.Project, "a"))(t)
	assert.Nil(t, idle.BusyUntil)
}
