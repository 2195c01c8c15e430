package run

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/trail"
)

// SaveTrails stores the trails of runs that N1 has taken in.
func SaveTrails(ctx context.Context, p *db.Project, trails []*trail.Trail) error {
	return db.ExecEach(ctx, p, "save the trails", `
		INSERT INTO trails VALUES ($1, $2, $3, $4) ON CONFLICT (project, id) DO UPDATE SET trail = excluded.trail, added = excluded.added`,
		trails, func(t *trail.Trail) []any { return []any{t.RunID, t, t.AddedLines()} })
}

// storedTrail is a run's trail or, if no cycle has derived that yet, the run itself.
type storedTrail struct {
	ID          string
	Trail, Body []byte
	Added       []string
}

// loadTrails leaves out the runs that Nightlearn itself started, and those that could not be read.
func loadTrails(ctx context.Context, p *db.Project, runs int, withAddedLines bool) ([]storedTrail, error) {
	return db.Collect(ctx, p, "read the trails", pgx.RowToStructByPos[storedTrail], `
		SELECT e.id, t.trail::text, CASE WHEN t.id IS NULL THEN e.body::text END, CASE WHEN $2 THEN t.added END
		FROM experiences e LEFT JOIN trails t ON t.project = $1 AND t.id = e.id AND e.state <> 'new'
		WHERE e.project = $1 AND e.state <> 'set_aside' AND NOT starts_with(e.id, $3) ORDER BY e.seq DESC LIMIT $4`, withAddedLines, model.OwnRunPrefix, runs)
}

// Generation changes when runs are deleted, but not when they are stored or amended.
type Generation struct {
	Lineage   string
	Deletions int64
}

const selectGeneration = `SELECT coalesce(max(lineage::text), ''), coalesce(max(deletions), 0) FROM projects WHERE project = $1`

// Glance reads a project's generation, and whether it has more than some number of runs. It looks at no more runs than that.
func Glance(ctx context.Context, p *db.Project, runs int) (g Generation, hasMore bool, err error) {
	err = p.Row(ctx, "glance at the runs", `
		SELECT p.*, EXISTS (SELECT FROM experiences WHERE project = $1 OFFSET $2) FROM (`+selectGeneration+`) p`, runs).
		Scan(&g.Lineage, &g.Deletions, &hasMore)
	return g, hasMore, err
}

// Edition changes whenever a run is stored, amended or deleted.
type Edition struct {
	Generation
	LastReceived             string
	Runs, Latest, Amendments int64
}

// EditionOf reads a project's present edition, for which it looks at every run.
func EditionOf(ctx context.Context, p *db.Project) (e Edition, err error) {
	err = p.Row(ctx, "count the runs", `
		SELECT * FROM (`+selectGeneration+`) p,
			(SELECT count(*), coalesce(max(seq), 0), coalesce(sum(revision), 0), coalesce(max(received_at)::text, '') FROM experiences WHERE project = $1) e`).
		Scan(&e.Lineage, &e.Deletions, &e.Runs, &e.Latest, &e.Amendments, &e.LastReceived)
	return e, err
}
