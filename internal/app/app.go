// Package app assembles the roles of a process: the API, the worker, and the private services under them.
package app

import (
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/door/httpapi"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/starter"
	"github.com/nightlearn/nightlearn/worker"
)

// App says which roles to run, and on what.
type App struct {
	Settings config.Config
	// TemporalAddress and Namespace replace the TEMPORAL_* variables when the address is set.
	TemporalAddress, Namespace string
	// Listener is where to serve the API; nil serves none.
	Listener net.Listener
	Worker   bool
	// Unscheduled makes the worker leave the schedules alone.
	Unscheduled bool
	// TemporalIsOpen says that other accounts can use Temporal, so that the worker must not take its word.
	TemporalIsOpen bool
	// CheckDisk, if set, looks at the disk that the database is on.
	CheckDisk func() error
	// Progress is told of downloads.
	Progress io.Writer
}

// Run returns when the context ends or a role fails.
func (a *App) Run(ctx context.Context) error {
	pool, err := db.Open(ctx, a.Settings.Database.URL)
	if err != nil {
		return err
	}
	defer pool.Close()

	start, err := starter.Dial(starter.Target{Address: a.TemporalAddress, Namespace: a.Namespace, TaskQueue: a.Settings.Temporal.TaskQueue})
	if err != nil {
		return err
	}
	defer start.Close()

	embedder, err := embedding.Open(ctx, a.Settings.Embedding, a.Progress)
	if err != nil {
		return err
	}

	all := features.New(&a.Settings, pool, embedder, start)
	all.NeedsPermits = a.TemporalIsOpen
	all.Monitor.Unscheduled = a.Unscheduled
	all.Monitor.CheckDisk = a.CheckDisk
	roles, ctx := errgroup.WithContext(ctx)
	roles.Go(func() error { all.Rest(ctx); return nil })
	if a.Listener != nil {
		a.startAPI(ctx, roles, all)
	}

	if a.Worker {
		roles.Go(func() error {
			return worker.Run(ctx, worker.Config{All: all, Starter: start, Unscheduled: a.Unscheduled})
		})
	}
	return roles.Wait()
}

// startAPI starts the API and the chores that go with it. Requests wait in the listener's queue while the caches are filled.
func (a *App) startAPI(ctx context.Context, roles *errgroup.Group, all *features.All) {
	const warmUpPatience = 2 * time.Second

	roles.Go(func() error {
		// Recall leaves such lessons out in any case, so a failure here need not stop the server.
		if err := all.HoldHazards(ctx); err != nil && ctx.Err() == nil {
			slog.Error("could not hold the dangerous lessons", "error", err)
		}
		return nil
	})
	roles.Go(func() error { all.Monitor.Watch(ctx); return nil })

	api := httpapi.Handler(all, a.Settings.Server.Token)
	if a.Settings.Server.Token == "" {
		api = httpapi.OnlyFor(os.Geteuid(), api)
	}

	warming, endWarming := context.WithTimeout(ctx, warmUpPatience)
	roles.Go(func() error {
		defer endWarming()
		if err := all.WarmUp(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("could not fill the caches", "error", err)
		}
		return nil
	})
	roles.Go(func() error {
		<-warming.Done()
		return httpapi.Serve(ctx, a.Listener, api)
	})
}
