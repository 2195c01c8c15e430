package run

import (
	"context"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/typed"
)

// SaveTyped stores what was typed in runs that N1 has taken in. What a language model has read of them stays read.
func SaveTyped(ctx context.Context, p *db.Project, turns []*typed.Turn) error {
	var empty []string
	turns = model.Filter(turns, func(t *typed.Turn) bool {
		if len(t.Messages) == 0 {
			empty = append(empty, t.RunID)
		}
		return len(t.Messages) > 0
	})

	// A turn that was rewound since has lost its messages.
	if err := p.Exec(ctx, "drop what was taken back", `DELETE FROM typed_turns WHERE project = $1 AND id = ANY($2)`, empty); err != nil {
		return err
	}
	return db.ExecEach(ctx, p, "save what was typed", `
		INSERT INTO typed_turns VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (project, id) DO UPDATE SET tokens = excluded.tokens, turn = excluded.turn, messages = excluded.messages`,
		turns, func(t *typed.Turn) []any { return []any{t.RunID, t.Task, t.At, t.Tokens, t, len(t.Messages)} })
}
