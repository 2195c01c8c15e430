package run_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestRunsAreListedAndSearchedBeforeAndAfterACycle(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, testcore.Stumbles(3)...)

	for range 2 {
		found := testdb.Must(f.History.List(t.Context(), f.Project, db.Window{Limit: 10}, wire.RunFilter{Search: "stumble-2 missing script"}))(t)
		require.Len(t, found.Items, 1)
		assert.Equal(t, 1, found.Items[0].FailedSteps)
		f.Sleep(t)
	}

	similar := testdb.Must(f.Runs.Similar(t.Context(), f.Project, wire.SimilarRequest{Text: "Repair widget 1", K: 2}))(t)
	assert.Len(t, similar.Items, 2)
}

func TestALateCommitAndAnAmendmentAreNotSkipped(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, testcore.Stumbles(1)...)

	// A run gets its place in the order, and commits only after a later one has been taken in.
	err := f.Project.Transact(t.Context(), func(slow *db.Project) error {
		_, err := run.Insert(t.Context(), slow, []run.Row{{ID: "early", Agent: "a", Body: json.RawMessage(`{"agentType": "a"}`)}})
		f.Capture(t, model.Record{ID: "quick", AgentType: "a"})

		c := cycle.Request{Project: "test", ID: "first", Trigger: wire.Manual}
		testdb.Must(f.Phases.BeginCycle(t.Context(), c, ""))(t)
		pending := testdb.Must(run.Backlog(t.Context(), f.Project, c.ID, 10, 1<<20))(t)
		require.Len(t, pending, 2)

		require.NoError(t, run.Amend(t.Context(), f.Project, "quick", func(*run.Stored) error { return nil }))
		return errors.Join(err, run.MarkDigested(t.Context(), f.Project, pending))
	})
	require.NoError(t, err)

	assert.Equal(t, 2, f.Sleep(t)["runs"], "the early run and the amended one")
	first := testdb.Must(cycle.Load(t.Context(), f.Project, "first"))(t)
	assert.Equal(t, wire.Failed, first.Status, "it never ended, and another has begun")
}
