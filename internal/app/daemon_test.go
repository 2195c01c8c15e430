package app

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheServiceFindsTheAgentsFoldersAndGetsNoSecret(t *testing.T) {
	// With no programs to be found, this machine's service manager is not asked.
	t.Setenv("PATH", t.TempDir())
	t.Setenv("NIGHTLEARN_TOKEN", "not-for-the-unit")
	folders := []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_DATA_HOME"}
	for _, name := range folders {
		t.Setenv(name, "/work accounts/"+name)
	}

	daemon := Daemon{Program: "/bin/nightlearn", Home: t.TempDir()}
	require.NoError(t, daemon.Prepare(t.Context(), t.TempDir()))

	for _, name := range folders {
		assert.Contains(t, daemon.Definition(), "/work accounts/"+name)
	}
	assert.NotContains(t, daemon.Definition(), "not-for-the-unit")
}
