package cycle

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

const phaseJSON = `json_build_object('name', name, 'status', f.status, 'counts', counts, 'summary', summary,
	'startedAt', started_at, 'endedAt', f.ended_at)`

const cycleJSON = `json_build_object('id', id, 'project', project, 'status', status, 'trigger', trigger, 'agentType', agent_type,
	'workflowRun', workflow_run, 'wokenBy', woken_by, 'error', error, 'createdAt', created_at, 'endedAt', ended_at,
	'phases', (SELECT coalesce(json_agg(` + phaseJSON + ` ORDER BY name), '[]') FROM phases f WHERE f.project = c.project AND cycle_id = c.id))`

// Load returns one cycle.
func Load(ctx context.Context, p *db.Project, id string) (wire.Cycle, error) {
	return db.One[wire.Cycle](ctx, p, "cycle", `SELECT `+cycleJSON+` FROM cycles c WHERE project = $1 AND id = $2`, id)
}

// list lists cycles: all of them, or those that covered an agent type.
func list(ctx context.Context, p *db.Project, w db.Window, agentType string) (wire.Page[wire.Cycle], error) {
	return db.Page[wire.Cycle](ctx, p, "read cycles", w, `
		SELECT seq, `+cycleJSON+` FROM cycles c WHERE project = $1 AND ($3 = '' OR agent_type IN ('', $3))`, agentType)
}

// runningCycles returns the ids of the cycles that have been listed as running for at least a while.
func runningCycles(ctx context.Context, p *db.Project, age time.Duration) (ids []string, err error) {
	err = p.Row(ctx, "read running cycles", `SELECT array_agg(id) FROM cycles WHERE project = $1 AND status = 'running' AND created_at <= now() - $2::interval`, age).Scan(&ids)
	return ids, err
}

// queue lists a cycle, unless it is listed already.
func queue(ctx context.Context, p *db.Project, id string, trigger wire.Trigger, agentType string) error {
	return p.Exec(ctx, "queue cycle", `
		WITH project AS (`+db.EnsureProject+`)
		INSERT INTO cycles (project, id, trigger, agent_type) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, id, trigger, agentType)
}

// begin fixes which runs a queued cycle covers. If the cycle before it began with N1 and was woken, it returns in which phase.
func begin(ctx context.Context, p *db.Project, id, workflowRun string) (wokenIn wire.PhaseName, err error) {
	// Only one cycle of a project runs at a time, so any other that has begun has lost its workflow.
	err = endWhere(ctx, p, `id <> $2 AND horizon IS NOT NULL`, id, wire.Failed, nil, Orphaned)
	if err != nil {
		return "", err
	}

	err = p.Row(ctx, "begin cycle", `
		WITH begun AS (
			UPDATE cycles SET workflow_run = $3, horizon = (SELECT coalesce(max(seq), 0) FROM experiences WHERE project = $1)
			WHERE project = $1 AND id = $2 AND horizon IS NULL AND ended_at IS NULL)
		SELECT CASE WHEN bool_or(name = 'N1Capture') THEN coalesce(max(name) FILTER (WHERE status = 'woken'), '') ELSE '' END
		FROM phases WHERE project = $1
			AND cycle_id = (SELECT id FROM cycles WHERE project = $1 AND id <> $2 AND ended_at IS NOT NULL ORDER BY seq DESC LIMIT 1)`, id, workflowRun).Scan(&wokenIn)
	return wokenIn, err
}

// End records how a cycle, and the phase that it was in, ended. A cycle ends only once.
func End(ctx context.Context, p *db.Project, id string, status wire.CycleStatus, wokenBy *wire.Wake, cause string) error {
	return endWhere(ctx, p, `id = $2`, id, status, wokenBy, cause)
}

// endQueued ends a cycle that no worker has begun.
func endQueued(ctx context.Context, p *db.Project, id string) error {
	return endWhere(ctx, p, `id = $2 AND horizon IS NULL`, id, wire.Woken, &wire.Wake{Reason: "it was taken out of the queue"}, "")
}

// EndRestored marks as failed the running cycles that this transaction has restored from an export.
func EndRestored(ctx context.Context, tx *db.Project) error {
	return endWhere(ctx, tx, `id <> $2 AND xmin = pg_current_xact_id()::xid`, "", wire.Failed, nil, "it was running when the export was made")
}

func endWhere(ctx context.Context, p *db.Project, which, id string, status wire.CycleStatus, wokenBy *wire.Wake, cause string) error {
	return p.Exec(ctx, "end cycles", `
		WITH ended AS (
			UPDATE cycles SET status = $3, woken_by = $4, error = $5, ended_at = now()
			WHERE project = $1 AND status = 'running' AND `+which+` RETURNING id)
		UPDATE phases SET status = $3, ended_at = now() WHERE project = $1 AND status = 'running' AND cycle_id IN (SELECT id FROM ended)`,
		id, status, wokenBy, cause)
}

// beginPhase lists a phase of a running cycle, unless it is listed already.
func beginPhase(ctx context.Context, p *db.Project, cycleID string, name wire.PhaseName) error {
	return p.Exec(ctx, "begin phase", `
		INSERT INTO phases (project, cycle_id, name) SELECT $1, id, $3 FROM cycles WHERE project = $1 AND id = $2 AND status = 'running'
		ON CONFLICT DO NOTHING`, cycleID, name)
}

// Stage says where a phase of several steps goes on.
type Stage string

// The stages.
const (
	// Starting is the stage of a phase, or of a pass of N2, that has committed nothing.
	Starting Stage = ""
	// Clustered means that N2 has found the topics of its pass, and has yet to mine it.
	Clustered Stage = "clustered"
	// Consolidated means that N3 has judged and admitted lessons. A + follows for each extension that has since finished.
	Consolidated Stage = "consolidated"
)

// loadPhase returns what a phase has committed so far.
func loadPhase(ctx context.Context, p *db.Project, cycleID string, name wire.PhaseName) (phase wire.Phase, stage Stage, err error) {
	err = p.Row(ctx, "read phase", `SELECT `+phaseJSON+`, stage FROM phases f WHERE project = $1 AND cycle_id = $2 AND name = $3`, cycleID, name).
		Scan(&phase, &stage)
	return phase, stage, err
}

// savePhase records a phase's progress. Call it in the transaction that holds the results.
func savePhase(ctx context.Context, p *db.Project, cycleID string, phase wire.Phase, stage Stage) error {
	return p.Exec(ctx, "save phase", `
		UPDATE phases SET counts = $5, summary = $6, stage = $7, status = CASE WHEN status = 'running' THEN $4 ELSE status END,
			ended_at = CASE WHEN $4 = 'completed' THEN clock_timestamp() ELSE ended_at END
		WHERE project = $1 AND cycle_id = $2 AND name = $3`, cycleID, phase.Name, phase.Status, phase.Counts, phase.Summary, stage)
}
