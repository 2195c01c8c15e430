package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v3/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/starter"
)

// binary prepares the built program, in an environment with none of the user's own settings.
func binary(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t), args...) //nolint:noctx // Tests end it themselves, by a signal of their choice.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "NIGHTLEARN_") || strings.HasPrefix(v, "TEMPORAL_") })
	cmd.Env = append(append(cmd.Env, "NIGHTLEARN_CONFIG="+os.DevNull, "NIGHTLEARN_EMBEDDING_EMBEDDER=lexical", "NIGHTLEARN_SCHEDULE_MODE=idle", "NIGHTLEARN_IDLE_CPU=0"), env...)
	return cmd
}

// spawn starts the program, and makes sure that it ends with the test.
func spawn(t testing.TB, env []string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := binary(t, env, args...)
	log := must(os.CreateTemp(t.TempDir(), "log"))(t)
	cmd.Stderr = log
	if testing.Verbose() {
		cmd.Stderr = os.Stderr
	}

	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			assert.NoError(t, errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()))
		}
		if t.Failed() {
			t.Logf("%v logged:\n%s", args, must(os.ReadFile(log.Name()))(t))
		}
		assert.NoError(t, log.Close())
	})
	return cmd
}

// deployment is the roles of docker-compose.yml as separate processes: PostgreSQL, Temporal, the API and workers.
type deployment struct {
	testing.TB
	// Client works in project "test".
	*client.Client
	postgres *localstack.Postgres
	temporal *localstack.Temporal
	starter  *starter.Starter
	env      []string
	api      *exec.Cmd
	workers  []*exec.Cmd
}

func deploy(t testing.TB, workers int, env ...string) *deployment {
	t.Helper()
	home := t.TempDir()
	d := &deployment{TB: t}
	d.postgres = must(localstack.StartPostgres(t.Context(), home, os.Stderr))(t)
	t.Cleanup(func() { assert.NoError(t, d.postgres.Stop()) })
	d.temporal = must(localstack.StartTemporal(t.Context(), home, localstack.TemporalOptions{}, os.Stderr))(t)
	t.Cleanup(func() { assert.NoError(t, d.temporal.Stop()) })
	d.starter = testenv.Dial(t, starter.Target{Address: d.temporal.Address})

	// The port is chosen late, since any other test's server may take it until the API does.
	listen := fmt.Sprint("127.0.0.1:", must(localstack.FreePort(0))(t))
	d.Client = client.New("http://"+listen, "test")
	d.env = append([]string{"NIGHTLEARN_DATABASE_URL=" + d.postgres.URL, "TEMPORAL_ADDRESS=" + d.temporal.Address, "NIGHTLEARN_SERVER_LISTEN=" + listen}, env...)

	// All start at once on an empty database, and race to migrate it.
	d.api = spawn(t, d.env, "serve")
	for range workers {
		d.workers = append(d.workers, spawn(t, d.env, "worker"))
	}
	d.awaitReady()
	return d
}

func (d *deployment) client(project string) *client.Client {
	c := client.New(d.URL, project)
	c.Retries = 30
	return c
}

func (d *deployment) awaitReady() {
	testenv.Eventually(d, "the deployment", func() bool { return d.client("").Ready(d.Context()) == nil })
}

func kill(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
}

func children(t testing.TB, parent *exec.Cmd) []*process.Process {
	t.Helper()
	return slices.DeleteFunc(must(process.Processes())(t), func(p *process.Process) bool {
		pid, err := p.Ppid()
		return err != nil || int(pid) != parent.Process.Pid
	})
}

func TestUpExplainsWhatIsInTheWay(t *testing.T) {
	taken := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	defer taken.Close()
	fails := func(env []string, wanted string, args ...string) {
		t.Helper()
		output, err := binary(t, env, append([]string{"up", "--home", t.TempDir(), "--listen", "127.0.0.1:0", "--temporal-port", "0", "--ui-port", "0"}, args...)...).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), wanted)
	}

	fails(nil, "choose another with --listen", "--listen", taken.Addr().String())
	fails(nil, "choose another with --ui-port", "--ui-port", fmt.Sprint(taken.Addr().(*net.TCPAddr).Port))
	fails([]string{"NIGHTLEARN_TRIALS_HOLDOUT=half"}, `NIGHTLEARN_TRIALS_HOLDOUT: "half" is not a number`)

	cache := must(os.MkdirTemp("", "nightlearn-cache-"))(t)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(cache)) })
	require.NoError(t, os.Chmod(cache, 0o755))

	emptyMirror := httptest.NewServer(http.NotFoundHandler())
	defer emptyMirror.Close()
	bare := []string{"PATH=" + cache, "HOME=" + cache, "XDG_CACHE_HOME=" + cache, "MAMBA_EXE=", "CONDA_EXE=", "NIGHTLEARN_MICROMAMBA_URL=" + emptyMirror.URL}
	fails(bare, "micromamba could not be fetched")
}
