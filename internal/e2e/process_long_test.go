//go:build long

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemo(t *testing.T) {
	output, err := binary(t, nil, "demo").CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "This is a simulation")
	assert.Regexp(t, `proven +success_strategy +from dream`, string(output))
	assert.Regexp(t, `Success went from [45]\d% on the first day to [67]\d%`, string(output))
}

func TestUp(t *testing.T) {
	home := filepath.Join(t.TempDir(), strings.Repeat("a long name, with spaces & 100% signs? ", 4))
	args := []string{"up", "--home", home, "--listen", "127.0.0.1:0", "--temporal-port", "0", "--ui-port", "0"}
	up := func() (*exec.Cmd, *client.Client) {
		cmd := spawn(t, nil, args...)
		testenv.Eventually(t, "the stack", func() bool { _, err := localstack.ReadAddresses(home); return err == nil })
		return cmd, client.New(must(localstack.ReadAddresses(home))(t).URL, "test")
	}

	// shell runs a script as a user would, after `eval "$(nightlearn env)"`.
	shell := func(script string) string {
		cmd := binary(t, []string{"NIGHTLEARN_HOME=" + home})
		cmd.Dir, cmd.Path, cmd.Args = filepath.Dir(home), "/bin/sh", []string{"sh", "-ec", `eval "$("$0" env)"; ` + script, cmd.Path}
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}

	first, c := up()
	testenv.Learn(t, c, stumbles(0, 8, "make check")...)
	assert.Contains(t, shell(`temporal operator namespace describe --namespace default`), "2160h")
	shell(`pg_dump --format=custom --file=backup.dump "$NIGHTLEARN_DATABASE_URL"`)
	output, err := binary(t, nil, args...).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "another `nightlearn up` is running")

	must(c.Record(t.Context(), stumbles(8, 10, "make check")...))(t)
	kill(t, first)
	require.Error(t, binary(t, nil, "env", "--home", home).Run())
	second, c := up()
	assert.Equal(t, 10, must(c.Status(t.Context(), ""))(t).Runs)
	assert.Contains(t, shell(`temporal workflow list`), "sleep-test")

	for _, server := range children(t, second) {
		require.NoError(t, server.SendSignal(syscall.SIGKILL))
	}
	testenv.Eventually(t, "the servers to come back", func() bool { return len(children(t, second)) == 2 && c.Ready(t.Context()) == nil })

	// The restore of docs/reference/operations.md.
	shell(`"$0" learn reset --confirm --project test; pg_restore --clean --if-exists --schema=public --single-transaction --dbname "$NIGHTLEARN_DATABASE_URL" backup.dump`)
	assert.Equal(t, 8, must(c.Status(t.Context(), ""))(t).Runs)
	assert.Len(t, must(c.Recall(t.Context(), client.RecallRequest{Error: missingScript, Preview: true}))(t).Patterns, 1)
	testenv.Learn(t, c, stumbles(8, 10, "make check")...)

	servers := children(t, second)
	require.NoError(t, errors.Join(second.Process.Signal(os.Interrupt), second.Wait()))
	for _, server := range servers {
		assert.False(t, must(process.PidExists(server.Pid))(t))
	}
}
