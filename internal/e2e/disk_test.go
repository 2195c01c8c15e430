//go:build slow && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestAFullDiskIsReportedAndOutlasted(t *testing.T) {
	const size = 256 << 20
	disk := must(os.MkdirTemp("", "nightlearn-disk-"))(t)
	require.NoError(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, fmt.Sprint("size=", size)), "mounting a small disk needs root")
	t.Cleanup(func() {
		assert.NoError(t, syscall.Unmount(disk, syscall.MNT_DETACH))
		assert.NoError(t, os.Remove(disk))
	})

	home := filepath.Join(disk, "home")
	up := spawn(t, nil, "up", "--home", home, "--listen", "127.0.0.1:0", "--temporal-port", "0", "--ui-port", "0")
	testenv.Eventually(t, "the stack", func() bool { _, err := localstack.ReadAddresses(home); return err == nil })
	addresses := must(localstack.ReadAddresses(home))(t)
	c := client.New(addresses.URL, "test")
	testenv.Learn(t, c, stumbles(0, 4, "make check")...)

	filler := filepath.Join(disk, "filler")
	require.ErrorIs(t, os.WriteFile(filler, make([]byte, size), 0o600), syscall.ENOSPC)

	require.ErrorIs(t, db.CheckRoomAt(t.Context(), addresses.DatabaseURL), model.ErrNoRoom, "as `serve` would see it")
	require.ErrorContains(t, c.Ready(t.Context()), "is full")
	assert.Contains(t, run(t, c, "", "learning", "loop-health").out, "Nothing can be stored")
	doctor, err := binary(t, []string{"NIGHTLEARN_HOME=" + home}, "doctor").CombinedOutput()
	require.Error(t, err)
	assert.Regexp(t, `disk.*full`, string(doctor))

	// The servers may die of a full disk.
	for _, server := range children(t, up) {
		require.NoError(t, server.SendSignal(syscall.SIGKILL))
	}
	testenv.Eventually(t, "the servers to be gone", func() bool { return len(children(t, up)) == 0 })
	require.ErrorContains(t, c.Ready(t.Context()), "is full")

	require.NoError(t, os.Remove(filler))
	testenv.Eventually(t, "the stack to recover", func() bool { return c.Ready(t.Context()) == nil })
	testenv.Learn(t, c, stumbles(4, 8, "make check")...)
	assert.Equal(t, 8, must(c.Status(t.Context(), ""))(t).Runs)
	assert.NotEmpty(t, testenv.Patterns(t, c, client.Trial))
}
