package store_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestLoadedRunsAreBoundedOverAllTaskTypes(t *testing.T) {
	ctx := t.Context()
	url := testenv.Database(t)
	s := testenv.Must(store.Open(ctx, url))(t)
	defer s.Close()
	p := s.Project("p")

	// Ten task types have one run each, and then one has ninety.
	var records []store.Record
	var runs []*model.Run
	for i := range 100 {
		id := fmt.Sprint("run-", i)
		records = append(records, store.Record{ID: id, Body: json.RawMessage("{}")})
		runs = append(runs, &model.Run{ID: id, Ordinal: int64(i + 1), TaskType: fmt.Sprint("type-", min(i, 10))})
	}
	testenv.Must(p.Insert(ctx, records))(t)
	require.NoError(t, p.SaveRuns(ctx, runs, 1))

	ordinals := func(maxRuns, maxBytes int) (loaded []int64) {
		for _, run := range testenv.Must(store.RunsWithin(p, ctx, 100, 100, 50, maxRuns, maxBytes))(t) {
			loaded = append(loaded, run.Ordinal)
		}
		return loaded
	}
	assert.Len(t, ordinals(1000, 1<<20), 60)
	assert.ElementsMatch(t, []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 98, 99, 100}, ordinals(13, 1<<20))

	testenv.Exec(t, url, `UPDATE runs SET size = 10 << 20`)
	assert.Len(t, ordinals(1000, 120<<20), 12)
	assert.EqualValues(t, 23, testenv.Must(p.PassEnd(ctx, 10, 100))(t), "thirteen such runs fill a pass")
	assert.EqualValues(t, 100, testenv.Must(p.PassEnd(ctx, 95, 100))(t))
}
