package testenv

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/app"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/httpapi"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/starter"
)

// Server is the API and a worker, in the test's process. Its client works in project "test".
type Server struct {
	*client.Client
	Settings config.Config
	Target   starter.Target
	// TrustsTemporal lets a goal be started through Temporal itself, from the next restart on.
	TrustsTemporal bool

	stop func()
}

// Start runs a server with the lexical embedder and no idle cycles, unless adjust says otherwise.
func Start(t testing.TB, adjust ...func(*config.Config)) *Server {
	t.Helper()
	s := &Server{Settings: config.Default(), Target: Temporal(t), stop: func() {}}
	s.Settings.Database.URL = testdb.Migrated(t)
	s.Settings.Server.Listen = "127.0.0.1:0"
	s.Settings.Embedding.Embedder = "lexical"
	s.Settings.Schedule.Mode = "time"

	// A test that expects advice must not fall among the tasks that get none.
	s.Settings.Trials.Control = 0
	// Half a day away, so that no night falls during a test.
	s.Settings.Schedule.At = time.Now().UTC().Add(12 * time.Hour).Format("15:04")
	s.Settings.Schedule.TimeZone = "UTC"
	s.Restart(t, adjust...)
	return s
}

// Restart stops the server, and starts it on the same data with adjusted settings.
func (s *Server) Restart(t testing.TB, adjust ...func(*config.Config)) {
	t.Helper()
	s.stop()
	for _, change := range adjust {
		change(&s.Settings)
	}

	listener, err := httpapi.Listen(s.Settings.Server)
	require.NoError(t, err)
	roles := &app.App{
		Settings: s.Settings, TemporalAddress: s.Target.Address, Namespace: s.Target.Namespace, Listener: listener, Worker: true, Progress: os.Stderr,
		TemporalIsOpen: !s.TrustsTemporal,
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		ended <- roles.Run(ctx)
	}()

	s.stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-ended)
	})

	t.Cleanup(s.stop)
	s.Client = client.New(app.URL(listener), "test")
	s.Token = s.Settings.Server.Token
	require.NoError(t, app.AwaitReady(ctx, s.URL))
}

// Learn records runs, and sleeps to the end of a cycle.
func Learn(t testing.TB, c *client.Client, runs ...client.Experience) client.Cycle {
	t.Helper()
	require.Empty(t, testdb.Must(c.Record(t.Context(), runs...))(t).Rejected)
	cycle := testdb.Must(c.Sleep(t.Context(), client.CycleRequest{Wait: true}))(t)
	require.Equal(t, client.Completed, cycle.Status, cycle.Error)
	return cycle
}

// Patterns lists a project's patterns: all of them, or those with the given statuses.
func Patterns(t testing.TB, c *client.Client, statuses ...client.Status) []client.Pattern {
	t.Helper()
	return testdb.Must(client.Collect(c.Patterns(t.Context(), client.PatternFilter{Statuses: statuses}), 0))(t)
}

// Cycles lists a project's cycles, newest first.
func Cycles(t testing.TB, c *client.Client) []client.Cycle {
	t.Helper()
	return testdb.Must(client.Collect(c.Cycles(t.Context(), ""), 0))(t)
}
