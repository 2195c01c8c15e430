package run

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestLoadedRunsAreBoundedOverAllTaskTypes(t *testing.T) {
	ctx := t.Context()

	p := testdb.Open(t).Project("p")

	// Ten task types have one run each, and then one has ninety.
	var records []Row
	var runs []*model.Run
	for i := range 100 {
		id := fmt.Sprint("run-", i)
		records = append(records, Row{ID: id, Body: json.RawMessage("{}")})
		runs = append(runs, &model.Run{ID: id, Ordinal: int64(i + 1), TaskType: fmt.Sprint("type-", min(i, 10))})
	}
	testdb.Must(Insert(ctx, p, records))(t)
	require.NoError(t, Save(ctx, p, runs, 1))

	ordinals := func(maxRuns, maxBytes int) (loaded []int64) {
		for _, run := range testdb.Must(historyWithin(ctx, p, 100, 100, 50, maxRuns, maxBytes))(t) {
			loaded = append(loaded, run.Ordinal)
		}
		return loaded
	}
	assert.Len(t, ordinals(1000, 1<<20), 60)
	assert.ElementsMatch(t, []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 98, 99, 100}, ordinals(13, 1<<20))

	require.NoError(t, p.Exec(ctx, "enlarge the runs", `UPDATE runs SET size = 10 << 20 WHERE project = $1`))
	assert.Len(t, ordinals(1000, 120<<20), 12)
	assert.EqualValues(t, 23, testdb.Must(PassEnd(ctx, p, 10, 100))(t), "thirteen such runs fill a pass")
	assert.EqualValues(t, 100, testdb.Must(PassEnd(ctx, p, 95, 100))(t))
}
