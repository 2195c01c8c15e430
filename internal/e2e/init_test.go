package e2e

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

// withoutServiceManager hides this machine's own, which a test must not touch.
func (l *laptop) withoutServiceManager() {
	l.Helper()

	systemctl := write(l, l.path("bin/systemctl"), "#!/bin/sh\nexit 1\n")
	require.NoError(l, os.Chmod(systemctl, 0o755))

	// The servers' programs come from the tests' cache, and no agent of this machine is on the path.
	postgres := must(localstack.PostgresBin(l.Context(), os.Stderr))(l)
	temporal := must(localstack.TemporalCLI(l.Context(), os.Stderr))(l)
	git := strings.TrimSpace(l.shell("command -v git"))
	require.NoError(l, os.Symlink(git, l.path("bin/git")))
	require.NoError(l, os.Symlink("/bin/sh", l.path("bin/sh")))

	l.env = append(l.env, "PATH="+strings.Join([]string{l.path("bin"), postgres, filepath.Dir(temporal)}, ":"))
}
