package scratch_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/sys/scratch"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

const patience, glance = time.Minute, 10 * time.Millisecond

// daemon starts a process that writes its id to a file. On Linux it leaves its group and its parent, as a server does.
func daemon(pidFile, then string) subprocess.Command {
	start := `sh -c 'echo $$ > "$0"; exec sleep 600' "$0" >/dev/null 2>&1 &`
	if runtime.GOOS == "linux" {
		start = "(setsid " + start + ");"
	}

	script := start + ` until [ -s "$0" ]; do sleep 0.01; done; ` + then
	return subprocess.Command{Argv: []string{"sh", "-c", script, pidFile}, Timeout: patience}
}

func readPID(file string) int {
	text, _ := os.ReadFile(file)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

func hasEnded(pidFile string) bool {
	pid := readPID(pidFile)
	return pid > 0 && syscall.Kill(pid, 0) != nil
}

func newFolder(t *testing.T, parent string) *scratch.Folder {
	t.Helper()

	folder, err := scratch.New(t.Context(), parent)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, folder.Close())
		assert.NoDirExists(t, folder.Root)
	})
	return folder
}

func TestWhatACommandLeavesRunningEndsWithIt(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")

	result, err := newFolder(t, t.TempDir()).Run(t.Context(), daemon(pidFile, "mkdir -p a/b; chmod 500 a; exit 3"))

	require.NoError(t, err)
	assert.Equal(t, 3, result.ExitCode)
	assert.True(t, hasEnded(pidFile))
}

func TestACancelEndsAllOfACommandsProcesses(t *testing.T) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		assert.Eventually(t, func() bool { return readPID(pidFile) > 0 }, patience, glance)
	}()

	_, err := newFolder(t, t.TempDir()).Run(ctx, daemon(pidFile, "trap '' TERM; sleep 600"))

	require.ErrorIs(t, err, context.Canceled)
	assert.True(t, hasEnded(pidFile))
}

// The test runs itself again, as the worker that is killed.
func TestAKilledWorkerLeavesNoProcessAndNoFolder(t *testing.T) {
	const variable = "SCRATCH_TEST_WORKER"
	if dir := os.Getenv(variable); dir != "" {
		_, err := newFolder(t, filepath.Join(dir, "copies")).Run(t.Context(), daemon(filepath.Join(dir, "pid"), "sleep 600"))
		require.NoError(t, err)
		return
	}

	dir := t.TempDir()
	pidFile := filepath.Join(dir, "pid")
	worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), variable+"="+dir)
	require.NoError(t, worker.Start())
	require.Eventually(t, func() bool { return readPID(pidFile) > 0 }, patience, glance)

	require.NoError(t, worker.Process.Kill())
	require.Error(t, worker.Wait())

	assert.Eventually(t, func() bool {
		left, err := os.ReadDir(filepath.Join(dir, "copies"))
		return err == nil && len(left) == 0 && hasEnded(pidFile)
	}, patience, glance)
}

func TestOnlyFoldersThatAPowerCutLeftAreRemoved(t *testing.T) {
	parent := t.TempDir()
	inUse := newFolder(t, parent).Root
	abandoned := filepath.Join(parent, "nightlearn-run-1")
	someoneElses := filepath.Join(parent, "notes")

	yesterday := time.Now().Add(-24 * time.Hour)
	for _, dir := range []string{inUse, abandoned, someoneElses} {
		require.NoError(t, os.MkdirAll(dir, 0o700))
		require.NoError(t, os.Chtimes(dir, yesterday, yesterday))
	}
	newFolder(t, parent)

	assert.NoDirExists(t, abandoned)
	assert.DirExists(t, inUse)
	assert.DirExists(t, someoneElses)
}

func TestAWrapperGoesBeforeEachCommand(t *testing.T) {
	folder := newFolder(t, t.TempDir())
	folder.Wrapper = []string{"env", "MOUNT={dir}:{tmp}"}

	result, err := folder.Run(t.Context(), subprocess.Command{Argv: []string{"sh", "-c", `printf '%s %s' "$MOUNT" "$0"`, "{dir}"}, Timeout: patience})

	require.NoError(t, err)
	assert.Equal(t, folder.Work+":"+folder.Temp+" {dir}", result.Stdout, "only the wrapper's own words are filled in")
}
