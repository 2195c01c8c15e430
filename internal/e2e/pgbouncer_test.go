//go:build slow

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

// pgBouncer puts a real PgBouncer, in transaction mode, before a database and returns the URL through it.
func pgBouncer(t *testing.T, databaseURL string) string {
	t.Helper()
	if _, err := exec.LookPath("pgbouncer"); err != nil {
		output, err := exec.CommandContext(t.Context(), "sh", "-c", "apt-get update && apt-get install -y pgbouncer").CombinedOutput()
		require.NoError(t, err, "pgbouncer is not on PATH, and could not be installed: %s", output)
	}

	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	port := listener.Addr().(*net.TCPAddr).Port
	require.NoError(t, listener.Close())

	server := must(pgx.ParseConfig(databaseURL))(t)
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", server.Host, server.Port, server.Database, server.User)
	if server.Password != "" {
		target += " password=" + server.Password
	}

	arguments := []string{write(t, filepath.Join(t.TempDir(), "pgbouncer.ini"), fmt.Sprintf(`[databases]
pooled = %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`, target, port))}

	if os.Geteuid() == 0 {
		arguments = append(arguments, "--user", "nobody")
	}

	bouncer := exec.CommandContext(t.Context(), "pgbouncer", arguments...)
	bouncer.Cancel = func() error { return nil } // It must outlive the test's servers.
	require.NoError(t, bouncer.Start())
	t.Cleanup(func() {
		require.NoError(t, bouncer.Process.Kill())
		require.Error(t, bouncer.Wait(), "it was killed")
	})

	url := fmt.Sprintf("postgres://any@127.0.0.1:%d/pooled?sslmode=disable", port)
	testenv.Eventually(t, "PgBouncer", func() bool {
		_, err := db.Describe(t.Context(), url)
		return err == nil
	})
	return url
}

func TestEverythingWorksThroughPgBouncer(t *testing.T) {
	direct := testdb.Empty(t)
	pooled := pgBouncer(t, direct)
	conn := must(pgx.Connect(t.Context(), direct))(t)
	defer conn.Close(t.Context())
	noLocks := func() bool {
		const held = `SELECT FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()`
		return must(conn.Exec(t.Context(), held))(t).RowsAffected() == 0
	}

	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			s, err := db.Open(t.Context(), pooled)
			if assert.NoError(t, err) {
				s.Close()
			}
		})
	}
	starts.Wait()
	assert.True(t, noLocks(), "the migration's lock is gone")

	s := testenv.Start(t, func(c *config.Config) { c.Database.URL = pooled })
	testenv.Learn(t, s.Client, stumbles(0, 8, "pnpm vitest run")...)
	assert.NotEmpty(t, testenv.Patterns(t, s.Client, client.Trial))
	assert.Contains(t, ok(t, s.Client, "recall", "--task-type", "web", "--error", missingScript), "pnpm vitest run")
	assert.Contains(t, ok(t, s.Client, "similar", "Repair widget 3"), "stumble-3")
	assert.Contains(t, ok(t, s.Client, "learn", "export"), "stumble-3")

	s.Restart(t, func(c *config.Config) { c.Database.URL = testdb.Empty(t) })
	testenv.Eventually(t, "the worker's lock to go with it", noLocks)
}
