package store

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Record is an experience ready to be stored.
type Record struct {
	ID, Agent string
	// Hash is of the content as it was sent.
	Hash string
	Body json.RawMessage
}

// Insert commits the records whose ids are new. For each other id it returns the hashes of the versions seen so far.
// The records' ids must be distinct.
func (p *Project) Insert(ctx context.Context, records []Record) (known map[string][]string, err error) {
	// Rows are numbered as they came but inserted by id, so that overlapping batches cannot deadlock.
	taken, err := collect(ctx, p, pgx.RowTo[string], `
		WITH project AS (`+ensureProject+`),
		input AS MATERIALIZED (
			SELECT nextval('experiences_seq_seq') AS seq, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[]) AS i(id, agent, hash, body)),
		inserted AS (
			INSERT INTO experiences (project, id, seq, agent_type, hashes, body)
			SELECT $1, id, seq, agent, ARRAY[hash], body::json FROM input ORDER BY id
			ON CONFLICT DO NOTHING RETURNING id)
		SELECT id FROM input EXCEPT SELECT id FROM inserted`,
		column(records, func(r Record) string { return r.ID }), column(records, func(r Record) string { return r.Agent }),
		column(records, func(r Record) string { return r.Hash }), column(records, func(r Record) string { return string(r.Body) }))
	if err != nil || len(taken) == 0 {
		return nil, err
	}
	err = p.row(ctx, `SELECT json_object_agg(id, hashes) FROM experiences WHERE project = $1 AND id = ANY($2)`, taken).Scan(&known)
	return known, err
}

// Stored is an experience as the database has it.
type Stored struct {
	Agent  string          `json:"agent_type"`
	Hashes []string        `json:"hashes"`
	Body   json.RawMessage `json:"body"`
}

// Amend lets change rewrite a stored experience, which then goes back into the backlog. An error from change stores nothing.
func (p *Project) Amend(ctx context.Context, id string, change func(*Stored) error) error {
	return p.transact(ctx, func(tx *Project) error {
		stored, err := one[Stored](ctx, tx, "run", `SELECT to_json(e) FROM experiences e WHERE project = $1 AND id = $2 FOR NO KEY UPDATE`, id)
		if err != nil {
			return err
		}
		if err := change(&stored); err != nil {
			return err
		}

		return tx.exec(ctx, `
			UPDATE experiences SET agent_type = $3, hashes = $4, body = $5, revision = revision + 1, state = 'new', attempts = 0, failure = NULL
			WHERE project = $1 AND id = $2`, id, stored.Agent, stored.Hashes, stored.Body)
	})
}

// Missing returns the ids of the runs that are not stored, or that lack the hash given for them.
func (p *Project) Missing(ctx context.Context, runs []wire.RunRef) ([]string, error) {
	ids := column(runs, func(r wire.RunRef) string { return r.ID })
	hashes := column(runs, func(r wire.RunRef) string { return r.Hash })

	return collect(ctx, p, pgx.RowTo[string], `
		SELECT asked.id FROM unnest($2::text[], $3::text[]) AS asked(id, hash)
		WHERE NOT EXISTS (
			SELECT FROM experiences e
			WHERE e.project = $1 AND e.id = asked.id AND (asked.hash = '' OR asked.hash = ANY(e.hashes)))`, ids, hashes)
}

// Experience returns one experience as stored.
func (p *Project) Experience(ctx context.Context, id string) (json.RawMessage, error) {
	return one[json.RawMessage](ctx, p, "run", `SELECT body FROM experiences WHERE project = $1 AND id = $2`, id)
}

// Experiences lists the project's experiences, or one agent type's.
func (p *Project) Experiences(ctx context.Context, w Window, agentType string) (wire.Page[json.RawMessage], error) {
	return page[json.RawMessage](ctx, p, w, `SELECT seq, body FROM experiences WHERE project = $1 AND $3 IN ('', agent_type)`, agentType)
}

// inBacklog holds for an experience e that a cycle should take in.
const inBacklog = `e.state = 'new'
	AND NOT EXISTS (SELECT FROM disabled_agents d WHERE d.project = e.project AND d.agent_type = e.agent_type)`

// Pending is an experience that N1 has yet to take in.
type Pending struct {
	ID       string
	Revision int
	Body     json.RawMessage
}

// Backlog returns the oldest new experiences that a cycle covers, up to a count and a size in stored bytes.
func (p *Project) Backlog(ctx context.Context, cycleID string, count, size int) ([]Pending, error) {
	return collect(ctx, p, pgx.RowToStructByPos[Pending], `
		SELECT id, revision, body FROM (
			SELECT e.id, e.revision, e.body, e.seq,
				sum(pg_column_size(e.body)) OVER (ORDER BY e.seq) - pg_column_size(e.body) AS before
			FROM experiences e
			WHERE e.project = $1 AND `+inBacklog+`
				AND e.seq <= (SELECT horizon FROM cycles WHERE project = $1 AND id = $2)
				AND (SELECT agent_type FROM cycles WHERE project = $1 AND id = $2) IN ('', e.agent_type)
			ORDER BY e.seq LIMIT $3) batch
		WHERE before < $4 ORDER BY seq`, cycleID, count, size)
}

// MarkDigested takes experiences out of the backlog, except those amended since they were read.
func (p *Project) MarkDigested(ctx context.Context, done []Pending) error {
	return p.exec(ctx, `
		UPDATE experiences e SET state = 'digested', failure = NULL FROM unnest($2::text[], $3::int[]) AS d(id, revision)
		WHERE e.project = $1 AND e.id = d.id AND e.revision = d.revision`,
		column(done, func(d Pending) string { return d.ID }), column(done, func(d Pending) int { return d.Revision }))
}

// MarkFailed counts a failed attempt, and reports whether that sets the experience aside.
func (p *Project) MarkFailed(ctx context.Context, id, cause string, maxAttempts int) (setAside bool, err error) {
	err = p.row(ctx, `
		UPDATE experiences SET attempts = attempts + 1, failure = $3, state = CASE WHEN attempts + 1 >= $4 THEN 'set_aside' ELSE state END
		WHERE project = $1 AND id = $2 RETURNING state = 'set_aside'`, id, cause, maxAttempts).Scan(&setAside)
	return setAside, err
}
