package planning

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

// loadOwnLibrary returns the project's own actions and goals.
func loadOwnLibrary(ctx context.Context, p *db.Project) (wire.Library, error) {
	var l wire.Library
	err := p.Row(ctx, "read library", `
		SELECT json_agg(entry ORDER BY name) FILTER (WHERE kind = 'action'), json_agg(entry ORDER BY name) FILTER (WHERE kind = 'goal')
		FROM library WHERE project = $1`).Scan(&l.Actions, &l.Goals)
	return l, err
}

// saveLibrary adds actions and goals or, with replace, also overwrites those of the same name. It returns how many it wrote.
func saveLibrary(ctx context.Context, p *db.Project, l wire.Library, replace bool) (int, error) {
	return p.Affect(ctx, "save library", `
		WITH project AS (`+db.EnsureProject+`)
		INSERT INTO library
		SELECT DISTINCT ON (2, 3) $1, kind, coalesce(entry->>'id', entry->>'name'), entry
		FROM (VALUES ('action', 'actions'), ('goal', 'goals')) k(kind, key), jsonb_array_elements($2::jsonb->key) AS entry
		ON CONFLICT (project, kind, name) DO UPDATE SET entry = excluded.entry WHERE $3`, l, replace)
}

// actionRecords sums up each action's latest 20 executions.
func actionRecords(ctx context.Context, p *db.Project) (records map[string]wire.ActionRecord, err error) {
	err = p.Row(ctx, "read action records", `
		SELECT json_object_agg(action, r) FROM (
			SELECT action, count(*) AS runs, count(*) FILTER (WHERE status = 'succeeded') AS successes,
				avg(extract(epoch FROM ended_at - started_at) * 1000) AS duration
			FROM (SELECT *, row_number() OVER (PARTITION BY action ORDER BY seq DESC) AS age
				FROM plan_steps WHERE project = $1 AND status IN ('succeeded', 'diverged', 'failed')) s
			WHERE age <= 20 GROUP BY action) r`).Scan(&records)
	return records, err
}

// StoredPlan is an optimal plan for the problem with the given fingerprint.
type StoredPlan struct {
	Problem string
	Actions []string
}

// plans returns the plan for this very problem, if there is one, and the latest for like goals.
func plans(ctx context.Context, p *db.Project, goal, problem string) ([]StoredPlan, error) {
	return db.Collect(ctx, p, "read plans", pgx.RowToStructByPos[StoredPlan], `
		SELECT problem, actions FROM plans WHERE project = $1 AND goal = $2 ORDER BY problem = $3 DESC, seq DESC LIMIT 50`, goal, problem)
}

// savePlan keeps a plan for reuse, if the project exists.
func savePlan(ctx context.Context, p *db.Project, goal string, plan StoredPlan) error {
	return p.Exec(ctx, "save plan", `
		INSERT INTO plans (project, goal, problem, actions) SELECT $1, $2, $3, $4 WHERE `+db.ProjectExists+` ON CONFLICT DO NOTHING`, goal, plan.Problem, plan.Actions)
}
