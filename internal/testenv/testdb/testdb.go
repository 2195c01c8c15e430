// Package testdb gives tests a real PostgreSQL. A server that cannot be had fails the test.
//
// The server named by NIGHTLEARN_DATABASE_URL is used; otherwise each test binary starts its own.
// Every test gets a database to itself.
package testdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

var (
	// Scratch is a folder that lasts as long as the test binary.
	Scratch string

	mu       sync.Mutex
	cleanups []func() error
)

// Main is the TestMain of a package whose tests need services.
func Main(m *testing.M) {
	var err error
	if Scratch, err = os.MkdirTemp("", "nightlearn-test-"); err != nil {
		panic(err)
	}

	// Commands that run in this process must keep their files out of the developer's own home.
	if err := os.Setenv("NIGHTLEARN_HOME", filepath.Join(Scratch, "home")); err != nil {
		panic(err)
	}

	status := m.Run()

	for _, cleanup := range slices.Backward(cleanups) {
		err = errors.Join(err, cleanup())
	}
	if err := errors.Join(err, os.RemoveAll(Scratch)); err != nil {
		fmt.Fprintln(os.Stderr, "clean up:", err)
		status = 1
	}
	os.Exit(status)
}

// AtExit has Main call cleanup after the last test.
func AtExit(cleanup func() error) {
	mu.Lock()
	defer mu.Unlock()
	cleanups = append(cleanups, cleanup)
}

var serverURL = sync.OnceValues(func() (string, error) {
	if given := os.Getenv("NIGHTLEARN_DATABASE_URL"); given != "" {
		return given, nil
	}

	postgres, err := localstack.StartPostgres(context.Background(), Scratch, os.Stderr)
	if err != nil {
		return "", err
	}
	AtExit(postgres.Stop)
	return postgres.URL, nil
})

// template names a database that is migrated once, and then copied for each test.
var template = sync.OnceValues(func() (string, error) {
	name := UniqueName()
	address, drop, err := create(name, "template0")
	if err != nil {
		return "", err
	}
	AtExit(drop)

	pool, err := db.Open(context.Background(), address)
	if err == nil {
		pool.Close()
	}
	return name, err
})

// UniqueName returns a name that is valid for a database and for a Temporal namespace.
func UniqueName() string { return "test_" + strings.ToLower(rand.Text()[:12]) }

func create(name, template string) (address string, drop func() error, err error) {
	server, errServer := serverURL()
	parsed, errURL := url.Parse(server)
	if err := errors.Join(errServer, errURL); err != nil {
		return "", nil, err
	}

	parsed.Path = name
	drop = func() error { return exec(server, "DROP DATABASE "+name+" WITH (FORCE)") }
	return parsed.String(), drop, exec(server, "CREATE DATABASE "+name+" TEMPLATE "+template)
}

func copyOf(t testing.TB, template string) string {
	t.Helper()
	address, drop, err := create(UniqueName(), template)
	require.NoError(t, err)

	t.Cleanup(func() { require.NoError(t, drop()) })
	return address
}

// Empty returns the URL of a new database with no schema.
func Empty(t testing.TB) string {
	t.Helper()
	return copyOf(t, "template0")
}

// Migrated returns the URL of a new database with the current schema.
func Migrated(t testing.TB) string {
	t.Helper()
	return copyOf(t, Must(template())(t))
}

// Open connects to a new database with the current schema, for the length of a test.
func Open(t testing.TB) *db.Pool {
	t.Helper()
	pool := Must(db.Open(t.Context(), Migrated(t)))(t)
	t.Cleanup(pool.Close)
	return pool
}

// exec takes no context, since cleanups run after the test's own has ended.
func exec(databaseURL, sql string, args ...any) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}

	_, err = conn.Exec(ctx, sql, args...)
	return errors.Join(err, conn.Close(ctx))
}

// Exec runs a statement, for what tests cannot do through the product, such as turning back the clock.
func Exec(t testing.TB, databaseURL, sql string, args ...any) {
	t.Helper()
	require.NoError(t, exec(databaseURL, sql, args...))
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

// Must unwraps a call's result: testdb.Must(c.Status(ctx, ""))(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}
