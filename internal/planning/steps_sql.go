package planning

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

const stepJSON = `jsonb_build_object('id', s.id, 'pursuitId', pursuit_id, 'action', action, 'description', description, 'status', s.status,
	'agentId', agent_id, 'output', output, 'leaseUntil', lease_until, 'unmeasured', unmeasured AND s.status = 'succeeded')`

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

// insertStep lists a step unless it is listed already, and returns it.
func insertStep(ctx context.Context, p *db.Project, s NewStep) (StepState, error) {
	var state StepState
	err := p.Row(ctx, "open step", `
		INSERT INTO plan_steps AS s (project, id, pursuit_id, workflow_id, action, description, agent_type, repeatable, status, prompt, dir, unmeasured)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, true) ON CONFLICT (project, id) DO UPDATE SET id = s.id
		RETURNING `+stepJSON+` || jsonb_build_object('fresh', xmax = 0, 'duration', extract(epoch FROM ended_at - started_at) * 1000)`,
		s.ID, s.PursuitID, s.WorkflowID, s.Action, s.Description, s.AgentType, s.Repeatable, s.Status, s.Prompt, s.Dir).Scan(&state)
	return state, err
}

// endStep gives an open step its result.
func endStep(ctx context.Context, p *db.Project, id, status, output string) error {
	return p.Exec(ctx, "end step", `UPDATE plan_steps SET status = $3, output = $4, ended_at = now() WHERE project = $1 AND id = $2 AND ended_at IS NULL`, id, status, output)
}

// markDiverged records that a step which ended well did not have its effects.
func markDiverged(ctx context.Context, p *db.Project, id string) error {
	return p.Exec(ctx, "mark the step as diverged", `UPDATE plan_steps SET status = 'diverged' WHERE project = $1 AND id = $2`, id)
}

// markMeasured records that a step's status is final.
func markMeasured(ctx context.Context, p *db.Project, id string) error {
	return p.Exec(ctx, "mark the step as measured", `UPDATE plan_steps SET unmeasured = false WHERE project = $1 AND id = $2`, id)
}

// claimStep leases the oldest step that is offered, or whose lease has run out and that is safe to repeat.
func claimStep(ctx context.Context, p *db.Project, c wire.Claim, lease time.Duration) ([]wire.PlanStep, error) {
	return db.Collect(ctx, p, "claim step", pgx.RowTo[wire.PlanStep], `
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

// reportStep ends the step that a lease is for. It returns none if the lease is no longer the step's.
func reportStep(ctx context.Context, p *db.Project, r wire.Report) ([]ReportedStep, error) {
	return db.Collect(ctx, p, "report step", pgx.RowToStructByPos[ReportedStep], `
		UPDATE plan_steps s SET status = CASE WHEN $4 THEN 'succeeded' ELSE 'failed' END, output = $5, ended_at = now()
		WHERE project = $1 AND id = $2 AND lease = $3 AND lease <> '' AND status = 'running' RETURNING `+stepJSON+`, workflow_id`,
		r.StepID, r.Lease, r.Success, r.Output)
}

// rejectStep records that a step's work was not accepted.
func rejectStep(ctx context.Context, p *db.Project, id, output string) error {
	return p.Exec(ctx, "reject step", `UPDATE plan_steps SET status = 'failed', output = $3 WHERE project = $1 AND id = $2`, id, output)
}

// renewLease extends the lease on a claimed step. It returns none if the lease is no longer the step's.
func renewLease(ctx context.Context, p *db.Project, r wire.Renewal, lease time.Duration) ([]wire.PlanStep, error) {
	return db.Collect(ctx, p, "renew lease", pgx.RowTo[wire.PlanStep], `
		UPDATE plan_steps s SET lease_until = now() + $4::interval
		WHERE project = $1 AND id = $2 AND lease = $3 AND lease <> '' AND status = 'running'
		RETURNING `+stepJSON+` || jsonb_build_object('lease', lease)`, r.StepID, r.Lease, lease)
}
