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

// Edition returns a text that changes whenever a run is stored, amended or deleted.
func Edition(ctx context.Context, p *db.Project) (edition string, err error) {
	err = p.Row(ctx, "count the runs", `SELECT concat_ws(' ', count(*), max(seq), sum(revision), max(received_at)) FROM experiences WHERE project = $1`).Scan(&edition)
	return edition, err
}
