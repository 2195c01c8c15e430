package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/model"
)

// ExtendTrace adds spans to a trace, and hands all of its spans to build, whose record then replaces the trace's run.
// It reports whether that changed the run. Batches of one trace take turns.
func (p *Project) ExtendTrace(ctx context.Context, traceID string, spans []model.Span, build func([]model.Span) (*Record, error)) (changed bool, err error) {
	err = p.transact(ctx, func(tx *Project) error {
		if err := tx.exec(ctx, `WITH project AS (`+ensureProject+`) SELECT pg_advisory_xact_lock(hashtextextended($1 || $2, 0))`, traceID); err != nil {
			return err
		}
		err := execEach(ctx, tx, `INSERT INTO spans VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, spans, func(s model.Span) []any { return []any{traceID, s.ID, s} })
		if err != nil {
			return err
		}
		if err := tx.checkTraceSize(ctx, traceID); err != nil {
			return err
		}

		all, err := collect(ctx, tx, pgx.RowTo[model.Span], `SELECT span FROM spans WHERE project = $1 AND trace_id = $2`, traceID)
		if err != nil {
			return err
		}

		r, err := build(all)
		if err != nil || r == nil {
			return err
		}

		n, err := tx.affect(ctx, `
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

func (p *Project) checkTraceSize(ctx context.Context, traceID string) error {
	var spans, bytes int
	err := p.row(ctx, `SELECT count(*), coalesce(sum(octet_length(span::text)), 0) FROM spans WHERE project = $1 AND trace_id = $2`, traceID).
		Scan(&spans, &bytes)
	if err == nil && (spans > maxTraceSpans || bytes > maxTraceBytes) {
		return model.Errorf(model.ErrInvalid, "trace %s: it would have %d spans of %d bytes, and the limits are %d and %d",
			traceID, spans, bytes, maxTraceSpans, maxTraceBytes)
	}
	return err
}
