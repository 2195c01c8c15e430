package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client"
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

const memoryJSON = `json_build_object('agentId', agent_id, 'key', key, 'value', value, 'namespace', namespace, 'updatedAt', updated_at)`

// Remember stores a note. Its value is JSON text.
func (p *Project) Remember(ctx context.Context, m client.Memory, value []byte) (client.Memory, error) {
	err := p.row(ctx, `
		WITH project AS (`+ensureProject+`)
		INSERT INTO memories (project, namespace, agent_id, key, value) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (project, namespace, agent_id, key) DO UPDATE SET value = excluded.value, seq = excluded.seq, updated_at = now()
		RETURNING `+memoryJSON, m.Namespace, m.AgentID, m.Key, value).Scan(&m)
	return m, err
}

// Memories lists the notes that an agent may read.
func (p *Project) Memories(ctx context.Context, w Window, q client.MemoryQuery) (client.Page[client.Memory], error) {
	return page[client.Memory](ctx, p, w, `
		SELECT seq, `+memoryJSON+` FROM memories
		WHERE project = $1 AND (namespace = 'shared' OR agent_id = $3) AND $4 IN ('', namespace)
			AND strpos(lower(key || ' ' || value::text), lower($5)) > 0`, q.AgentID, q.Namespace, q.Text)
}
