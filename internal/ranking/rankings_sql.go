package ranking

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// loadRanker returns the ranker in use, and the last run ordinal that it has seen. One for another embedder is of no use.
func loadRanker(ctx context.Context, p *db.Project, embedder string) (ranker Ranker, seen int64, err error) {
	err = p.Row(ctx, "read ranker", `
		WITH latest AS (SELECT * FROM rankings WHERE project = $1 ORDER BY version DESC LIMIT 1)
		SELECT coalesce((SELECT ranker FROM latest WHERE embedder = $2), '{}'), coalesce((SELECT seen FROM latest WHERE embedder = $2), 0)`,
		embedder).Scan(&ranker, &seen)
	return ranker, seen, err
}

// rankerAt returns the ranker of a version, which must be for this embedder.
func rankerAt(ctx context.Context, p *db.Project, embedder string, version int) (ranker Ranker, err error) {
	err = p.Row(ctx, "read a version of the ranker", `SELECT ranker FROM rankings WHERE project = $1 AND embedder = $2 AND version = $3`, embedder, version).Scan(&ranker)
	if errors.Is(err, pgx.ErrNoRows) {
		err = model.Errorf(model.ErrNotFound, "project %s has no ranking version %d for the embedder in use", p.Name, version)
	}
	return ranker, err
}

// list returns the versions' reports, newest first.
func list(ctx context.Context, p *db.Project) ([]wire.Ranking, error) {
	return db.Collect(ctx, p, "read rankings", pgx.RowTo[wire.Ranking], `SELECT report FROM rankings WHERE project = $1 ORDER BY version DESC`)
}

// save puts a ranker in use, as the next version. Call it under the project's lock.
func save(ctx context.Context, p *db.Project, embedder string, seen int64, ranker Ranker, report wire.Ranking) (wire.Ranking, error) {
	if _, err := p.Revise(ctx); err != nil {
		return report, err
	}
	report.Adapter = ranker.Adapter != nil
	report.Graph = ranker.Paths != nil
	report.CreatedAt = time.Now().UTC()
	err := p.Row(ctx, "save ranking", `
		INSERT INTO rankings SELECT $1, next, $2, $3, $4, $5::jsonb || jsonb_build_object('version', next)
		FROM (SELECT coalesce(max(version), 0) + 1 AS next FROM rankings WHERE project = $1) n
		RETURNING version`, embedder, seen, ranker, report).Scan(&report.Version)
	return report, err
}

// taskVotes returns, by task and lesson, whether most of the feedback says that it helped.
func taskVotes(ctx context.Context, p *db.Project) (votes map[string]map[string]bool, err error) {
	err = p.Row(ctx, "read task votes", `
		SELECT json_object_agg(task_id, patterns) FROM (
			SELECT task_id, json_object_agg(pattern_id, helped) AS patterns FROM (
				SELECT task_id, pattern_id, avg(helpful::int) > 0.5 AS helped FROM feedback WHERE project = $1 AND task_id <> '' GROUP BY 1, 2) v
			GROUP BY 1) t`).Scan(&votes)
	return votes, err
}
