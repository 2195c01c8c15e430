package cost

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/cost/usage"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

func saveUsages(ctx context.Context, p *db.Project, runs []*usage.Usage) error {
	return p.Exec(ctx, "save what the runs used", `
		INSERT INTO usages SELECT $1, * FROM unnest($2::text[], $3::json[]) ON CONFLICT (project, id) DO UPDATE SET usage = excluded.usage`,
		db.Column(runs, func(u *usage.Usage) string { return u.RunID }), runs)
}

// storedUsage is a run's usage or, if no cycle has derived that yet, the run itself.
type storedUsage struct {
	ID          string
	Usage, Body []byte
}

// loadUsages returns the latest first. It leaves out the runs that Nightlearn itself started, and those that could not be read.
func loadUsages(ctx context.Context, p *db.Project, most int) ([]storedUsage, error) {
	return db.Collect(ctx, p, "read what the runs used", pgx.RowToStructByPos[storedUsage], `
		SELECT e.id, u.usage::text, CASE WHEN u.id IS NULL THEN e.body::text END
		FROM experiences e LEFT JOIN usages u ON u.project = $1 AND u.id = e.id AND e.state <> 'new'
		WHERE e.project = $1 AND e.state <> 'set_aside' AND NOT starts_with(e.id, $2) ORDER BY e.seq DESC LIMIT $3`, model.OwnRunPrefix, most)
}
