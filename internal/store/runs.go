package store

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"github.com/nightlearn/nightlearn/internal/model"
)

// SaveRuns stores derived runs, and queues their distinct texts for embedding.
func (p *Project) SaveRuns(ctx context.Context, runs []*model.Run, version int) error {
	return p.exec(ctx, `
		WITH input AS (SELECT * FROM unnest($2::text[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::json[])
			AS i(id, ordinal, task_type, hash, text, features)),
		queued AS (
			INSERT INTO texts (project, hash, text) SELECT DISTINCT $1, hash, text FROM input WHERE text <> '' ON CONFLICT DO NOTHING)
		INSERT INTO runs (project, id, ordinal, task_type, text_hash, features, version, size)
		SELECT $1, id, ordinal, task_type, hash, features, $8, octet_length(features::text) FROM input
		ON CONFLICT (project, id) DO UPDATE
		SET ordinal = excluded.ordinal, task_type = excluded.task_type, text_hash = excluded.text_hash, features = excluded.features,
			version = excluded.version, size = excluded.size`,
		column(runs, func(r *model.Run) string { return r.ID }), column(runs, func(r *model.Run) int64 { return r.Ordinal }),
		column(runs, func(r *model.Run) string { return r.TaskType }), column(runs, func(r *model.Run) string { return model.Hash(r.Text) }),
		column(runs, func(r *model.Run) string { return r.Text }), runs, version)
}

// Outdated is a run that older code derived, with the experience that it came from.
type Outdated struct {
	Ordinal int64
	Run     *model.Run
	Body    json.RawMessage
}

// OutdatedRuns returns some of the runs whose features are older than a version.
func (p *Project) OutdatedRuns(ctx context.Context, version, limit int) ([]Outdated, error) {
	return collect(ctx, p, pgx.RowToStructByPos[Outdated], `
		-- No join: on tables that have just grown and lack statistics, its plan can be quadratic.
		SELECT r.ordinal, r.features, (SELECT body FROM experiences WHERE project = $1 AND id = r.id) FROM runs r
		WHERE r.project = $1 AND r.version < $2 LIMIT $3`, version, limit)
}

// RunsByID returns those of the derived runs that exist, in the order of their ids.
func (p *Project) RunsByID(ctx context.Context, ids []string) ([]*model.Run, error) {
	return collect(ctx, p, pgx.RowTo[*model.Run], `
		SELECT r.features FROM unnest($2::text[]) WITH ORDINALITY AS wanted(id, place),
			LATERAL (SELECT features FROM runs WHERE project = $1 AND id = wanted.id OFFSET 0) r
		ORDER BY place`, ids)
}

// A phase holds the new runs of one pass and the history behind them. Each of the two is bounded by these.
const (
	maxLoadedRuns  = 100_000
	maxLoadedBytes = 128 << 20
)

const runSize = `coalesce(size, pg_column_size(features))`

// PassEnd returns the last ordinal in (after, through] that one pass may load. A larger backlog takes several passes.
func (p *Project) PassEnd(ctx context.Context, after, through int64) (end int64, err error) {
	through = min(through, after+maxLoadedRuns)

	err = p.row(ctx, `
		SELECT coalesce(min(ordinal), $3) FROM (
			SELECT ordinal, sum(`+runSize+`) OVER (ORDER BY ordinal) AS bytes FROM runs
			WHERE project = $1 AND ordinal > $2 AND ordinal <= $3) r
		WHERE bytes >= $4`, after, through, maxLoadedBytes).Scan(&end)
	return end, err
}

// Runs returns those with ordinals in (after, through], and before them up to history earlier runs of each task type.
// If those are too many together, the task types with the longest histories lose their oldest runs first.
func (p *Project) Runs(ctx context.Context, after, through int64, history int) ([]*model.Run, error) {
	return p.runs(ctx, after, through, history, maxLoadedRuns, maxLoadedBytes)
}

func (p *Project) runs(ctx context.Context, after, through int64, history, maxRuns, maxBytes int) ([]*model.Run, error) {
	scan := func(row pgx.CollectableRow) (*model.Run, error) {
		var run model.Run
		var ordinal int64
		err := row.Scan(&ordinal, &run)
		run.Ordinal = ordinal
		return &run, err
	}

	return collect(ctx, p, scan, `
		-- A skip scan finds the task types without reading every run.
		WITH RECURSIVE types AS (
			SELECT min(task_type) AS name FROM runs WHERE project = $1
			UNION ALL
			SELECT (SELECT min(task_type) FROM runs WHERE project = $1 AND task_type > name) FROM types WHERE name IS NOT NULL),
		old AS (
			SELECT name, latest.* FROM types, LATERAL (
				SELECT ctid AS place, ordinal, `+runSize+` AS size, row_number() OVER (ORDER BY ordinal DESC) AS age FROM runs
				WHERE project = $1 AND task_type = name AND ordinal <= $2 ORDER BY ordinal DESC LIMIT $4) latest),
		kept AS (
			SELECT name, place, ordinal, sum(size) OVER (ORDER BY age, ordinal DESC) AS bytes FROM old ORDER BY age, ordinal DESC LIMIT $5)
		SELECT ordinal, (SELECT features FROM runs WHERE ctid = place)
		FROM (SELECT * FROM kept WHERE bytes <= $6 ORDER BY name, ordinal DESC) k
		UNION ALL
		SELECT ordinal, features FROM runs WHERE project = $1 AND ordinal > $2 AND ordinal <= $3`,
		after, through, history, maxRuns, maxBytes)
}

// Unembedded returns texts that have no vector from this embedder.
func (p *Project) Unembedded(ctx context.Context, embedder string, limit int) ([]string, error) {
	return collect(ctx, p, pgx.RowTo[string], `
		SELECT text FROM texts WHERE project = $1 AND (embedder < $2 OR embedder > $2) LIMIT $3`, embedder, limit)
}

// SaveVectors replaces the vectors of texts.
func (p *Project) SaveVectors(ctx context.Context, embedder string, vectors map[string][]float32) error {
	return execEach(ctx, p, `UPDATE texts SET embedder = $3, embedding = $4, indexed = false WHERE project = $1 AND hash = $2`,
		model.SortedKeys(vectors), func(text string) []any { return []any{model.Hash(text), embedder, pgvector.NewVector(vectors[text])} })
}

// Vectors returns, by text, the vectors that this embedder made.
func (p *Project) Vectors(ctx context.Context, embedder string, texts []string) (map[string][]float32, error) {
	return p.vectors(ctx, `
		SELECT text, embedding FROM unnest($3::text[]) AS wanted,
			-- The offset forces a lookup by key: a table that has just grown has no statistics, and would be scanned.
			LATERAL (SELECT * FROM texts WHERE project = $1 AND hash = wanted OFFSET 0) t
		WHERE embedder = $2`,
		embedder, column(texts, func(text string) string { return model.Hash(text) }))
}

func (p *Project) vectors(ctx context.Context, sql string, args ...any) (map[string][]float32, error) {
	type row struct {
		Key    string
		Vector pgvector.Vector
	}

	rows, err := collect(ctx, p, pgx.RowToStructByPos[row], sql, args...)
	vectors := make(map[string][]float32, len(rows))
	for _, r := range rows {
		vectors[r.Key] = r.Vector.Slice()
	}
	return vectors, err
}

// Topics returns the project's topics.
func (p *Project) Topics(ctx context.Context) ([]model.Topic, error) {
	return collect(ctx, p, func(row pgx.CollectableRow) (model.Topic, error) {
		var t model.Topic
		var centroid pgvector.Vector
		err := row.Scan(&t.ID, &t.Label, &t.Exemplars, &t.Embedder, &centroid, &t.Radius)
		t.Centroid = centroid.Slice()
		return t, err
	}, `SELECT id, label, exemplars, embedder, centroid, radius FROM topics WHERE project = $1 ORDER BY id`)
}

// SaveTopics adds topics, or gives known ones their new vectors. Call it under the project's lock.
func (p *Project) SaveTopics(ctx context.Context, topics []model.Topic) error {
	if len(topics) == 0 {
		return nil
	}
	if _, err := p.revise(ctx); err != nil {
		return err
	}

	return execEach(ctx, p, `
		INSERT INTO topics VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (project, id) DO UPDATE
		SET embedder = excluded.embedder, centroid = excluded.centroid, radius = excluded.radius`,
		topics, func(t model.Topic) []any {
			return []any{t.ID, t.Label, t.Exemplars, t.Embedder, pgvector.NewVector(t.Centroid), t.Radius}
		})
}
