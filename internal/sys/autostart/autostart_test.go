package autostart

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var awkward = Service{
	Command: []string{"/opt/my tools/nightlearn", "up", "--home", `/data/100% "mine" $HOME <a&b>`},
	Env:     []string{`PATH=/a b:/c%d`},
	Log:     "/data/up.log",
}

func TestAUnitKeepsEveryCharacterOfAPath(t *testing.T) {
	unit := Systemd("/home/u").Describe(awkward)

	assert.Contains(t, unit, `ExecStart="/opt/my tools/nightlearn" "up" "--home" "/data/100%% \"mine\" $$HOME <a&b>"`+"\n")
	assert.Contains(t, unit, `Environment="PATH=/a b:/c%%d"`+"\n")
}

func TestAPropertyListReadsBackAsItsService(t *testing.T) {
	reader := exec.CommandContext(t.Context(), "python3", "-c", `
import plistlib, sys
p = plistlib.loads(sys.stdin.buffer.read())
print(*p["ProgramArguments"], p["EnvironmentVariables"]["PATH"], p["RunAtLoad"], sep="\n")`)
	reader.Stdin = strings.NewReader(Launchd("/Users/u", 501).Describe(awkward))

	output, err := reader.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Equal(t, strings.Join(awkward.Command, "\n")+"\n/a b:/c%d\nTrue\n", string(output))
}

// standIn notes its arguments, since a test must not touch this machine's services.
// As under launchd, a service that was booted out is still seen once more before it has gone.
const standIn = `#!/bin/sh
cd "${0%/*}"
echo "$1 $2" >>calls
read -r state <state
case "$1 $state" in
  bootstrap*) echo loaded >state ;;
  bootout*) echo ending >state ;;
  "print ending") echo gone >state ;;
  "print gone") exit 113 ;;
esac
`

func TestEachManagerIsToldToStartAndToForget(t *testing.T) {
	home := t.TempDir()
	calls := filepath.Join(home, "calls")
	require.NoError(t, os.WriteFile(filepath.Join(home, "state"), []byte("loaded\n"), 0o600))
	for _, program := range []string{"systemctl", "launchctl"} {
		require.NoError(t, os.WriteFile(filepath.Join(home, program), []byte(standIn), 0o700))
	}
	t.Setenv("PATH", home)
	t.Setenv("XDG_CONFIG_HOME", "")

	for manager, want := range map[*Manager]string{
		Systemd(home):    "--user daemon-reload, --user enable, --user restart, --user disable, --user daemon-reload",
		Launchd(home, 7): "enable gui/7/L, print gui/7/L, bootout gui/7/L, print gui/7/L, print gui/7/L, bootstrap gui/7, print gui/7/L, bootout gui/7/L",
	} {
		require.NoError(t, os.RemoveAll(calls))

		require.NoError(t, manager.Install(t.Context(), awkward, true))
		assert.True(t, manager.IsInstalled())
		require.NoError(t, manager.Uninstall(t.Context()))
		assert.False(t, manager.IsInstalled())

		noted, err := os.ReadFile(calls)
		require.NoError(t, err)
		assert.Equal(t, want, strings.NewReplacer("\n", ", ", agentLabel, "L").Replace(strings.TrimSpace(string(noted))))
	}
}
