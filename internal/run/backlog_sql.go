package run

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
)

// InBacklog holds for a run e that a cycle should take in.
const InBacklog = `e.state = 'new'
	AND NOT EXISTS (SELECT FROM disabled_agents d WHERE d.project = e.project AND d.agent_type = e.agent_type)`

// Pending is a run that N1 has yet to take in.
type Pending struct {
	ID       string
	Revision int
	Body     json.RawMessage
}

// Backlog returns the oldest new runs that a cycle covers, up to a count and a size in stored bytes.
func Backlog(ctx context.Context, p *db.Project, cycleID string, count, size int) ([]Pending, error) {
	return db.Collect(ctx, p, "read backlog", pgx.RowToStructByPos[Pending], `
		SELECT id, revision, body FROM (
			SELECT e.id, e.revision, e.body, e.seq,
				sum(pg_column_size(e.body)) OVER (ORDER BY e.seq) - pg_column_size(e.body) AS before
			FROM experiences e
			WHERE e.project = $1 AND `+InBacklog+`
				AND e.seq <= (SELECT horizon FROM cycles WHERE project = $1 AND id = $2)
				AND (SELECT agent_type FROM cycles WHERE project = $1 AND id = $2) IN ('', e.agent_type)
			ORDER BY e.seq LIMIT $3) batch
		WHERE before < $4 ORDER BY seq`, cycleID, count, size)
}

// MarkDigested takes runs out of the backlog, except those amended since they were read.
func MarkDigested(ctx context.Context, p *db.Project, done []Pending) error {
	return p.Exec(ctx, "mark the runs as taken in", `
		UPDATE experiences e SET state = 'digested', failure = NULL FROM unnest($2::text[], $3::int[]) AS d(id, revision)
		WHERE e.project = $1 AND e.id = d.id AND e.revision = d.revision`,
		db.Column(done, func(d Pending) string { return d.ID }), db.Column(done, func(d Pending) int { return d.Revision }))
}

// MarkFailed counts a failed attempt, and reports whether that sets the run aside.
func MarkFailed(ctx context.Context, p *db.Project, id, cause string, maxAttempts int) (setAside bool, err error) {
	err = p.Row(ctx, "note that a run failed", `
		UPDATE experiences SET attempts = attempts + 1, failure = $3, state = CASE WHEN attempts + 1 >= $4 THEN 'set_aside' ELSE state END
		WHERE project = $1 AND id = $2 RETURNING state = 'set_aside'`, id, cause, maxAttempts).Scan(&setAside)
	return setAside, err
}

// BacklogSize counts the runs that a cycle should take in.
func BacklogSize(ctx context.Context, p *db.Project) (runs int, err error) {
	err = p.Row(ctx, "read backlog size", `SELECT count(*) FROM experiences e WHERE project = $1 AND `+InBacklog).Scan(&runs)
	return runs, err
}

// AnalyzeIfFlooded renews PostgreSQL's statistics if a project has a long backlog.
// To statistics that lack a project it has one run, and the planner then reads all of its runs to find each one by its id.
func AnalyzeIfFlooded(ctx context.Context, pool *db.Pool, project string) error {
	const flood = 3000

	if waiting, err := BacklogSize(ctx, pool.Project(project)); err != nil || waiting < flood {
		return err
	}
	return pool.Exec(ctx, "renew the statistics of the runs", `ANALYZE (SKIP_LOCKED) experiences (project, state)`)
}
