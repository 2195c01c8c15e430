package localstack

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func modeOf(t *testing.T, path string) fs.FileMode {
	t.Helper()

	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode().Perm()
}

func TestClaimingAHomeClosesOnlyNightlearnsFiles(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"temporal.db", "temporal.db-wal", "notes.txt"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		require.NoError(t, os.Chmod(filepath.Join(dir, name), 0o644))
	}

	home, err := ClaimHome(dir)
	require.NoError(t, err)
	require.NoError(t, home.Release())

	assert.Equal(t, fs.FileMode(0o600), modeOf(t, filepath.Join(dir, "temporal.db")))
	assert.Equal(t, fs.FileMode(0o600), modeOf(t, filepath.Join(dir, "temporal.db-wal")))
	assert.Equal(t, fs.FileMode(0o644), modeOf(t, filepath.Join(dir, "notes.txt")))
}

func TestTemporalKeepsItsFilesAndItsVersionToItself(t *testing.T) {
	home := t.TempDir()
	temporal, err := StartTemporal(t.Context(), home, TemporalOptions{}, io.Discard)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, temporal.Stop()) })

	for _, name := range []string{"temporal.db", "temporal.db-wal", "temporal.db-shm"} {
		assert.Equal(t, fs.FileMode(0o600), modeOf(t, filepath.Join(home, name)), name)
	}

	cmd, err := temporal.command()
	require.NoError(t, err)
	assert.Contains(t, cmd.Args, "frontend.enableServerVersionCheck=false")
}

func TestAHomeKeepsItsTemporalWhenThatOnPathIsReplaced(t *testing.T) {
	home, programs := t.TempDir(), t.TempDir()
	cache, err := os.MkdirTemp("", "nightlearn-cache-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(cache)) })
	require.NoError(t, os.Chmod(cache, 0o755))
	t.Setenv("HOME", cache)
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Setenv("PATH", programs)

	versionWith := func(onPath string) string {
		require.NoError(t, os.WriteFile(filepath.Join(programs, "temporal"), []byte("#!/bin/sh\necho "+onPath), 0o755))
		program, err := temporalFor(t.Context(), home, io.Discard)
		require.NoError(t, err)
		version, err := versionOf(t.Context(), program)
		require.NoError(t, err)
		return version
	}

	assert.Equal(t, "first", versionWith("first"))
	assert.Equal(t, "first", versionWith("upgraded"))
}

func TestAHomeKeepsItsPostgreSQLWhenAnotherIsOnPath(t *testing.T) {
	data := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(data, "PG_VERSION"), []byte(pinnedPostgres+"\n"), 0o600))

	other, err := os.MkdirTemp("", "nightlearn-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(other)) })
	require.NoError(t, os.Chmod(other, 0o755))
	require.NoError(t, os.Mkdir(filepath.Join(other, "extension"), 0o755))
	for name, script := range map[string]string{"postgres": "echo 'postgres (PostgreSQL) 99.1'", "pg_config": "echo " + other, "extension/vector.control": ""} {
		require.NoError(t, os.WriteFile(filepath.Join(other, name), []byte("#!/bin/sh\n"+script), 0o755))
	}
	t.Setenv("PATH", other+string(os.PathListSeparator)+os.Getenv("PATH"))

	forNewHome, err := postgresFor(t.Context(), filepath.Join(data, "absent"), io.Discard)
	require.NoError(t, err)
	assert.Equal(t, filepath.Base(other), filepath.Base(forNewHome))

	bin, err := postgresFor(t.Context(), data, io.Discard)
	require.NoError(t, err)
	version, err := versionOf(t.Context(), filepath.Join(bin, "postgres"))
	require.NoError(t, err)
	assert.Contains(t, version, ") "+pinnedPostgres)
}
