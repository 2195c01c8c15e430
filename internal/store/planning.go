package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Library returns the project's own actions and goals.
func (p *Project) Library(ctx context.Context) (wire.Library, error) {
	var l wire.Library
	err := p.row(ctx, `
		SELECT json_agg(entry ORDER BY name) FILTER (WHERE kind = 'action'), json_agg(entry ORDER BY name) FILTER (WHERE kind = 'goal')
		FROM library WHERE project = $1`).Scan(&l.Actions, &l.Goals)
	return l, err
}

// SaveLibrary adds actions and goals or, with replace, also overwrites those of the same name. It returns how many it wrote.
func (p *Project) SaveLibrary(ctx context.Context, l wire.Library, replace bool) (int, error) {
	return p.affect(ctx, `
		WITH project AS (`+ensureProject+`)
		INSERT INTO library
		SELECT DISTINCT ON (2, 3) $1, kind, coalesce(entry->>'id', entry->>'name'), entry
		FROM (VALUES ('action', 'actions'), ('goal', 'goals')) k(kind, key), jsonb_array_elements($2::jsonb->key) AS entry
		ON CONFLICT (project, kind, name) DO UPDATE SET entry = excluded.entry WHERE $3`, l, replace)
}

// ActionRecords sums up each action's latest 20 executions.
func (p *Project) ActionRecords(ctx context.Context) (records map[string]wire.ActionRecord, err error) {
	err = p.row(ctx, `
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

// Plans returns the plan for this very problem, if there is one, and the latest for like goals.
func (p *Project) Plans(ctx context.Context, goal, problem string) ([]StoredPlan, error) {
	return collect(ctx, p, pgx.RowToStructByPos[StoredPlan], `
		SELECT problem, actions FROM plans WHERE project = $1 AND goal = $2 ORDER BY problem = $3 DESC, seq DESC LIMIT 50`, goal, problem)
}

// SavePlan keeps a plan for reuse, if the project exists.
func (p *Project) SavePlan(ctx context.Context, goal string, plan StoredPlan) error {
	return p.exec(ctx, `
		INSERT INTO plans (project, goal, problem, actions) SELECT $1, $2, $3, $4 WHERE `+projectExists+` ON CONFLICT DO NOTHING`, goal, plan.Problem, plan.Actions)
}

const stepJSON = `jsonb_build_object('id', s.id, 'pursuitId', pursuit_id, 'action', action, 'description', description, 'status', s.status,
	'agentId', agent_id, 'output', output, 'leaseUntil', lease_until)`

const pursuitJSON = `json_build_object('id', id, 'request', request, 'status', status, 'reason', reason, 'state', state, 'plans', plans,
	'base', work->'base', 'branch', branch, 'createdAt', created_at, 'steps', (SELECT coalesce(json_agg(` + stepJSON + ` ORDER BY s.seq), '[]') FROM plan_steps s WHERE s.project = $1 AND pursuit_id = p.id))`

const pursuitOpen = `status IN ('running', 'paused')`

// Pursuit returns one pursuit.
func (p *Project) Pursuit(ctx context.Context, id string) (wire.Pursuit, error) {
	return one[wire.Pursuit](ctx, p, "pursuit", `SELECT `+pursuitJSON+` FROM pursuits p WHERE project = $1 AND id = $2`, id)
}

// Pursuits lists pursuits.
func (p *Project) Pursuits(ctx context.Context, w Window) (wire.Page[wire.Pursuit], error) {
	return page[wire.Pursuit](ctx, p, w, `SELECT seq, `+pursuitJSON+` FROM pursuits p WHERE project = $1`)
}

// BeginPursuit lists a pursuit, unless it is listed already.
func (p *Project) BeginPursuit(ctx context.Context, id string, r wire.PursuitRequest) error {
	return p.exec(ctx, `
		WITH project AS (`+ensureProject+`)
		INSERT INTO pursuits (project, id, request, status) VALUES ($1, $2, $3, CASE WHEN $4 THEN 'paused' ELSE 'running' END)
		ON CONFLICT DO NOTHING`, id, r, r.Stepped)
}

// SetPursuitWorkflow records which workflow runs a pursuit.
func (p *Project) SetPursuitWorkflow(ctx context.Context, id, workflowID string) error {
	return p.exec(ctx, `UPDATE pursuits SET workflow_id = $3 WHERE project = $1 AND id = $2`, id, workflowID)
}

// OpenPursuits returns, by id, the workflow of each pursuit that has not ended. That is empty if it has not begun.
// One that was listed in the last seconds and has not begun is left out, since its workflow may not have been started yet.
func (p *Project) OpenPursuits(ctx context.Context) (workflows map[string]string, err error) {
	err = p.row(ctx, `
		SELECT json_object_agg(id, workflow_id) FROM pursuits
		WHERE project = $1 AND (workflow_id <> '' OR created_at < now() - interval '10 seconds') AND `+pursuitOpen).Scan(&workflows)
	return workflows, err
}

// SetPursuitStatus changes a pursuit that has not ended. Ending it withdraws its open steps.
func (p *Project) SetPursuitStatus(ctx context.Context, id, status, reason string) error {
	return p.exec(ctx, `
		WITH changed AS (UPDATE pursuits SET status = $3, reason = $4 WHERE project = $1 AND id = $2 AND `+pursuitOpen+` RETURNING status)
		UPDATE plan_steps SET status = 'interrupted', ended_at = now()
		WHERE project = $1 AND pursuit_id = $2 AND ended_at IS NULL AND EXISTS (SELECT FROM changed WHERE NOT `+pursuitOpen+`)`, id, status, reason)
}

// SaveState records what a pursuit has measured.
func (p *Project) SaveState(ctx context.Context, id string, state wire.Facts) error {
	return p.exec(ctx, `UPDATE pursuits SET state = $3 WHERE project = $1 AND id = $2`, id, state)
}

// SavePursuitPlan records a pursuit's plan with the given number, from 0.
func (p *Project) SavePursuitPlan(ctx context.Context, id string, number int, plan wire.Plan) error {
	return p.exec(ctx, `UPDATE pursuits SET plans = jsonb_set(plans, ARRAY[$3::int::text], $4) WHERE project = $1 AND id = $2`, id, number, plan)
}

// NewStep is a step that is about to run, or to be offered to agents.
type NewStep struct {
	wire.PlanStep
	WorkflowID, AgentType string
	Repeatable            bool
}

// StepState is a step as an activity needs it.
type StepState struct {
	wire.PlanStep
	// Fresh is set if this call listed it.
	Fresh    bool    `json:"fresh"`
	Duration float64 `json:"duration"`
}

// OpenStep lists a step unless it is listed already, and returns it.
func (p *Project) OpenStep(ctx context.Context, s NewStep) (StepState, error) {
	var state StepState
	err := p.row(ctx, `
		INSERT INTO plan_steps AS s (project, id, pursuit_id, workflow_id, action, description, agent_type, repeatable, status, prompt, dir)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (project, id) DO UPDATE SET id = s.id
		RETURNING `+stepJSON+` || jsonb_build_object('fresh', xmax = 0, 'duration', extract(epoch FROM ended_at - started_at) * 1000)`,
		s.ID, s.PursuitID, s.WorkflowID, s.Action, s.Description, s.AgentType, s.Repeatable, s.Status, s.Prompt, s.Dir).Scan(&state)
	return state, err
}

// EndStep gives an open step its result.
func (p *Project) EndStep(ctx context.Context, id, status, output string) error {
	return p.exec(ctx, `UPDATE plan_steps SET status = $3, output = $4, ended_at = now() WHERE project = $1 AND id = $2 AND ended_at IS NULL`, id, status, output)
}

// MarkDiverged records that a step which ended well did not have its effects.
func (p *Project) MarkDiverged(ctx context.Context, id string) error {
	return p.exec(ctx, `UPDATE plan_steps SET status = 'diverged' WHERE project = $1 AND id = $2`, id)
}

// ClaimStep leases the oldest step that is offered, or whose lease has run out and that is safe to repeat.
func (p *Project) ClaimStep(ctx context.Context, c wire.Claim, lease time.Duration) ([]wire.PlanStep, error) {
	return collect(ctx, p, pgx.RowTo[wire.PlanStep], `
		UPDATE plan_steps s SET status = 'running', agent_id = $2, lease = gen_random_uuid(), lease_until = now() + $4::interval, started_at = now()
		WHERE project = $1 AND id = (
			SELECT id FROM plan_steps WHERE project = $1 AND ($3 = '' OR agent_type IN ('', $3))
				AND (status = 'offered' OR status = 'running' AND repeatable AND lease_until < now())
			ORDER BY seq LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING `+stepJSON+` || jsonb_build_object('lease', lease, 'prompt', prompt, 'dir', dir)`, c.AgentID, c.AgentType, lease)
}

// ReportedStep is a step that has just ended, and the workflow that waits for it.
type ReportedStep struct {
	Step       wire.PlanStep
	WorkflowID string
}

// ReportStep ends the step that a lease is for. It returns none if the lease is no longer the step's.
func (p *Project) ReportStep(ctx context.Context, r wire.Report) ([]ReportedStep, error) {
	return collect(ctx, p, pgx.RowToStructByPos[ReportedStep], `
		UPDATE plan_steps s SET status = CASE WHEN $4 THEN 'succeeded' ELSE 'failed' END, output = $5, ended_at = now()
		WHERE project = $1 AND id = $2 AND lease = $3 AND lease <> '' AND status = 'running' RETURNING `+stepJSON+`, workflow_id`,
		r.StepID, r.Lease, r.Success, r.Output)
}
