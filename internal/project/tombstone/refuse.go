package tombstone

import (
	"context"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// ErrHoldsForgotten refuses a text that would bring back a forgotten one.
var ErrHoldsForgotten = model.Errorf(model.ErrConflict, "this holds a text that the project has forgotten; leave that text out")

// Refuse returns an error if one of the texts that a caller wants stored holds a forgotten one.
func Refuse(ctx context.Context, p *db.Project, texts ...string) error {
	forgotten, err := LoadTextsAndTasks(ctx, p)
	if err == nil && forgotten.HasTextIn(texts...) {
		return ErrHoldsForgotten
	}
	return err
}
