//go:build long

package e2e

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestSimilarRunsUnderAnyFilter(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Monitor.Every = 100 * time.Millisecond })
	runs := newWorkload(1).runs(2300)
	runs[5].TaskType = "rare"
	runs[2200].TaskType = "rare"
	testenv.Learn(t, s.Client, runs...)
	conn := must(pgx.Connect(t.Context(), s.Settings.Database.URL))(t)
	defer conn.Close(t.Context())

	// A pgvector before 0.8.4 gets no index by itself. Nothing is deleted here, so one is safe.
	must(conn.Exec(t.Context(), `CREATE INDEX IF NOT EXISTS texts_by_meaning ON texts USING hnsw (embedding vector_ip_ops) WHERE indexed`))(t)
	testenv.Eventually(t, "the index", func() bool {
		return must(conn.Exec(t.Context(), `SELECT FROM texts WHERE indexed`))(t).RowsAffected() > 0
	})
	for i := 0; i < len(runs); i += 230 {
		text := runs[i].Execution.Input["task"].(string)
		found := must(s.Similar(t.Context(), client.SimilarRequest{Text: text}))(t).Items
		require.Len(t, found, 5)
		assert.Equal(t, text, found[0].Task)
		assert.InDelta(t, 1, found[0].Similarity, 1e-4)
	}

	rare := must(s.Similar(t.Context(), client.SimilarRequest{Text: "anything at all", TaskType: "rare"}))(t).Items
	require.Len(t, rare, 2)
	assert.ElementsMatch(t, []string{runs[5].ID, runs[2200].ID}, []string{rare[0].ID, rare[1].ID})
	assert.Contains(t, ok(t, s.In("other"), "similar", "anything"), "No cycle has taken in")
}
