package planning

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

// pursuitWorkflow returns the id of the workflow that runs a pursuit. It is empty until that has begun.
func pursuitWorkflow(ctx context.Context, p *db.Project, id string) (string, error) {
	return db.One[string](ctx, p, "pursuit", `SELECT workflow_id FROM pursuits WHERE project = $1 AND id = $2`, id)
}

const pursuitJSON = `json_build_object('id', id, 'request', request, 'status', status, 'reason', reason, 'state', state, 'plans', plans,
	'base', work->'base', 'branch', branch, 'createdAt', created_at, 'steps', (SELECT coalesce(json_agg(` + stepJSON + ` ORDER BY s.seq), '[]') FROM plan_steps s WHERE s.project = $1 AND pursuit_id = p.id))`

const pursuitOpen = `status IN ('running', 'paused')`

// loadPursuit returns one pursuit.
func loadPursuit(ctx context.Context, p *db.Project, id string) (wire.Pursuit, error) {
	return db.One[wire.Pursuit](ctx, p, "pursuit", `SELECT `+pursuitJSON+` FROM pursuits p WHERE project = $1 AND id = $2`, id)
}

// listPursuits lists pursuits.
func listPursuits(ctx context.Context, p *db.Project, w db.Window) (wire.Page[wire.Pursuit], error) {
	return db.Page[wire.Pursuit](ctx, p, "read pursuits", w, `SELECT seq, `+pursuitJSON+` FROM pursuits p WHERE project = $1`)
}

// insertPursuit lists a pursuit, unless it is listed already.
func insertPursuit(ctx context.Context, p *db.Project, id string, r wire.PursuitRequest) error {
	return p.Exec(ctx, "begin pursuit", `
		WITH project AS (`+db.EnsureProject+`)
		INSERT INTO pursuits (project, id, request, status) VALUES ($1, $2, $3, CASE WHEN $4 THEN 'paused' ELSE 'running' END)
		ON CONFLICT DO NOTHING`, id, r, r.Stepped)
}

// setPursuitWorkflow records which workflow runs a pursuit.
func setPursuitWorkflow(ctx context.Context, p *db.Project, id, workflowID string) error {
	return p.Exec(ctx, "set pursuit workflow", `UPDATE pursuits SET workflow_id = $3 WHERE project = $1 AND id = $2`, id, workflowID)
}

// openPursuits returns, by id, the workflow of each pursuit that has not ended. That is empty if it has not begun.
// One that was listed in the last seconds and has not begun is left out, since its workflow may not have been started yet.
func openPursuits(ctx context.Context, p *db.Project) (workflows map[string]string, err error) {
	err = p.Row(ctx, "open pursuits", `
		SELECT json_object_agg(id, workflow_id) FROM pursuits
		WHERE project = $1 AND (workflow_id <> '' OR created_at < now() - interval '10 seconds') AND `+pursuitOpen).Scan(&workflows)
	return workflows, err
}

// setPursuitStatus changes a pursuit that has not ended. Ending it withdraws its open steps.
func setPursuitStatus(ctx context.Context, p *db.Project, id, status, reason string) error {
	return p.Exec(ctx, "set pursuit status", `
		WITH changed AS (UPDATE pursuits SET status = $3, reason = $4 WHERE project = $1 AND id = $2 AND `+pursuitOpen+` RETURNING status)
		UPDATE plan_steps SET status = 'interrupted', ended_at = now()
		WHERE project = $1 AND pursuit_id = $2 AND ended_at IS NULL AND EXISTS (SELECT FROM changed WHERE NOT `+pursuitOpen+`)`, id, status, reason)
}

// saveState records what a pursuit has measured.
func saveState(ctx context.Context, p *db.Project, id string, state wire.Facts) error {
	return p.Exec(ctx, "save state", `UPDATE pursuits SET state = $3 WHERE project = $1 AND id = $2`, id, state)
}

// savePursuitPlan records a pursuit's plan with the given number, from 0.
func savePursuitPlan(ctx context.Context, p *db.Project, id string, number int, plan wire.Plan) error {
	return p.Exec(ctx, "save pursuit plan", `UPDATE pursuits SET plans = jsonb_set(plans, ARRAY[$3::int::text], $4) WHERE project = $1 AND id = $2`, id, number, plan)
}

// InUse reports whether a project has pursued a goal.
func InUse(ctx context.Context, p *db.Project) (bool, error) { return p.HasRows(ctx, "pursuits") }
