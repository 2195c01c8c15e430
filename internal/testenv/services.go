// Package testenv gives tests a real PostgreSQL and a real Temporal. A service that cannot be had fails the test.
//
// Services named by NIGHTLEARN_DATABASE_URL and TEMPORAL_ADDRESS are used; otherwise each test binary starts its own.
// Every test gets a database and a namespace to itself.
package testenv

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/starter"
)

var (
	scratch string
	mu      sync.Mutex
	started []*localstack.Server
)

// Main is the TestMain of a package whose tests need services.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "nightlearn-test-"); err != nil {
		panic(err)
	}

	// Commands that run in this process must keep their files out of the developer's own home.
	if err := os.Setenv("NIGHTLEARN_HOME", filepath.Join(scratch, "home")); err != nil {
		panic(err)
	}
	status := m.Run()
	for _, server := range started {
		err = errors.Join(err, server.Stop())
	}

	if err := errors.Join(err, os.RemoveAll(scratch)); err != nil {
		fmt.Fprintln(os.Stderr, "clean up:", err)
		status = 1
	}
	os.Exit(status)
}

func keep(server *localstack.Server) {
	mu.Lock()
	defer mu.Unlock()
	started = append(started, server)
}

var postgresURL = sync.OnceValues(func() (string, error) {
	if given := os.Getenv("NIGHTLEARN_DATABASE_URL"); given != "" {
		return given, nil
	}
	postgres, err := localstack.StartPostgres(context.Background(), scratch, os.Stderr)
	if err != nil {
		return "", err
	}
	keep(&postgres.Server)
	return postgres.URL, nil
})

var temporalAddress = sync.OnceValues(func() (string, error) {
	if given := os.Getenv("TEMPORAL_ADDRESS"); given != "" {
		return given, nil
	}
	temporal, err := localstack.StartTemporal(context.Background(), scratch, localstack.TemporalOptions{}, os.Stderr)
	if err != nil {
		return "", err
	}
	keep(&temporal.Server)
	return temporal.Address, nil
})

func uniqueName() string { return "test_" + strings.ToLower(rand.Text()[:12]) }

// Database returns the URL of a new, empty database.
func Database(t testing.TB) string {
	t.Helper()
	server, err := postgresURL()
	require.NoError(t, err)
	address, err := url.Parse(server)
	require.NoError(t, err)
	name := uniqueName()
	Exec(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = name
	return address.String()
}

// Exec runs a statement, for what tests cannot do through the product, such as turning back the clock.
func Exec(t testing.TB, databaseURL, sql string, args ...any) {
	t.Helper()
	ctx := context.Background() // Cleanups run after the test's own context has ended.
	conn, err := pgx.Connect(ctx, databaseURL)
	require.NoError(t, err)
	_, err = conn.Exec(ctx, sql, args...)
	require.NoError(t, errors.Join(err, conn.Close(ctx)))
}

// LockTable makes every query on a table wait until the function that it returns is called.
func LockTable(t testing.TB, databaseURL, table string) (unlock func()) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), "BEGIN; LOCK TABLE "+table)
	require.NoError(t, err)
	unlock = sync.OnceFunc(func() { require.NoError(t, conn.Close(context.Background())) })
	t.Cleanup(unlock)
	return unlock
}

// Temporal returns a new, empty namespace.
func Temporal(t testing.TB) starter.Target {
	t.Helper()
	address, err := temporalAddress()
	require.NoError(t, err)
	target := starter.Target{Address: address, Namespace: uniqueName(), TaskQueue: "nightlearn"}
	_, err = Dial(t, target).Client.WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: target.Namespace, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(t, err)
	return target
}

// Dial connects to Temporal for the length of a test.
func Dial(t testing.TB, target starter.Target) *starter.Starter {
	t.Helper()
	s, err := starter.Dial(target)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// Eventually polls until the condition holds. Its limit is generous: tests check what happens, and benchmarks how fast.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); {
		waited := time.Since(began)
		require.Less(t, waited, 3*time.Minute, "still waiting for %s", what)
		time.Sleep(min(5*time.Millisecond+waited/20, 200*time.Millisecond)) // A long wait leaves the CPU to others.
	}
}

// Must unwraps a call's result: testenv.Must(c.Status(ctx, ""))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

// ScheduledTimes asks Temporal when a schedule fires between two moments.
func ScheduledTimes(t testing.TB, target starter.Target, name string, from, to time.Time) (times []time.Time) {
	t.Helper()
	reply, err := Dial(t, target).Client.WorkflowService().ListScheduleMatchingTimes(t.Context(), &workflowservice.ListScheduleMatchingTimesRequest{
		Namespace: target.Namespace, ScheduleId: name, StartTime: timestamppb.New(from), EndTime: timestamppb.New(to),
	})
	require.NoError(t, err)
	for _, start := range reply.GetStartTime() {
		times = append(times, start.AsTime())
	}
	return times
}
