//go:build long

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

var (
	faults    = flag.Int("faults", 5, "how many kills the fault suite makes; 20 cover every victim at every point")
	faultSeed = flag.Uint64("fault-seed", 1, "the fault suite's seed")
)

// crash kills a process with SIGKILL, and starts it again. Of the workers, it takes the one that has the project's phase.
func (d *deployment) crash(victim, project string) {
	switch victim {
	case "api":
		kill(d, d.api)
		d.api = spawn(d, d.env, "serve")
	case "worker":
		i := 0
		if described, err := d.starter.Client.DescribeWorkflow(d.Context(), "sleep-"+project, ""); err == nil {
			for _, activity := range described.RawResponse.GetPendingActivities() {
				if strings.HasPrefix(activity.GetLastWorkerIdentity(), fmt.Sprint(d.workers[1].Process.Pid, "@")) {
					i = 1
				}
			}
		}
		kill(d, d.workers[i])
		d.workers[i] = spawn(d, d.env, "worker")
	default:
		server := map[string]*localstack.Server{"postgres": &d.postgres.Server, "temporal": &d.temporal.Server}[victim]
		require.NoError(d, server.Kill())
		require.NoError(d, server.Start(d.Context()))
	}
}

// learned is everything that a disturbed cycle must get the same as an undisturbed one.
func learned(t *testing.T, c *client.Client, cycle client.Cycle) []any {
	t.Helper()
	require.Equal(t, client.Completed, cycle.Status, cycle.Error)
	patterns := testenv.Patterns(t, c)
	for i := range patterns {
		patterns[i].CreatedAt = time.Time{}
		patterns[i].UpdatedAt = time.Time{}
	}

	all := []any{must(c.Status(t.Context(), ""))(t).Runs, patterns, must(c.Neighbourhood(t.Context(), "freeze_clock"))(t)}
	for _, phase := range cycle.Phases {
		all = append(all, phase.Counts)
	}
	return all
}

func TestFaults(t *testing.T) {
	d := deploy(t, 2)
	runs := simulation.New(5).Unadvised(6000)
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	calm := testenv.Learn(t, d.client("calm"), runs...)
	wanted := learned(t, d.client("calm"), calm)
	require.NotEmpty(t, wanted[1])

	victims := []string{"postgres", "worker", "temporal", "api"}
	tally := map[string]int{}
	var slowest time.Duration
	for round := range *faults {
		victim := victims[round%len(victims)]
		point := round%(len(calm.Phases)+1) - 1
		c := d.client(fmt.Sprint("fault-", round))
		where := "capture"
		recorded := make(chan client.Receipt, 1)
		go func() { recorded <- must(c.Record(context.Background(), runs...))(t) }()
		if point < 0 {
			stored := 1 + random.IntN(len(runs)*3/4)
			testenv.Eventually(t, "capture to be under way", func() bool { return must(c.Status(t.Context(), ""))(t).Runs >= stored })
			d.crash(victim, c.Project)
			d.awaitReady()
		}

		receipt := <-recorded
		require.Equal(t, len(runs), receipt.Accepted+receipt.Duplicates)
		id := must(c.Sleep(t.Context(), client.CycleRequest{}))(t).ID
		if point >= 0 {
			phase := calm.Phases[point]
			awaitCycle(t, c, id, reached(phase.Name))
			time.Sleep(time.Duration(0.6 * random.Float64() * float64(phase.EndedAt.Sub(phase.StartedAt))))

			// The kill is booked under the phase that was really running.
			now := must(c.Cycle(t.Context(), id))(t).Phases
			where = "between phases"
			if now[len(now)-1].Status == client.Running {
				where = string(now[len(now)-1].Name)
			}
			d.crash(victim, c.Project)
		}

		restarted := time.Now()
		cycle := awaitCycle(t, c, id, ended)
		slowest = max(slowest, time.Since(restarted))
		require.Equal(t, wanted, learned(t, c, cycle), "after killing %s in %s", victim, where)
		tally[victim]++
		tally[where]++
	}
	t.Logf("%d kills: %v; the slowest cycle ended %s after the restart", *faults, tally, slowest.Round(100*time.Millisecond))

	require.NoError(t, d.temporal.Kill())
	kill(t, d.api)
	d.api = spawn(t, d.env, "serve")
	c := d.client("calm")
	assert.Equal(t, 1, must(c.Record(t.Context(), client.Experience{AgentID: "a"}))(t).Accepted, "capture needs no Temporal")
	assert.NotEmpty(t, must(c.Recall(t.Context(), client.RecallRequest{TaskType: "unit-test", TaskID: "t"}))(t).RecallID, "nor does recall")

	_, err := c.Sleep(t.Context(), client.CycleRequest{})
	require.ErrorContains(t, err, "could not start a cycle through Temporal")
	require.Error(t, c.Ready(t.Context()))
}
