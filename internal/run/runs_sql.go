package run

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// LastOrdinal returns the last run ordinal that N1 gave out.
func LastOrdinal(ctx context.Context, p *db.Project) (ordinal int64, err error) {
	err = p.Row(ctx, "read last ordinal", `SELECT coalesce(max(digested), 0) FROM projects WHERE project = $1`).Scan(&ordinal)
	return ordinal, err
}

// Save stores derived runs, and queues their distinct texts for embedding.
func Save(ctx context.Context, p *db.Project, runs []*model.Run, version int) error {
	return p.Exec(ctx, "save runs", `
		WITH input AS (SELECT * FROM unnest($2::text[], $3::bigint[], $4::text[], $5::text[], $6::text[], $7::json[])
			AS i(id, ordinal, task_type, hash, text, features)),
		queued AS (
			INSERT INTO texts (project, hash, text) SELECT DISTINCT $1, hash, text FROM input WHERE text <> '' ON CONFLICT DO NOTHING)
		INSERT INTO runs (project, id, ordinal, task_type, text_hash, features, version, size)
		SELECT $1, id, ordinal, task_type, hash, features, $8, octet_length(features::text) FROM input
		ON CONFLICT (project, id) DO UPDATE
		SET ordinal = excluded.ordinal, task_type = excluded.task_type, text_hash = excluded.text_hash, features = excluded.features,
			version = excluded.version, size = excluded.size`,
		db.Column(runs, func(r *model.Run) string { return r.ID }), db.Column(runs, func(r *model.Run) int64 { return r.Ordinal }),
		db.Column(runs, func(r *model.Run) string { return r.TaskType }), db.Column(runs, func(r *model.Run) string { return model.Hash(r.Text) }),
		db.Column(runs, func(r *model.Run) string { return r.Text }), runs, version)
}

// Outdated is a run that older code derived, with the run that it came from.
type Outdated struct {
	Ordinal int64
	Run     *model.Run
	Body    json.RawMessage
}

// OutdatedRuns returns some of the runs whose features are older than a version.
func OutdatedRuns(ctx context.Context, p *db.Project, version, limit int) ([]Outdated, error) {
	return db.Collect(ctx, p, "read outdated runs", pgx.RowToStructByPos[Outdated], `
		-- No join: on tables that have just grown and lack statistics, its plan can be quadratic.
		SELECT r.ordinal, r.features, (SELECT body FROM experiences WHERE project = $1 AND id = r.id) FROM runs r
		WHERE r.project = $1 AND r.version < $2 LIMIT $3`, version, limit)
}

// ByID returns those of the derived runs that exist, in the order of their ids.
func ByID(ctx context.Context, p *db.Project, ids []string) ([]*model.Run, error) {
	return db.Collect(ctx, p, "read runs by id", pgx.RowTo[*model.Run], `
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
func PassEnd(ctx context.Context, p *db.Project, after, through int64) (end int64, err error) {
	through = min(through, after+maxLoadedRuns)

	err = p.Row(ctx, "find the next batch of runs", `
		SELECT coalesce(min(ordinal), $3) FROM (
			SELECT ordinal, sum(`+runSize+`) OVER (ORDER BY ordinal) AS bytes FROM runs
			WHERE project = $1 AND ordinal > $2 AND ordinal <= $3) r
		WHERE bytes >= $4`, after, through, maxLoadedBytes).Scan(&end)
	return end, err
}

// History returns those with ordinals in (after, through], and before them up to history earlier runs of each task type.
// If those are too many together, the task types with the longest histories lose their oldest runs first.
func History(ctx context.Context, p *db.Project, after, through int64, history int) ([]*model.Run, error) {
	return historyWithin(ctx, p, after, through, history, maxLoadedRuns, maxLoadedBytes)
}

func historyWithin(ctx context.Context, p *db.Project, after, through int64, history, maxRuns, maxBytes int) ([]*model.Run, error) {
	scan := func(row pgx.CollectableRow) (*model.Run, error) {
		var run model.Run
		var ordinal int64
		err := row.Scan(&ordinal, &run)
		run.Ordinal = ordinal
		return &run, err
	}

	return db.Collect(ctx, p, "read runs", scan, `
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
