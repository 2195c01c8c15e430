package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Unembedded returns texts that have no vector from this embedder.
func Unembedded(ctx context.Context, p *db.Project, embedder string, limit int) ([]string, error) {
	return db.Collect(ctx, p, "list the texts without a vector", pgx.RowTo[string], `
		SELECT text FROM texts WHERE project = $1 AND (embedder < $2 OR embedder > $2) LIMIT $3`, embedder, limit)
}

// SaveVectors replaces the vectors of texts.
func SaveVectors(ctx context.Context, p *db.Project, embedder string, vectors map[string][]float32) error {
	return db.ExecEach(ctx, p, "save vectors", `UPDATE texts SET embedder = $3, embedding = $4, indexed = false WHERE project = $1 AND hash = $2`,
		model.SortedKeys(vectors), func(text string) []any { return []any{model.Hash(text), embedder, pgvector.NewVector(vectors[text])} })
}

// Vectors returns, by text, the vectors that this embedder made.
func Vectors(ctx context.Context, p *db.Project, embedder string, texts []string) (map[string][]float32, error) {
	return p.Vectors(ctx, "read vectors", `
		SELECT text, embedding FROM unnest($3::text[]) AS wanted,
			-- The offset forces a lookup by key: a table that has just grown has no statistics, and would be scanned.
			LATERAL (SELECT * FROM texts WHERE project = $1 AND hash = wanted OFFSET 0) t
		WHERE embedder = $2`,
		embedder, db.Column(texts, func(text string) string { return model.Hash(text) }))
}

// Topics returns the project's topics.
func Topics(ctx context.Context, p *db.Project) ([]model.Topic, error) {
	return db.Collect(ctx, p, "read topics", func(row pgx.CollectableRow) (model.Topic, error) {
		var t model.Topic
		var centroid pgvector.Vector
		err := row.Scan(&t.ID, &t.Label, &t.Exemplars, &t.Embedder, &centroid, &t.Radius)
		t.Centroid = centroid.Slice()
		return t, err
	}, `SELECT id, label, exemplars, embedder, centroid, radius FROM topics WHERE project = $1 ORDER BY id`)
}

// SaveTopics adds topics, or gives known ones their new vectors. Call it under the project's lock.
func SaveTopics(ctx context.Context, p *db.Project, topics []model.Topic) error {
	if len(topics) == 0 {
		return nil
	}
	if _, err := p.Revise(ctx); err != nil {
		return err
	}

	return db.ExecEach(ctx, p, "save topics", `
		INSERT INTO topics VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (project, id) DO UPDATE
		SET embedder = excluded.embedder, centroid = excluded.centroid, radius = excluded.radius`,
		topics, func(t model.Topic) []any {
			return []any{t.ID, t.Label, t.Exemplars, t.Embedder, pgvector.NewVector(t.Centroid), t.Radius}
		})
}

// A project's texts go into the HNSW index, a batch at a time, while more than exactTexts are outside it.
const exactTexts, indexBatch = 2000, 1000

// IndexTexts indexes one batch. There is no index with a pgvector whose vacuum could damage it.
func IndexTexts(ctx context.Context, pool *db.Pool) error {
	return pool.Exec(ctx, "index texts", `
		UPDATE texts SET indexed = true WHERE to_regclass('texts_by_meaning') IS NOT NULL AND (project, hash) IN (
			SELECT project, hash FROM texts WHERE NOT indexed AND embedding IS NOT NULL AND project IN (
				SELECT project FROM texts WHERE NOT indexed GROUP BY 1 HAVING count(*) > $1)
			LIMIT $2 FOR UPDATE SKIP LOCKED)`, exactTexts, indexBatch)
}

// findSimilar returns the latest run of each of the texts nearest to a vector.
func findSimilar(ctx context.Context, p *db.Project, embedder string, vector []float32, r wire.SimilarRequest) (found []wire.SimilarRun, err error) {
	const matching = `FROM runs r WHERE r.project = $1 AND text_hash = t.hash AND $4 IN ('', task_type) AND $5 IN ('', features->>'agent')`
	nearest := func(tx *db.Project, which, order string) ([]wire.SimilarRun, error) {
		return db.Collect(ctx, tx, "search for similar runs", pgx.RowToStructByPos[wire.SimilarRun], `
			SELECT (SELECT id `+matching+` ORDER BY ordinal DESC LIMIT 1), text, -(embedding <#> $3) FROM (
				SELECT * FROM texts t WHERE project = $1 AND embedder = $2 AND `+which+` AND EXISTS (SELECT `+matching+`)
				ORDER BY `+order+` LIMIT $6) t`, embedder, pgvector.NewVector(vector), r.TaskType, r.AgentType, r.K)
	}

	// Adding 0 keeps the index out of it.
	const byIndex, exactly = `embedding <#> $3`, `(embedding <#> $3) + 0`
	err = p.Transact(ctx, func(tx *db.Project) error {
		if err := tx.Global().Exec(ctx, "set up the search", `SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 100`); err != nil {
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

// DeleteUnusedTexts deletes the texts, with their vectors, that no run has any more.
func DeleteUnusedTexts(ctx context.Context, p *db.Project) error {
	return p.Exec(ctx, "delete unused task texts", `DELETE FROM texts t WHERE project = $1 AND NOT EXISTS (SELECT FROM runs WHERE project = $1 AND text_hash = t.hash)`)
}
