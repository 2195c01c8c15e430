package run

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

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
