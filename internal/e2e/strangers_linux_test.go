package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v3/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/sys/enclosure"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestThePrivateTemporalIsClosedToOtherAccounts(t *testing.T) {
	home := t.TempDir()
	up := spawn(t, nil, "up", "--home", home, "--listen", "127.0.0.1:0", "--temporal-port", "0", "--ui-port", "0")
	testenv.Eventually(t, "the stack", func() bool { _, err := localstack.ReadAddresses(home); return err == nil })
	addresses := must(localstack.ReadAddresses(home))(t)

	networkOf := func(pid int32) string { return must(os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid)))(t) }
	isEnclosed := false
	for _, p := range must(process.Processes())(t) {
		if dir, _ := p.Cwd(); dir == home {
			isEnclosed = isEnclosed || networkOf(p.Pid) != networkOf(int32(up.Process.Pid))
		}
	}
	isAllowed := enclosure.Keeper{testenv.Binary(t), "enclose"}.Check(t.Context()) == nil
	require.Equal(t, isAllowed, isEnclosed, "Temporal's own ports are in another network wherever the system allows one")

	list := func(account *syscall.Credential) error {
		cmd := exec.CommandContext(t.Context(), filepath.Join(addresses.Path[0], "temporal"), "schedule", "list", "--address", addresses.TemporalAddress,
			"--client-connect-timeout", "2s")
		cmd.Dir, cmd.Env = "/", []string{"HOME=/nonexistent"}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: account}
		return cmd.Run()
	}
	require.NoError(t, list(nil))

	// Only root can act as another account.
	if isAllowed && os.Geteuid() == 0 {
		var refused *exec.ExitError
		assert.ErrorAs(t, list(&syscall.Credential{Uid: 65534, Gid: 65534}), &refused)
	}
}
