//go:build slow && linux

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// justWithin are the dearest requests that are taken.
var justWithin = []costly{
	{"64 MiB of runs with empty steps", "experiences", "", func() string {
		return strings.Repeat(`{"agentType":"a","steps":[`+list("{}", 1_000_000)+"]}\n", 21)
	}, "the limit is 200000"},
	{"runs of small objects", "experiences", "", func() string {
		return strings.Repeat(`{"agentType":"a","execution":{"output":[`+list(`{"a":0}`, 99_000)+"]}}\n", 8)
	}, `"accepted":1`},
	{"a run of empty steps", "experiences", "", func() string {
		return `{"agentType":"a","steps":[` + list("{}", 99_000) + "]}"
	}, `"accepted":1`},
	{"60 MB of plain runs", "experiences", "", func() string {
		return strings.Repeat(`{"agentType":"a","execution":{"output":"`+strings.Repeat("- ", 5000)+"\"}}\n", 6000)
	}, `"accepted":1`},
	{"a trace of 20,000 tool calls", "traces", "", func() string { return tracesOf("", 20_000, toolSpan) }, `"accepted":1`},
	{"290,000 empty spans", "traces", "", func() string {
		return tracesOf("", 290_000, func(int) string { return "{}" })
	}, "more than 20000 spans"},
}

// highWaterMegabytes reads the most memory that a process has held.
func highWaterMegabytes(t *testing.T, pid int) int {
	t.Helper()
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))(t)
	return must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))(t) / 1000
}

func TestMemoryOfRequestsUnderACap(t *testing.T) {
	d := deploy(t, 1)

	// The limits are for Go's default collector, whatever the shell that runs the tests has set.
	d.env = append(d.env, "GOGC=100")
	freshAPI := func() (pid, idle int) {
		kill(t, d.api)
		d.api = spawn(t, d.env, "serve")
		d.awaitReady()

		pid = d.api.Process.Pid
		require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: 2 << 30, Max: 2 << 30}, nil))
		return pid, highWaterMegabytes(t, pid)
	}

	all := slices.Concat(refused, justWithin)
	for i, c := range all {
		pid, idle := freshAPI()
		_, reply := c.send(t, route(d.client(fmt.Sprint("one-", i)), c.route))
		cost := highWaterMegabytes(t, pid) - idle

		t.Logf("%s: %d MB", c.name, cost)
		assert.Contains(t, reply, c.reply, c.name)
		assert.LessOrEqual(t, cost, 200, c.name)
	}

	pid, _ := freshAPI()
	var clients sync.WaitGroup
	for i := range 3 * len(all) {
		clients.Go(func() {
			c := all[i%len(all)]
			status, reply := c.send(t, route(d.client(fmt.Sprint("many-", i)), c.route))
			assert.NotEqual(t, http.StatusInternalServerError, status, reply)
		})
	}

	clients.Wait()
	t.Logf("%d at once: %d MB in all", 3*len(all), highWaterMegabytes(t, pid))
	assert.Less(t, highWaterMegabytes(t, pid), 1000)
}

func TestMemoryOfImportingPackedFilesUnderACap(t *testing.T) {
	s := testenv.Start(t)
	for name, parts := range map[string][2]string{
		"one endless cell":  {"agentType,task\na,", "x"},
		"endless cells":     {"agentType,task\na,", ","},
		"endless cases":     {"<testsuite>", "<testcase/>"},
		"one endless text":  {"<testsuite><testcase><failure>", "x"},
		"endless failures":  {"<testsuite><testcase>", "<error/>"},
		"endless attribute": {"<testsuite", ` a=""`},
	} {
		var packed bytes.Buffer
		w := must(zstd.NewWriter(&packed))(t)
		must(w.Write([]byte(parts[0])))(t)
		megabyte := bytes.Repeat([]byte(parts[1]), 1<<20/len(parts[1]))
		for range 512 {
			must(w.Write(megabyte))(t)
		}
		require.NoError(t, w.Close())

		cmd := binary(t, nil, "import", write(t, filepath.Join(t.TempDir(), "packed.zst"), packed.String()), "--url", s.URL, "--project", "p")
		cmd.Args = append([]string{"sh", "-c", `ulimit -d 400000 && exec "$0" "$@"`}, cmd.Args...)
		cmd.Path = "/bin/sh"

		output, err := cmd.CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), "more than", name)
	}
}

func TestWakeWithVeryLongRunsOrVeryManyNames(t *testing.T) {
	s := testenv.Start(t)
	runs := []client.Experience{runOfSteps("long", 60_000)}
	for i, run := range stumbles(0, 10_000, "make check") {
		run.AgentType = fmt.Sprint("agent-", i)
		run.TaskType = fmt.Sprint("type-", i)
		run.Execution.Success = new(i%3 > 0)
		runs = append(runs, run)
	}
	require.Empty(t, must(s.Record(t.Context(), runs...))(t).Rejected)
	pattern := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"check twice"}}))(t).ID

	var slowestEdit time.Duration
	awaitWhileEditing := func(id string, wanted func(client.Cycle) bool) client.Cycle {
		return awaitCycle(t, s.Client, id, func(cycle client.Cycle) bool {
			began := time.Now()
			must(s.Feedback(t.Context(), pattern, client.Feedback{Person: "p", Helpful: true}))(t)
			slowestEdit = max(slowestEdit, time.Since(began))
			return wanted(cycle)
		})
	}

	for _, phase := range []client.PhaseName{client.N1, client.N2, client.N3, client.REM} {
		id := must(s.Sleep(t.Context(), client.CycleRequest{}))(t).ID
		awaitWhileEditing(id, reached(phase))

		began := time.Now()
		ok(t, s.Client, "wake")
		awaitCycle(t, s.Client, id, ended)
		t.Logf("%s woke after %s", phase, time.Since(began).Round(time.Millisecond))
		assert.Less(t, time.Since(began), 2*time.Second)
	}

	cycle := awaitWhileEditing(must(s.Sleep(t.Context(), client.CycleRequest{}))(t).ID, ended)
	assert.Equal(t, client.Completed, cycle.Status, cycle.Error)
	t.Logf("the slowest edit took %s", slowestEdit.Round(time.Millisecond))
}
