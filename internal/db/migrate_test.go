package db_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestMigrationsMayRaceAndRefuseANewerDatabase(t *testing.T) {
	url := testdb.Empty(t)
	var starts sync.WaitGroup
	for range 6 {
		starts.Go(func() {
			if s, err := db.Open(t.Context(), url); assert.NoError(t, err) {
				s.Close()
			}
		})
	}

	starts.Wait()
	testdb.Exec(t, url, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`)
	_, err := db.Open(t.Context(), url)
	require.ErrorContains(t, err, "the database has schema version 9999")
}

func TestPostgresRefusesWritesThroughAReadOnlyHandle(t *testing.T) {
	p := testdb.Open(t).Project("p")

	require.ErrorContains(t, p.ReadOnly().Exec(t.Context(), "make the project", db.EnsureProject), "make the project: ERROR: cannot execute INSERT in a read-only")
	err := p.ReadOnly().Locked(t.Context(), func(*db.Project, *db.Progress) error { return nil })
	require.ErrorContains(t, err, "read-only transaction")
	assert.False(t, testdb.Must(p.ReadOnly().Exists(t.Context()))(t))
}
