// Package activities holds what workflows do to the world. Each loads, calls an algorithm, and stores.
package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
)

const (
	// HeartbeatEvery bounds how long a wake takes: cancellation reaches an activity only in the reply to a heartbeat.
	HeartbeatEvery = 100 * time.Millisecond
	// maxAttempts is how often an error that is not an outage is tried again.
	maxAttempts = 3
)

// Activities are registered with a worker under their methods' names.
type Activities struct {
	Store    *store.Store
	Embedder embedding.Embedder
	Settings *config.Config
	// SearchAttributes says whether the namespace has Nightlearn's search attributes.
	SearchAttributes bool
}

// heartbeat beats until the function that it returns is called.
func heartbeat(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for tick := time.Tick(HeartbeatEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				activity.RecordHeartbeat(context.WithoutCancel(ctx))
			}
		}
	}()
	return func() { cancel(); <-done }
}

// classify decides whether Temporal tries again: always in an outage, a few times otherwise, and never for bad input.
func classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case store.IsTransient(err):
		return err
	case activity.GetInfo(ctx).Attempt >= maxAttempts,
		errors.Is(err, model.ErrInvalid), errors.Is(err, model.ErrNotFound), errors.Is(err, model.ErrConflict):
		return temporal.NewNonRetryableApplicationError(err.Error(), "Failed", nil)
	default:
		return err
	}
}
