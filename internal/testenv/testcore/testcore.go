// Package testcore gives a feature's tests the core on a database of their own, with no Temporal. They start with testdb.Main.
package testcore

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/core"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

// Fixture is the core, and a project named "test".
type Fixture struct {
	*core.Core
	Project *db.Project
}

// awake stands in for Temporal, which would say that no cycle is running. Any other call panics.
type awake struct{ cycle.Workflows }

func (awake) Asleep(context.Context, string) (bool, error) { return false, nil }

// New returns a fixture with the lexical embedder and no control group, unless adjust says otherwise.
func New(t testing.TB, adjust ...func(*config.Config)) Fixture {
	t.Helper()
	settings := config.Default()
	settings.Trials.Control = 0
	for _, change := range adjust {
		change(&settings)
	}

	pool := testdb.Open(t)
	return Fixture{Core: core.New(&settings, pool, embedding.Lexical{}, awake{}), Project: pool.Project("test")}
}

// Capture stores runs, which must all be accepted.
func (f Fixture) Capture(t testing.TB, records ...model.Record) {
	t.Helper()
	body := testdb.Must(json.Marshal(model.NotNil(records)))(t)
	require.Empty(t, testdb.Must(f.Intake.Capture(t.Context(), f.Project, body))(t).Rejected)
}

// Phase is the function that does one phase of a cycle.
type Phase = func(context.Context, cycle.Request) (wire.Phase, error)

// Sleep goes through N1, N2 and N3, and then any further phases. It returns the counts of all of them together.
func (f Fixture) Sleep(t testing.TB, further ...Phase) map[string]int {
	t.Helper()
	c := cycle.Request{Project: f.Project.Name, ID: testdb.UniqueName(), Trigger: wire.Manual}
	testdb.Must(f.Phases.BeginCycle(t.Context(), c, ""))(t)

	counts := map[string]int{}
	for _, phase := range append([]Phase{f.Phases.N1Capture, f.Phases.N2Process, f.Phases.N3Consolidate}, further...) {
		maps.Copy(counts, testdb.Must(phase(t.Context(), c))(t).Counts)
	}
	require.NoError(t, f.Phases.EndCycle(t.Context(), c, cycle.Ending{Status: wire.Completed}))
	return counts
}

// Age moves all of a table's rows some days into the past.
func (f Fixture) Age(t testing.TB, table, column string, days int) {
	t.Helper()
	require.NoError(t, f.Pool.Exec(t.Context(), "age "+table, `UPDATE `+table+` SET `+column+` = `+column+` - make_interval(days => $1)`, days))
}

// Stumble is the error of the runs that Stumbles returns.
const Stumble = `npm error Missing script: "test"`

// Stumbles returns runs of the agent type "coder" in which `npm test` fails, and `just test` then works.
func Stumbles(n int) (records []model.Record) {
	for i := range n {
		records = append(records, model.Record{
			ID: fmt.Sprint("stumble-", i), AgentType: "coder", TaskType: "web",
			Execution: wire.Execution{Input: map[string]any{"task": fmt.Sprint("Repair widget ", i)}},
			Steps: []wire.Step{
				{Action: "shell", Input: fmt.Sprintf("node scripts/check%d.js", i)},
				{Action: "shell", Input: "npm test", Error: Stumble},
				{Action: "shell", Input: "just test"},
			},
		})
	}
	return records
}
