package project

import (
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/nextstep"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/routing"
)

const deleteUnusedTexts = `DELETE FROM texts t WHERE project = $1 AND NOT EXISTS (SELECT FROM runs WHERE project = $1 AND text_hash = t.hash)`

// noteCitedRuns keeps the task of each run that is about to be swept and that some version of a lesson cites.
const noteCitedRuns = `
	INSERT INTO swept_runs
	SELECT project, id, coalesce(body->>'taskId', '') FROM experiences
	WHERE project = $1 AND received_at < now() - make_interval(days => $2) AND id IN (
		SELECT cited #>> '{}' FROM (SELECT lesson FROM patterns WHERE project = $1 UNION ALL SELECT lesson FROM pattern_versions WHERE project = $1) l,
			jsonb_path_query(lesson, 'lax $.supportingExperiences[*]') AS cited)
	ON CONFLICT DO NOTHING`

// Sweep deletes what is past its retention, and returns how many runs and insights went.
// Patterns keep their evidence, and a run that no cycle has taken in is kept until one has.
func Sweep(ctx context.Context, p *db.Project, keep config.Retention) (runs, insights int, err error) {
	sweep := func(days int, table, time, condition string) (deleted int) {
		if days > 0 && err == nil {
			deleted, err = p.Affect(ctx, "sweep", `DELETE FROM `+table+` WHERE project = $1 AND `+time+` < now() - make_interval(days => $2) AND `+condition, days)
		}
		return deleted
	}

	if keep.RunDays > 0 {
		err = p.Exec(ctx, "sweep", noteCitedRuns, keep.RunDays)
	}
	runs = sweep(keep.RunDays, "experiences", "received_at", "state <> 'new'")
	sweep(keep.RunDays, "recalls", "created_at", "true")
	sweep(keep.RunDays, "observations", "created_at", "true")
	sweep(keep.RunDays, "routes", "created_at", "true")
	sweep(keep.RunDays, "q_values", "updated_at", "starts_with(state, '"+nextstep.StatePrefix+"')")
	sweep(keep.RunDays, "step_networks", "trained_at", "true")
	sweep(keep.RunDays, "late_outcomes", "received_at", "applied_at = 0")
	sweep(keep.RunDays, "spans", "received_at", "true")
	sweep(keep.RunDays, "agents", "seen_at", "NOT profile ? 'capabilities'")
	insights = sweep(keep.InsightDays, "insights", "created_at", "insight->>'status' <> 'applied'")
	sweep(keep.MetricDays, "cycles", "ended_at", "true")
	sweep(keep.MetricDays, "snapshots", "taken_at", "true")
	sweep(keep.MetricDays, "alerts", "cleared_at", "true")
	sweep(keep.MetricDays, "dreams", "created_at", "true")
	sweep(keep.MetricDays, "plans", "created_at", "true")
	sweep(keep.MetricDays, "pursuits", "created_at", "NOT "+planning.PursuitOpen)
	sweep(keep.MetricDays, "rehearsals", "ended_at", "true")
	sweep(keep.MetricDays, "agent_runs", "created_at", "true")
	sweep(keep.MetricDays, "scenarios", "created_at", "true")
	if runs > 0 && err == nil {
		err = p.Exec(ctx, "sweep", deleteUnusedTexts)
	}
	return runs, insights, err
}

// DeleteData deletes the project, or one agent type's runs and the patterns that are for it alone.
func DeleteData(ctx context.Context, p *db.Project, agentType string) error {
	return p.Locked(ctx, func(tx *db.Project, _ *db.Progress) error {
		if agentType == "" {
			for _, table := range slices.Backward(projectTables) {
				if err := tx.Exec(ctx, "reset", `DELETE FROM `+table+` WHERE project = $1`); err != nil {
					return err
				}
			}
			return nil
		}
		if _, err := tx.Revise(ctx); err != nil {
			return err
		}

		err := tx.Exec(ctx, "reset", `
			WITH e AS (DELETE FROM experiences WHERE project = $1 AND agent_type = $2),
				r AS (DELETE FROM recalls WHERE project = $1 AND agent_type = $2),
				o AS (DELETE FROM observations WHERE project = $1 AND agent_type = $2),
				t AS (DELETE FROM tallies WHERE project = $1 AND agent_type = $2),
				n AS (`+nextstep.DeleteStepNetworks+`),
				d AS (DELETE FROM routes WHERE project = $1 AND $2 IN (agent_type, ran_by)),
				q AS (DELETE FROM q_values WHERE project = $1 AND (agent = $2 OR algorithm = ANY($3) AND action = $2))
			DELETE FROM patterns WHERE project = $1 AND lesson->'agentTypes' = jsonb_build_array($2::text)`, agentType, routing.Algorithms)
		if err != nil {
			return err
		}
		return tx.Exec(ctx, "reset", deleteUnusedTexts)
	})
}
