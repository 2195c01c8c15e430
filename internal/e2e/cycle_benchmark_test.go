package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/shirou/gopsutil/v3/process"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

var (
	stored = flag.Int("stored", 1_000_000, "the runs that BenchmarkCycle stores before its last night")
	soak   = flag.Duration("soak", 20*time.Minute, "how long BenchmarkSoak lasts")
)

func phaseTimes(cycle client.Cycle) string {
	var parts []string
	for i, p := range cycle.Phases {
		parts = append(parts, fmt.Sprintf("%s %.1f s", []string{"N1", "N2", "N3", "REM"}[i], p.EndedAt.Sub(p.StartedAt).Seconds()))
	}
	return strings.Join(parts, ", ")
}

// peakMegabytes ends a process, and returns the most memory that it held.
func peakMegabytes(b *testing.B, cmd *exec.Cmd) int64 {
	b.Helper()
	require.NoError(b, errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()))
	return cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> map[bool]int{true: 20, false: 10}[runtime.GOOS == "darwin"]
}

// BenchmarkCycle uses the lexical embedder, which stores and reads vectors as the model does and costs next to nothing itself.
func BenchmarkCycle(b *testing.B) {
	d := deploy(b, 1)
	night := func(project string, w workload, runs int) (took time.Duration, phases string) {
		c := d.client(project)
		for ; runs > 0; runs -= 10_000 {
			must(c.Record(b.Context(), w.runs(min(runs, 10_000))...))(b)
		}
		took = timed(func() { phases = phaseTimes(testenv.Learn(b, c)) })
		return took.Round(100 * time.Millisecond), phases
	}

	small, phases := night("small", newWorkload(1), 10_000)
	verdict(small < 30*time.Second, "a cycle on 10,000 runs of 19 agents: %v (%s)", small, phases)
	w := newWorkload(2)
	large, phases := night("large", w, 100_000)
	peak := peakMegabytes(b, d.workers[0])
	verdict(large <= 12*small && peak < 1000, "on 100,000: %v (%s), %.1f times as long; the worker's peak %d MB", large, phases, large.Seconds()/small.Seconds(), peak)
	spawn(b, d.env, "worker")
	night("large", w, *stored-100_000)
	later, phases := night("large", w, 10_000)
	verdict(later <= 3*small, "on 10,000 after %d: %v (%s), %.1f times as long", *stored, later, phases, later.Seconds()/small.Seconds())
}

// BenchmarkCycleOnSteps uses runs that have some thirty steps each, as a coding agent's do.
func BenchmarkCycleOnSteps(b *testing.B) {
	d := deploy(b, 1)
	night := func(project string, runs int) (took time.Duration, phases string) {
		c := d.client(project)
		must(c.Record(b.Context(), simulation.NewRepository(1).Unadvised(runs)...))(b)

		took = timed(func() { phases = phaseTimes(testenv.Learn(b, c)) })
		return took.Round(100 * time.Millisecond), phases
	}

	small, phases := night("small", 1000)
	verdict(small < 30*time.Second, "a cycle on 1,000 runs with steps: %v (%s)", small, phases)

	large, phases := night("large", 10_000)
	peak := peakMegabytes(b, d.workers[0])
	verdict(large <= 12*small && peak < 1000, "on 10,000: %v (%s), %.1f times as long; the worker's peak %d MB", large, phases, large.Seconds()/small.Seconds(), peak)
}

func BenchmarkSharedNight(b *testing.B) {
	const projects, runs = 100, 200
	d := deploy(b, 2, "NIGHTLEARN_SCHEDULE_MIN_INTERVAL=0s")
	for i := range projects {
		must(d.client(fmt.Sprint("p", i)).Record(b.Context(), newWorkload(uint64(i)).runs(runs)...))(b)
	}

	conn := must(pgx.Connect(b.Context(), d.postgres.URL))(b)
	defer conn.Close(b.Context())
	var cycles, completed, taken int
	took := timed(func() {
		must(d.OperateSchedule(b.Context(), "nightly", client.TriggerSchedule))(b)
		for completed < projects {
			time.Sleep(200 * time.Millisecond)
			require.NoError(b, conn.QueryRow(b.Context(), `
				SELECT count(*), count(*) FILTER (WHERE status = 'completed'), (SELECT sum(digested) FROM projects) FROM cycles`).Scan(&cycles, &completed, &taken))
		}
	})

	attempts := 0
	byWorker := map[string]int{}
	for i := range projects {
		history := d.starter.Client.GetWorkflowHistory(b.Context(), fmt.Sprint("sleep-p", i), "", false, 0)
		for history.HasNext() {
			if started := must(history.Next())(b).GetActivityTaskStartedEventAttributes(); started != nil {
				byWorker[started.GetIdentity()]++
				attempts += int(started.GetAttempt()) - 1
			}
		}
	}
	verdict(cycles == projects && taken == projects*runs && len(byWorker) == 2 && attempts == 0,
		"100 projects: %v; %d cycles took in %d of %d runs; activities by worker %v, %d repeated", took, cycles, taken, projects*runs, slices.Collect(maps.Values(byWorker)), attempts)
}

// BenchmarkSoak captures, recalls, routes and sleeps at once, and compares the second quarter of the time with the last.
func BenchmarkSoak(b *testing.B) {
	d := deploy(b, 1, "NIGHTLEARN_EMBEDDING_EMBEDDER=model")
	end := time.Now().Add(*soak)
	d.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}}
	var sent, cycles atomic.Int64
	var load sync.WaitGroup
	repeat := func(pause time.Duration, work func()) {
		load.Go(func() {
			for ; time.Now().Before(end); time.Sleep(pause) {
				work()
			}
		})
	}

	fleet := simulation.New(1)
	repeat(100*time.Millisecond, func() { must(fleet.Work(b.Context(), d.Client, 20))(b); sent.Add(20) })
	repeat(100*time.Millisecond, func() {
		choice := must(d.Route(b.Context(), client.RouteRequest{TaskType: "web", Candidates: []string{"a", "b"}}))(b)
		sent.Add(int64(must(d.Record(b.Context(), routed(choice, new(choice.AgentType == "a"))))(b).Accepted))
	})

	repeat(3*time.Second, func() { send(b, http.MethodGet, d.URL+"/p/test/overview", nil) })
	repeat(20*time.Second, func() { testenv.Learn(b, d.Client); cycles.Add(1) })
	conn := must(pgx.Connect(b.Context(), d.postgres.URL))(b)
	defer conn.Close(b.Context())

	megabytes := func(cmd *exec.Cmd) int {
		return int(must(must(process.NewProcess(int32(cmd.Process.Pid)))(b).MemoryInfo())(b).RSS >> 20)
	}
	var peaks [4][4]int
	for ; time.Now().Before(end); time.Sleep(time.Second) {
		_, metrics := send(b, http.MethodGet, d.URL+"/metrics", nil)
		sample := [4]int{megabytes(d.api), megabytes(d.workers[0]), must(strconv.Atoi(regexp.MustCompile(`(?m)^nightlearn_go_goroutines (\d+)`).FindStringSubmatch(metrics)[1]))(b)}
		require.NoError(b, conn.QueryRow(b.Context(), `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()`).Scan(&sample[3]))
		for i, value := range sample {
			quarter := 3 - min(3, int(4*time.Until(end)/(*soak)))
			peaks[i][quarter] = max(peaks[i][quarter], value)
		}
	}

	load.Wait()
	testenv.Learn(b, d.Client)
	for i, name := range []string{"the API's MB", "the worker's MB", "the API's goroutines", "database connections"} {
		verdict(peaks[i][3] <= peaks[i][1]*5/4+2, "soak, peak of %s in each quarter: %v", name, peaks[i])
	}
	status := must(d.Status(b.Context(), ""))(b)
	verdict(int64(status.Runs) == sent.Load() && status.Backlog == 0, "soak: %d runs sent, %d stored, %d waiting; %d cycles", sent.Load(), status.Runs, status.Backlog, cycles.Load())
}
