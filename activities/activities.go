// Package activities holds what workflows do to the world. Each loads, calls an algorithm, and stores.
package activities

import (
	"context"
	"errors"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/model"
)

// maxAttempts is how often an error that is not an outage is tried again.
const maxAttempts = 3

// Activities are registered with a worker under their methods' names.
type Activities struct {
	Store    *db.Pool
	Embedder embedding.Embedder
	Settings *config.Config
	// SearchAttributes says whether the namespace has Nightlearn's search attributes.
	SearchAttributes bool
	// NeedsPermits is set where other accounts can use Temporal.
	NeedsPermits bool

	copies shelf
}

// classify decides whether Temporal tries again: always in an outage, a few times otherwise, and never for bad input.
func classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case db.IsTransient(err):
		return err
	case activity.GetInfo(ctx).Attempt >= maxAttempts,
		errors.Is(err, model.ErrInvalid), errors.Is(err, model.ErrNotFound), errors.Is(err, model.ErrConflict):
		return temporal.NewNonRetryableApplicationError(err.Error(), "Failed", nil)
	default:
		return err
	}
}
