package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
)

const projectExists = `EXISTS (SELECT FROM projects WHERE project = $1)`

// ensureProject looks first, since a conflict with a row that a phase has updated would wait for that phase.
const ensureProject = `
	INSERT INTO projects (project) SELECT $1 WHERE NOT ` + projectExists + `
	ON CONFLICT DO NOTHING`

func (p *Project) revise(ctx context.Context) (revision int64, err error) {
	err = p.row(ctx, `UPDATE projects SET revision = revision + 1 WHERE project = $1 RETURNING revision`).Scan(&revision)
	return revision, err
}

// Head is what every recall checks: whether its copy of the lessons is current, and whether it should wake a nap.
type Head struct {
	Revision int64
	Lineage  string
}

// Head reads the project's revision, and whether any project is in an idle cycle.
func (p *Project) Head(ctx context.Context) (head Head, napping bool, err error) {
	err = p.row(ctx, `
		SELECT coalesce(max(revision), 0), coalesce(max(lineage::text), ''),
			EXISTS (SELECT FROM cycles WHERE status = 'running' AND trigger = 'idle')
		FROM projects WHERE project = $1`).Scan(&head.Revision, &head.Lineage, &napping)
	return head, napping, err
}

// LastOrdinal returns the last run ordinal that N1 gave out.
func (p *Project) LastOrdinal(ctx context.Context) (ordinal int64, err error) {
	err = p.row(ctx, `SELECT coalesce(max(digested), 0) FROM projects WHERE project = $1`).Scan(&ordinal)
	return ordinal, err
}

// hasWork holds for a project p with new runs, an unfinished cycle's work, or candidates that wait for admission.
const hasWork = `(p.dreamed < p.digested
	OR EXISTS (SELECT FROM experiences e WHERE e.project = p.project AND ` + inBacklog + `)
	OR EXISTS (SELECT FROM patterns WHERE project = p.project AND status = 'candidate' AND NOT lesson ? 'verdict'))`

// Projects lists every project by name.
func (s *Store) Projects(ctx context.Context) ([]wire.Project, error) {
	rows, err := s.pool.Query(ctx, `
		SELECT project, enabled, `+hasWork+`, created_at, (SELECT array_agg(alias ORDER BY alias) FROM aliases WHERE project = p.project)
		FROM projects p ORDER BY project`)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[wire.Project])
}

// DueQuery selects the projects that a schedule should put to sleep.
type DueQuery struct {
	// Idle asks for projects with no busy agent anywhere. A night instead adds those that only need a sweep.
	Idle        bool
	MinInterval time.Duration
	RunDays     int
	// Always names projects that have something to do whatever their runs, and however lately they slept.
	Always []string
	After  string
	Limit  int
}

// Due lists, by name, enabled projects that have something to do and have been awake for long enough.
func (s *Store) Due(ctx context.Context, q DueQuery) ([]string, error) {
	rows, err := s.pool.Query(ctx, `
		SELECT project FROM projects p
		WHERE enabled AND project > $1
			AND (`+hasWork+` OR project = ANY($6) OR NOT $3 AND $5 > 0 AND now() - make_interval(days => $5) >
				(SELECT received_at FROM experiences WHERE project = p.project AND state <> 'new' ORDER BY seq LIMIT 1))
			AND NOT ($3 AND `+anyoneBusy+`)
			-- The work of a woken cycle may go on at once.
			AND (project = ANY($6) OR NOT EXISTS (SELECT FROM cycles WHERE project = p.project AND status <> 'woken'
				AND coalesce(ended_at, created_at) > now() - $4::interval))
		ORDER BY project LIMIT $2`, q.After, q.Limit, q.Idle, q.MinInterval, q.RunDays, q.Always)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// ClaimNight reports whether the workflow is the first to ask for the local date. Asking again gives the same answer.
func (s *Store) ClaimNight(ctx context.Context, date, workflowID string) (first bool, err error) {
	err = s.pool.QueryRow(ctx, `
		INSERT INTO nights VALUES ($1::text::date, $2) ON CONFLICT (date) DO UPDATE SET date = excluded.date
		RETURNING workflow_id = $2`, date, workflowID).Scan(&first)
	return first, err
}

// SetEnabled turns learning on or off for the project, or for one agent type in it.
func (p *Project) SetEnabled(ctx context.Context, agentType string, enabled bool) error {
	return p.Locked(ctx, func(tx *Project, _ *Progress) error {
		switch {
		case agentType == "":
			return tx.exec(ctx, `UPDATE projects SET enabled = $2 WHERE project = $1`, enabled)
		case enabled:
			return tx.exec(ctx, `DELETE FROM disabled_agents WHERE project = $1 AND agent_type = $2`, agentType)
		default:
			return tx.exec(ctx, `INSERT INTO disabled_agents VALUES ($1, $2) ON CONFLICT DO NOTHING`, agentType)
		}
	})
}

// Status counts a project's runs and patterns, or one agent type's.
func (p *Project) Status(ctx context.Context, agentType string) (wire.LearningStatus, error) {
	status := wire.LearningStatus{Project: p.Name}
	err := p.row(ctx, `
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
				(SELECT status, count(*) AS n FROM patterns WHERE project = $1 AND `+forAgent("$2")+` GROUP BY 1) s),
			(SELECT coalesce(max(embedder), '') FROM texts WHERE project = $1)
		FROM by_agent`, agentType).
		Scan(&status.Enabled, &status.Runs, &status.Backlog, &status.SetAside, &status.Agents, &status.SetAsideRuns,
			&status.Patterns, &status.Embedder)
	return status, err
}
