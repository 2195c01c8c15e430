package store_test

import (
	"encoding/json"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/store"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestMigrationsMayRaceAndRefuseANewerDatabase(t *testing.T) {
	url := testenv.Database(t)
	var starts sync.WaitGroup
	for range 6 {
		starts.Go(func() {
			if s, err := store.Open(t.Context(), url); assert.NoError(t, err) {
				s.Close()
			}
		})
	}

	starts.Wait()
	testenv.Exec(t, url, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	_, err := store.Open(t.Context(), url)
	require.ErrorContains(t, err, "the database has schema version 9999")
}

func TestALateCommitAndAnAmendmentAreNotSkipped(t *testing.T) {
	ctx := t.Context()
	url := testenv.Database(t)
	s := testenv.Must(store.Open(ctx, url))(t)
	defer s.Close()

	p := s.Project("p")
	backlog := func(cycle string) []store.Pending {
		require.NoError(t, p.QueueCycle(ctx, cycle, wire.Manual, ""))
		testenv.Must(p.BeginCycle(ctx, cycle, ""))(t)
		return testenv.Must(p.Backlog(ctx, cycle, 10, 1<<20))(t)
	}

	slow := testenv.Must(pgx.Connect(ctx, url))(t)
	defer slow.Close(ctx)
	testenv.Must(slow.Exec(ctx, `BEGIN; INSERT INTO experiences (project, id, agent_type, hashes, body) VALUES ('p', 'early', 'a', '{}', '{}')`))(t)
	testenv.Must(p.Insert(ctx, []store.Record{{ID: "quick", Body: json.RawMessage("{}")}, {ID: "amended", Body: json.RawMessage("{}")}}))(t)
	first := backlog("first")
	require.Len(t, first, 2)
	require.NoError(t, p.Amend(ctx, "amended", func(*store.Stored) error { return nil }))
	require.NoError(t, p.MarkDigested(ctx, first))
	testenv.Must(slow.Exec(ctx, `COMMIT`))(t)

	second := backlog("second")
	require.Len(t, second, 2)
	assert.Equal(t, []string{"early", "amended"}, []string{second[0].ID, second[1].ID})
	assert.Equal(t, wire.Failed, testenv.Must(p.Cycle(ctx, "first"))(t).Status, "it never ended, and another has begun")
}

func TestExportResetAndForgetKnowEveryTable(t *testing.T) {
	url := testenv.Database(t)
	testenv.Must(store.Open(t.Context(), url))(t).Close()
	conn := testenv.Must(pgx.Connect(t.Context(), url))(t)
	defer conn.Close(t.Context())
	var tables []string
	require.NoError(t, conn.QueryRow(t.Context(), `
		SELECT array_agg(table_name::text) FROM information_schema.columns WHERE table_schema = 'public' AND column_name = 'project'`).Scan(&tables))
	assert.ElementsMatch(t, tables, append([]string{"tokens", "audit", "tombstones", "aliases"}, store.ProjectTables...))

	for _, table := range tables {
		assert.Contains(t, store.ForgetRules, table, "say in forgetRules which of this table's rows `forget` deletes")
	}
}
