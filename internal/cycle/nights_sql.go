package cycle

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/run"
)

// SpendTokens takes tokens from a date's budget unless too few are left. A negative number gives some back.
func SpendTokens(ctx context.Context, pool *db.Pool, date string, tokens, budget int) (granted bool, err error) {
	changed, err := pool.Affect(ctx, "spend tokens", `
		INSERT INTO model_usage AS old SELECT $1::text::date, $2::bigint WHERE $2 <= $3::bigint
		ON CONFLICT (date) DO UPDATE SET tokens = old.tokens + $2 WHERE $2 <= 0 OR old.tokens + $2 <= $3`, date, tokens, budget)
	return changed > 0, err
}

// hasWork holds for a project p with new runs, an unfinished cycle's work, or candidates that wait for admission.
const hasWork = `(p.dreamed < p.digested
	OR EXISTS (SELECT FROM experiences e WHERE e.project = p.Project AND ` + run.InBacklog + `)
	OR EXISTS (SELECT FROM patterns WHERE project = p.Project AND status = 'candidate' AND NOT lesson ? 'verdict'))`

// Projects lists every project by name.
func Projects(ctx context.Context, pool *db.Pool) ([]wire.Project, error) {
	return db.Collect(ctx, pool, "read projects", pgx.RowToStructByPos[wire.Project], `
		SELECT project, enabled, `+hasWork+`, created_at, (SELECT array_agg(alias ORDER BY alias) FROM aliases WHERE project = p.Project)
		FROM projects p ORDER BY project`)
}

// LastAsleep names some projects, the one with the latest cycle first.
func LastAsleep(ctx context.Context, pool *db.Pool, limit int) ([]string, error) {
	return db.Collect(ctx, pool, "list the projects by their last cycle", pgx.RowTo[string], `
		SELECT project FROM cycles GROUP BY project ORDER BY max(created_at) DESC LIMIT $1`, limit)
}

// DueQuery selects the projects that a schedule should put to sleep.
type DueQuery struct {
	// Idle is set for an idle cycle: no project is then due while any agent is busy. If it is not set, projects with expired data are due too.
	Idle        bool
	MinInterval time.Duration
	RunDays     int
	// Always names projects that are due even with no new runs, and even if they had a cycle a moment ago.
	Always []string
	After  string
	Limit  int
}

// Due lists the projects that should have a cycle now, in order of name. Each has learning turned on, has work, and has not just had one.
func Due(ctx context.Context, pool *db.Pool, q DueQuery) ([]string, error) {
	return db.Collect(ctx, pool, "list the projects that have work", pgx.RowTo[string], `
		SELECT project FROM projects p
		WHERE enabled AND project > $1
			AND (`+hasWork+` OR project = ANY($6) OR NOT $3 AND $5 > 0 AND now() - make_interval(days => $5) >
				(SELECT received_at FROM experiences WHERE project = p.Project AND state <> 'new' ORDER BY seq LIMIT 1))
			AND NOT ($3 AND `+anyoneBusy+`)
			-- The work of a woken cycle may go on at once.
			AND (project = ANY($6) OR NOT EXISTS (SELECT FROM cycles WHERE project = p.Project AND status <> 'woken'
				AND coalesce(ended_at, created_at) > now() - $4::interval))
		ORDER BY project LIMIT $2`, q.After, q.Limit, q.Idle, q.MinInterval, q.RunDays, q.Always)
}

// ClaimNight reports whether the workflow is the first to ask for the local date. Asking again gives the same answer.
func ClaimNight(ctx context.Context, pool *db.Pool, date, workflowID string) (first bool, err error) {
	err = pool.Row(ctx, "claim night", `
		INSERT INTO nights VALUES ($1::text::date, $2) ON CONFLICT (date) DO UPDATE SET date = excluded.date
		RETURNING workflow_id = $2`, date, workflowID).Scan(&first)
	return first, err
}

// setEnabled turns learning on or off for the project, or for one agent type in it.
func setEnabled(ctx context.Context, p *db.Project, agentType string, enabled bool) error {
	return p.Locked(ctx, func(tx *db.Project, _ *db.Progress) error {
		switch {
		case agentType == "":
			return tx.Exec(ctx, "turn learning on or off", `UPDATE projects SET enabled = $2 WHERE project = $1`, enabled)
		case enabled:
			return tx.Exec(ctx, "turn learning on or off", `DELETE FROM disabled_agents WHERE project = $1 AND agent_type = $2`, agentType)
		default:
			return tx.Exec(ctx, "turn learning on or off", `INSERT INTO disabled_agents VALUES ($1, $2) ON CONFLICT DO NOTHING`, agentType)
		}
	})
}

// loadStatus counts a project's runs and lessons, or one agent type's.
func loadStatus(ctx context.Context, p *db.Project, agentType string) (wire.LearningStatus, error) {
	status := wire.LearningStatus{Project: p.Name}
	err := p.Row(ctx, "read status", `
		WITH mine AS NOT MATERIALIZED (SELECT * FROM experiences WHERE project = $1 AND $2 IN ('', agent_type)),
		by_agent AS (
			SELECT agent_type AS "agentType", count(*) AS runs, count(*) FILTER (WHERE state = 'new') AS backlog,
				count(*) FILTER (WHERE state = 'set_aside') AS aside,
				agent_type NOT IN (SELECT agent_type FROM disabled_agents WHERE project = $1) AS enabled
			FROM mine GROUP BY 1)
		SELECT coalesce((SELECT enabled FROM projects WHERE project = $1), true),
			coalesce(sum(runs), 0), coalesce(sum(backlog), 0), coalesce(sum(aside), 0),
			coalesce(json_agg(by_agent ORDER BY "agentType"), '[]'),
			(SELECT coalesce(json_agg(a), '[]') FROM
				(SELECT id, failure AS error FROM mine WHERE state = 'set_aside' ORDER BY seq DESC LIMIT 20) a),
			(SELECT coalesce(json_object_agg(status, n), '{}') FROM
				(SELECT status, count(*) AS n FROM patterns WHERE project = $1 AND `+lesson.ForAgent("$2")+` GROUP BY 1) s),
			(SELECT coalesce(max(embedder), '') FROM texts WHERE project = $1)
		FROM by_agent`, agentType).
		Scan(&status.Enabled, &status.Runs, &status.Backlog, &status.SetAside, &status.Agents, &status.SetAsideRuns,
			&status.Patterns, &status.Embedder)
	return status, err
}
