package store

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
)

// SaveOutcome keeps a late outcome, whether or not its run is stored. It adds to an earlier one, field by field.
func (p *Project) SaveOutcome(ctx context.Context, id string, late wire.LateOutcome) error {
	return p.exec(ctx, `
		WITH project AS (`+ensureProject+`)
		INSERT INTO late_outcomes AS old (project, id, outcome) VALUES ($1, $2, $3)
		ON CONFLICT (project, id) DO UPDATE SET outcome = old.outcome || excluded.outcome, applied_at = 0, received_at = now()`, id, late)
}

// UnappliedOutcomes returns the ids of those of the runs that are stored without their late outcome.
func (p *Project) UnappliedOutcomes(ctx context.Context, ids []string) ([]string, error) {
	return collect(ctx, p, pgx.RowTo[string], `
		SELECT id FROM late_outcomes o WHERE project = $1 AND id = ANY($2)
			AND applied_at <> (SELECT revision FROM experiences WHERE project = $1 AND id = o.id)`, ids)
}

// ApplyOutcome lets write put a run's late outcome into its body, and returns that body.
func (p *Project) ApplyOutcome(ctx context.Context, id string, write func([]byte, wire.LateOutcome) (json.RawMessage, error)) (body json.RawMessage, err error) {
	err = p.transact(ctx, func(tx *Project) error {
		return tx.Amend(ctx, id, func(stored *Stored) error {
			late, err := one[wire.LateOutcome](ctx, tx, "late outcome", `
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
