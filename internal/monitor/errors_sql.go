package monitor

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// runMarks returns the runs after an ordinal.
func runMarks(ctx context.Context, p *db.Project, after int64) ([]model.RunMark, error) {
	scan := func(row pgx.CollectableRow) (m model.RunMark, err error) {
		err = row.Scan(&m.Ordinal, &m.At, &m.TaskType, &m.Unit, &m.InConversation, &m.TokensPerStep)
		return m, err
	}

	return db.Collect(ctx, p, "read run marks", scan, `
		SELECT ordinal, at, task_type, CASE WHEN conversation = '' THEN task_id ELSE conversation END, conversation <> '',
			coalesce(tokens / nullif(steps, 0), 0)
		FROM run_outlines WHERE project = $1 AND ordinal > $2`, after)
}

// errorHits returns the errors of the runs after an ordinal.
func errorHits(ctx context.Context, p *db.Project, after int64) ([]model.ErrorHit, error) {
	scan := func(row pgx.CollectableRow) (h model.ErrorHit, err error) {
		err = row.Scan(&h.Ordinal, &h.Signature, &h.Command, &h.Finding, &h.Times, &h.StepsLost)
		return h, err
	}

	return db.Collect(ctx, p, "read error hits", scan, `
		SELECT ordinal, signature, command, finding, times, steps_lost FROM run_errors WHERE project = $1 AND ordinal > $2`, after)
}

// FirstServed returns, by id, when each of the lessons was first served. One that never was is left out.
func FirstServed(ctx context.Context, p *db.Project, ids []string) (times map[string]time.Time, err error) {
	err = p.Row(ctx, "read when lessons were first served", `
		SELECT json_object_agg(pattern_id, at) FROM (
			SELECT pattern_id, min(at) AS at FROM pattern_versions
			WHERE project = $1 AND pattern_id = ANY($2) AND status IN ('trial', 'proven') GROUP BY 1) first`, ids).Scan(&times)
	return times, err
}

// FirstTried returns, by id, the date of the first run in each lesson's trial.
func FirstTried(ctx context.Context, p *db.Project, ids []string) (times map[string]time.Time, err error) {
	err = p.Row(ctx, "read when lessons were first tried", `
		SELECT json_object_agg(asked.id, run.at) FROM unnest($2::text[]) AS asked(id),
			-- The sum keeps the plan from walking through every lesson's observations in order.
			LATERAL (SELECT run_id FROM observations WHERE project = $1 AND pattern_id = asked.id ORDER BY seq + 0 LIMIT 1) first,
			LATERAL (SELECT at FROM run_outlines WHERE project = $1 AND id = first.run_id OFFSET 0) run`, ids).Scan(&times)
	return times, err
}
