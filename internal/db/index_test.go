package db_test

import (
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestTheHNSWIndexExistsOnlyWithAMendedPgvector(t *testing.T) {
	ctx := t.Context()
	url := testdb.Empty(t)
	testdb.Must(db.Open(ctx, url))(t).Close()
	conn := testdb.Must(pgx.Connect(ctx, url))(t)
	defer conn.Close(ctx)

	indexed := func() bool {
		return testdb.Must(conn.Exec(ctx, `SELECT FROM pg_indexes WHERE indexdef LIKE '%hnsw%'`))(t).RowsAffected() > 0
	}
	var installed []int
	require.NoError(t, conn.QueryRow(ctx, `
		SELECT string_to_array(default_version, '.')::int[] FROM pg_available_extensions WHERE name = 'vector'`).Scan(&installed))
	assert.Equal(t, slices.Compare(installed, []int{0, 8, 4}) >= 0, indexed())

	// A temporary table hides the catalogue's view in this session.
	testdb.Must(conn.Exec(ctx, `CREATE TEMP TABLE pg_available_extensions AS SELECT 'vector' AS name, '' AS default_version`))(t)
	testdb.Must(conn.Exec(ctx, `DISCARD PLANS`))(t)
	for _, c := range []struct {
		version string
		wanted  bool
	}{{"0.8.4", true}, {"0.8.3", false}, {"0.10.0", true}, {"1.0.0", true}} {
		testdb.Must(conn.Exec(ctx, `UPDATE pg_available_extensions SET default_version = $1`, c.version))(t)
		testdb.Must(conn.Exec(ctx, `SELECT reconcile_text_index()`))(t)
		assert.Equal(t, c.wanted, indexed(), c.version)
	}
}
