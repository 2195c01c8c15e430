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
	temporal, err := StartTemporal(t.Context(), home, 0, 0, io.Discard)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, temporal.Stop()) })

	for _, name := range []string{"temporal.db", "temporal.db-wal", "temporal.db-shm"} {
		assert.Equal(t, fs.FileMode(0o600), modeOf(t, filepath.Join(home, name)), name)
	}

	cmd, err := temporal.command()
	require.NoError(t, err)
	assert.Contains(t, cmd.Args, "frontend.enableServerVersionCheck=false")
}
