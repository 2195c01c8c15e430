// Package worker runs Nightlearn's workflows and activities, and watches for idleness.
package worker

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/interceptor"
	temporal "go.temporal.io/sdk/worker"

	"github.com/nightlearn/nightlearn/activities"
	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
	"github.com/nightlearn/nightlearn/starter"
	"github.com/nightlearn/nightlearn/workflows"
)

// activitiesAtOnce stays below the store's connections, so that requests always find one.
const activitiesAtOnce = 12

// Config is what a worker runs on.
type Config struct {
	*features.All
	Starter *starter.Starter
	// Unscheduled leaves the schedules alone and does not watch for idleness, for a guest on someone's Temporal.
	Unscheduled bool
}

// Run polls until the context ends. It waits for a Temporal that is not up yet.
func Run(ctx context.Context, c Config) error {
	if _, err := workspace.Load(c.Settings.Plans.FileToRead()); err != nil {
		return err
	}
	for err := c.prepare(ctx); err != nil; err = c.prepare(ctx) {
		if throttle.Sleep(ctx, time.Second) != nil {
			return nil // Being stopped while waiting is a clean exit.
		}
		slog.Warn("waiting for Temporal", "error", err)
	}

	err := c.Starter.RegisterSearchAttributes(ctx)
	if c.Phases.SearchAttributes = err == nil; err != nil {
		slog.Warn("cycles will have no search attributes", "error", err)
	}
	if err := c.restartOutdated(ctx); err != nil {
		slog.Warn("could not check that the running workflows can go on", "error", err)
	}

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := temporal.New(c.Starter.Client, c.Starter.TaskQueue, temporal.Options{
		Interceptors: []interceptor.WorkerInterceptor{&activities.Attempts{}},
		// Activities pace their own heartbeats, and the SDK must not hold them back any longer.
		MaxHeartbeatThrottleInterval:       activities.HeartbeatEvery / 2,
		MaxConcurrentActivityExecutionSize: activitiesAtOnce,
		// The default of a second is soon passed on a busy laptop.
		DeadlockDetectionTimeout: 5 * time.Second,
		OnFatalError:             stop,
	})

	workflows.Register(w)
	w.RegisterActivity(&activities.Cycles{Worker: c.Phases, Dreams: c.Dreams, Monitor: c.Monitor})
	w.RegisterActivity(&activities.Planning{Worker: c.Planning.Worker})
	w.RegisterActivity(&activities.Rehearsals{Worker: c.Rehearsals.Worker})
	if err := w.Start(); err != nil {
		return fmt.Errorf("start the worker: %w", err)
	}
	defer w.Stop()

	var chores sync.WaitGroup
	defer chores.Wait()
	chores.Go(func() { c.attend(running) })
	chores.Go(func() { c.indexTexts(running) })
	if !c.Unscheduled && c.Settings.Schedule.Mode != "time" {
		c.watchIdleness(running)
	}
	if <-running.Done(); ctx.Err() == nil {
		return fmt.Errorf("the worker stopped: %w", context.Cause(running))
	}
	return nil
}

func (c Config) prepare(ctx context.Context) error {
	if c.Unscheduled {
		return nil
	}
	return c.Starter.Reconcile(ctx, c.Settings.Schedule)
}

// attend shows the API that this worker is there, and does so again after the database has been away.
func (c Config) attend(ctx context.Context) {
	for {
		err := c.Pool.Attend(ctx, c.Starter.TaskQueue)
		if throttle.Sleep(ctx, time.Second) != nil {
			return
		}
		slog.Warn("the worker lost the database, and is connecting again", "error", err)
	}
}

// indexTexts builds the index of similar runs a little at a time, off the paths of capture and of the cycle.
func (c Config) indexTexts(ctx context.Context) {
	for throttle.Sleep(ctx, c.Settings.Monitor.Every) == nil {
		if err := run.IndexTexts(ctx, c.Pool); err != nil && ctx.Err() == nil {
			slog.Warn("could not index task texts", "error", err)
		}
	}
}
