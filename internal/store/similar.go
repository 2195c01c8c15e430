package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"github.com/nightlearn/nightlearn/client/wire"
)

// A project's texts go into the HNSW index, a batch at a time, while more than exactTexts are outside it.
const exactTexts, indexBatch = 2000, 1000

// IndexTexts indexes one batch. There is no index with a pgvector whose vacuum could damage it.
func (s *Store) IndexTexts(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE texts SET indexed = true WHERE to_regclass('texts_by_meaning') IS NOT NULL AND (project, hash) IN (
			SELECT project, hash FROM texts WHERE NOT indexed AND embedding IS NOT NULL AND project IN (
				SELECT project FROM texts WHERE NOT indexed GROUP BY 1 HAVING count(*) > $1)
			LIMIT $2 FOR UPDATE SKIP LOCKED)`, exactTexts, indexBatch)
	return err
}

// Similar returns the latest run of each of the texts nearest to a vector.
func (p *Project) Similar(ctx context.Context, embedder string, vector []float32, r wire.SimilarRequest) (found []wire.SimilarRun, err error) {
	const matching = `FROM runs r WHERE r.project = $1 AND text_hash = t.hash AND $4 IN ('', task_type) AND $5 IN ('', features->>'agent')`
	nearest := func(tx *Project, which, order string) ([]wire.SimilarRun, error) {
		return collect(ctx, tx, pgx.RowToStructByPos[wire.SimilarRun], `
			SELECT (SELECT id `+matching+` ORDER BY ordinal DESC LIMIT 1), text, -(embedding <#> $3) FROM (
				SELECT * FROM texts t WHERE project = $1 AND embedder = $2 AND `+which+` AND EXISTS (SELECT `+matching+`)
				ORDER BY `+order+` LIMIT $6) t`, embedder, pgvector.NewVector(vector), r.TaskType, r.AgentType, r.K)
	}

	// Adding 0 keeps the index out of it.
	const byIndex, exactly = `embedding <#> $3`, `(embedding <#> $3) + 0`
	err = p.transact(ctx, func(tx *Project) error {
		if _, err := tx.db.Exec(ctx, `SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 100`); err != nil {
			return err
		}
		if found, err = nearest(tx, "indexed", byIndex); err != nil {
			return err
		}

		rest := "NOT indexed"
		// The index gives up after 20,000 rows, which a selective filter may not fill.
		if len(found) < r.K {
			found, rest = nil, "true"
		}

		more, err := nearest(tx, rest, exactly)
		found = append(found, more...)
		return err
	})
	slices.SortStableFunc(found, func(a, b wire.SimilarRun) int { return cmp.Compare(b.Similarity, a.Similarity) })
	return found[:min(len(found), r.K)], err
}
