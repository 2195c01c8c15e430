package codingagent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/nightlearn/nightlearn/internal/sys/enclosure"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

// Main is the TestMain of a package that drives agents. It installs all that the tests need, and then runs them
// in a copy of this process that has no network but loopback.
func Main(m *testing.M) {
	if os.Getenv(isolatedVariable) != "" {
		exitOn(enclosure.RaiseLoopback())
		testdb.Main(m)
		return
	}

	ctx := context.Background()
	_, errPostgres := localstack.PostgresBin(ctx, os.Stderr)
	_, errTemporal := localstack.TemporalCLI(ctx, os.Stderr)
	exitOn(errors.Join(errPostgres, errTemporal, install(ctx)))
	exitOn(runIsolated(ctx))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runIsolated(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}

	tests := exec.CommandContext(ctx, self, os.Args[1:]...)
	tests.Stdout = os.Stdout
	tests.Stderr = os.Stderr
	// Services outside the namespace cannot be reached from it.
	tests.Env = append(os.Environ(), isolatedVariable+"=1", "NIGHTLEARN_DATABASE_URL=", "TEMPORAL_ADDRESS=")
	tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}

	// Other accounts than root can have a network namespace only inside a user namespace.
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		tests.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		tests.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		tests.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		tests.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	return tests.Run()
}
