package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/model"
)

// RunMarks returns the runs after an ordinal.
func (p *Project) RunMarks(ctx context.Context, after int64) ([]model.RunMark, error) {
	scan := func(row pgx.CollectableRow) (m model.RunMark, err error) {
		err = row.Scan(&m.Ordinal, &m.At, &m.TaskType, &m.Unit, &m.InConversation, &m.TokensPerStep)
		return m, err
	}

	return collect(ctx, p, scan, `
		SELECT ordinal, at, task_type, CASE WHEN conversation = '' THEN task_id ELSE conversation END, conversation <> '',
			coalesce(tokens / nullif(steps, 0), 0)
		FROM run_outlines WHERE project = $1 AND ordinal > $2`, after)
}

// ErrorHits returns the errors of the runs after an ordinal.
func (p *Project) ErrorHits(ctx context.Context, after int64) ([]model.ErrorHit, error) {
	scan := func(row pgx.CollectableRow) (h model.ErrorHit, err error) {
		err = row.Scan(&h.Ordinal, &h.Signature, &h.Command, &h.Finding, &h.Times, &h.StepsLost)
		return h, err
	}

	return collect(ctx, p, scan, `
		SELECT ordinal, signature, command, finding, times, steps_lost FROM run_errors WHERE project = $1 AND ordinal > $2`, after)
}

// FirstSteps returns, by run id, the step in which each of the runs first hit an error.
func (p *Project) FirstSteps(ctx context.Context, errorID string, runIDs []string) (steps map[string]int, err error) {
	err = p.row(ctx, `SELECT json_object_agg(run_id, first_step) FROM run_errors WHERE project = $1 AND error_id = $2 AND run_id = ANY($3)`,
		errorID, runIDs).Scan(&steps)
	return steps, err
}

// ErrorsOfOtherRuns returns those of the errors that some run other than the given one has had.
func (p *Project) ErrorsOfOtherRuns(ctx context.Context, runID string, errorIDs []string) ([]string, error) {
	return collect(ctx, p, pgx.RowTo[string], `
		SELECT id FROM unnest($3::text[]) AS asked(id)
		WHERE EXISTS (SELECT FROM run_errors WHERE project = $1 AND error_id = asked.id AND run_id <> $2 LIMIT 1 OFFSET 0)`, runID, errorIDs)
}

// FirstServed returns, by id, when each of the lessons was first served. One that never was is left out.
func (p *Project) FirstServed(ctx context.Context, ids []string) (times map[string]time.Time, err error) {
	err = p.row(ctx, `
		SELECT json_object_agg(pattern_id, at) FROM (
			SELECT pattern_id, min(at) AS at FROM pattern_versions
			WHERE project = $1 AND pattern_id = ANY($2) AND status IN ('trial', 'proven') GROUP BY 1) first`, ids).Scan(&times)
	return times, err
}

// FirstTried returns, by id, the date of the first run in each lesson's trial.
func (p *Project) FirstTried(ctx context.Context, ids []string) (times map[string]time.Time, err error) {
	err = p.row(ctx, `
		SELECT json_object_agg(asked.id, run.at) FROM unnest($2::text[]) AS asked(id),
			-- The sum keeps the plan from walking through every lesson's observations in order.
			LATERAL (SELECT run_id FROM observations WHERE project = $1 AND pattern_id = asked.id ORDER BY seq + 0 LIMIT 1) first,
			LATERAL (SELECT at FROM run_outlines WHERE project = $1 AND id = first.run_id OFFSET 0) run`, ids).Scan(&times)
	return times, err
}
