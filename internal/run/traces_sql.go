package run

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// ExtendTrace adds spans to a trace, and hands all of its spans to build, whose record then replaces the trace's run.
// It reports whether that changed the run. Batches of one trace take turns.
func ExtendTrace(ctx context.Context, p *db.Project, traceID string, spans []model.Span, build func([]model.Span) (*Row, error)) (changed bool, err error) {
	err = p.Transact(ctx, func(tx *db.Project) error {
		if err := tx.Exec(ctx, "extend trace", `WITH project AS (`+db.EnsureProject+`) SELECT pg_advisory_xact_lock(hashtextextended($1 || $2, 0))`, traceID); err != nil {
			return err
		}
		err := db.ExecEach(ctx, tx, "extend trace", `INSERT INTO spans VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, spans, func(s model.Span) []any { return []any{traceID, s.ID, s} })
		if err != nil {
			return err
		}
		if err := checkTraceSize(ctx, tx, traceID); err != nil {
			return err
		}

		all, err := db.Collect(ctx, tx, "extend trace", pgx.RowTo[model.Span], `SELECT span FROM spans WHERE project = $1 AND trace_id = $2`, traceID)
		if err != nil {
			return err
		}

		r, err := build(all)
		if err != nil || r == nil {
			return err
		}

		n, err := tx.Affect(ctx, "extend trace", `
			INSERT INTO experiences AS e (project, id, agent_type, hashes, body) VALUES ($1, $2, $3, ARRAY[$4], $5)
			ON CONFLICT (project, id) DO UPDATE
			SET agent_type = $3, hashes = e.hashes || $4::text, body = $5, revision = e.revision + 1, state = 'new', attempts = 0
			WHERE $4 <> ALL(e.hashes)`, r.ID, r.Agent, r.Hash, r.Body)
		changed = n > 0
		return err
	})
	return changed, err
}

// A trace is read whole with each of its batches.
const maxTraceSpans, maxTraceBytes = 20_000, 8 << 20

func checkTraceSize(ctx context.Context, p *db.Project, traceID string) error {
	var spans, bytes int
	err := p.Row(ctx, "check trace size", `SELECT count(*), coalesce(sum(octet_length(span::text)), 0) FROM spans WHERE project = $1 AND trace_id = $2`, traceID).
		Scan(&spans, &bytes)
	if err == nil && (spans > maxTraceSpans || bytes > maxTraceBytes) {
		return model.Errorf(model.ErrInvalid, "trace %s: it would have %d spans of %d bytes, and the limits are %d and %d",
			traceID, spans, bytes, maxTraceSpans, maxTraceBytes)
	}
	return err
}
