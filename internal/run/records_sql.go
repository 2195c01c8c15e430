package run

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

// Row is a run ready to be stored.
type Row struct {
	ID, Agent string
	// Hash is of the content as it was sent.
	Hash string
	Body json.RawMessage
}

// Insert commits the records whose ids are new. For each other id it returns the hashes of the versions seen so far.
// The records' ids must be distinct.
func Insert(ctx context.Context, p *db.Project, records []Row) (known map[string][]string, err error) {
	// Rows are numbered as they came but inserted by id, so that overlapping batches cannot deadlock.
	taken, err := db.Collect(ctx, p, "store the runs", pgx.RowTo[string], `
		WITH project AS (`+db.EnsureProject+`),
		input AS MATERIALIZED (
			SELECT nextval('experiences_seq_seq') AS seq, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[]) AS i(id, agent, hash, body)),
		inserted AS (
			INSERT INTO experiences (project, id, seq, agent_type, hashes, body)
			SELECT $1, id, seq, agent, ARRAY[hash], body::json FROM input ORDER BY id
			ON CONFLICT DO NOTHING RETURNING id)
		SELECT id FROM input EXCEPT SELECT id FROM inserted`,
		db.Column(records, func(r Row) string { return r.ID }), db.Column(records, func(r Row) string { return r.Agent }),
		db.Column(records, func(r Row) string { return r.Hash }), db.Column(records, func(r Row) string { return string(r.Body) }))
	if err != nil || len(taken) == 0 {
		return nil, err
	}
	err = p.Row(ctx, "store the runs", `SELECT json_object_agg(id, hashes) FROM experiences WHERE project = $1 AND id = ANY($2)`, taken).Scan(&known)
	return known, err
}

// Stored is a run as the database has it.
type Stored struct {
	Agent  string          `json:"agent_type"`
	Hashes []string        `json:"hashes"`
	Body   json.RawMessage `json:"body"`
}

// Amend lets change rewrite a stored run, which then goes back into the backlog. An error from change stores nothing.
func Amend(ctx context.Context, p *db.Project, id string, change func(*Stored) error) error {
	return p.Transact(ctx, func(tx *db.Project) error {
		stored, err := db.One[Stored](ctx, tx, "run", `SELECT to_json(e) FROM experiences e WHERE project = $1 AND id = $2 FOR NO KEY UPDATE`, id)
		if err != nil {
			return err
		}
		if err := change(&stored); err != nil {
			return err
		}

		return tx.Exec(ctx, "amend the run", `
			UPDATE experiences SET agent_type = $3, hashes = $4, body = $5, revision = revision + 1, state = 'new', attempts = 0, failure = NULL
			WHERE project = $1 AND id = $2`, id, stored.Agent, stored.Hashes, stored.Body)
	})
}

// findMissing returns the ids of the runs that are not stored, or that lack the hash given for them.
func findMissing(ctx context.Context, p *db.Project, runs []wire.RunRef) ([]string, error) {
	ids := db.Column(runs, func(r wire.RunRef) string { return r.ID })
	hashes := db.Column(runs, func(r wire.RunRef) string { return r.Hash })

	return db.Collect(ctx, p, "look for the runs", pgx.RowTo[string], `
		SELECT asked.id FROM unnest($2::text[], $3::text[]) AS asked(id, hash)
		WHERE NOT EXISTS (
			SELECT FROM experiences e
			WHERE e.project = $1 AND e.id = asked.id AND (asked.hash = '' OR asked.hash = ANY(e.hashes)))`, ids, hashes)
}

// LoadBody returns one run as stored.
func LoadBody(ctx context.Context, p *db.Project, id string) (json.RawMessage, error) {
	return db.One[json.RawMessage](ctx, p, "run", `SELECT body FROM experiences WHERE project = $1 AND id = $2`, id)
}

// listBodies lists the project's runs, or one agent type's.
func listBodies(ctx context.Context, p *db.Project, w db.Window, agentType string) (wire.Page[json.RawMessage], error) {
	return db.Page[json.RawMessage](ctx, p, "read runs", w, `SELECT seq, body FROM experiences WHERE project = $1 AND $3 IN ('', agent_type)`, agentType)
}

// SaveOutcome keeps a late outcome, whether or not its run is stored. It adds to an earlier one, field by field.
func SaveOutcome(ctx context.Context, p *db.Project, id string, late wire.LateOutcome) error {
	return p.Exec(ctx, "save outcome", `
		WITH project AS (`+db.EnsureProject+`)
		INSERT INTO late_outcomes AS old (project, id, outcome) VALUES ($1, $2, $3)
		ON CONFLICT (project, id) DO UPDATE SET outcome = old.outcome || excluded.outcome, applied_at = 0, received_at = now()`, id, late)
}

// UnappliedOutcomes returns the ids of those of the runs that are stored without their late outcome.
func UnappliedOutcomes(ctx context.Context, p *db.Project, ids []string) ([]string, error) {
	return db.Collect(ctx, p, "read unapplied outcomes", pgx.RowTo[string], `
		SELECT id FROM late_outcomes o WHERE project = $1 AND id = ANY($2)
			AND applied_at <> (SELECT revision FROM experiences WHERE project = $1 AND id = o.id)`, ids)
}

// ApplyOutcome lets write put a run's late outcome into its body, and returns that body.
func ApplyOutcome(ctx context.Context, p *db.Project, id string, write func([]byte, wire.LateOutcome) (json.RawMessage, error)) (body json.RawMessage, err error) {
	err = p.Transact(ctx, func(tx *db.Project) error {
		return Amend(ctx, tx, id, func(stored *Stored) error {
			late, err := db.One[wire.LateOutcome](ctx, tx, "late outcome", `
				UPDATE late_outcomes SET applied_at = (SELECT revision + 1 FROM experiences WHERE project = $1 AND id = $2)
				WHERE project = $1 AND id = $2 RETURNING outcome`, id)
			if err != nil {
				return err
			}

			body, err = write(stored.Body, late)
			stored.Body = body
			return err
		})
	})
	return body, err
}

// loadSpelling returns how the project spells a name in a field, or "" if it has met the name in no case.
// Spellings that were stored side by side stay apart.
func loadSpelling(ctx context.Context, p *db.Project, field, name string) (spelling string, err error) {
	err = p.Row(ctx, "read spelling", `
		SELECT coalesce((SELECT spelling FROM spellings WHERE project = $1 AND field = $2 AND lower(spelling) = lower($3)
			ORDER BY spelling <> $3, spelling LIMIT 1), '')`, field, name).Scan(&spelling)
	return spelling, err
}

// AddSpelling makes a name known.
func AddSpelling(ctx context.Context, p *db.Project, field, name string) error {
	return p.Exec(ctx, "add spelling", `INSERT INTO spellings VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, field, name)
}
