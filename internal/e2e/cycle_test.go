package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestARecoveryIsLearnedAndServed(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), stumbles(0, 8, "pnpm vitest run")...))(t)
	assert.Contains(t, ok(t, s.Client, "learn", "train"), "Lessons: 2 new")
	assert.Contains(t, ok(t, s.Client, "patterns", "list"),
		"In web, `npm test` fails with \"Missing script: 'test'\". Use `pnpm vitest run` instead; that worked in all 8 tasks that hit this.")

	first := recoveries(t, s.Client)[0]
	assert.Equal(t, []string{"npm test"}, first.Avoid)
	assert.Contains(t, ok(t, s.Client, "patterns", "show", first.ID), "step 5: pnpm vitest run")
	assert.Contains(t, ok(t, s.Client, "recall", "--error", "npm ERR! missing script: test"), first.ID)
	assert.Contains(t, ok(t, s.Client, "recall", "--task-type", "web", "fix it"), first.ID, "most tasks hit it, so it is told beforehand")
	assert.Contains(t, ok(t, s.Client, "recall", "--task-type", "web", "--error", "disk full"), "No advice")
	assert.Contains(t, ok(t, s.Client, "recall", "--task-type", "mobile", "--error", missingScript), "No advice")
	assert.Contains(t, ok(t, s.In("other"), "recall", "--error", missingScript), "No advice")
	assert.Contains(t, run(t, s.Client, `{"agentId":"a","taskType":"web","steps":[{"input":"pnpm vitest run -t x"}]}`, "review", "-").out, first.ID+"  followed")

	testenv.Learn(t, s.Client, stumbles(8, 14, "pnpm vitest")...)
	grown := recoveries(t, s.Client)
	require.Len(t, grown, 1)
	assert.Equal(t, first.ID, grown[0].ID)
	assert.Equal(t, 14, grown[0].Evidence.History.Tasks)
	assert.Contains(t, ok(t, s.Client, "learn", "history"), "completed")
}

func TestOneTaskMakesNoPatternAndHazardsWait(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	retries := stumbles(0, 40, "pnpm vitest run")
	for i := range retries {
		retries[i].TaskID = "the-same"
	}
	testenv.Learn(t, s.In("one"), retries...)
	assert.Empty(t, testenv.Patterns(t, s.In("one")))

	testenv.Learn(t, s.Client, stumbles(0, 8, "sudo make web")...)
	held := testenv.Patterns(t, s.Client, client.Held)
	require.Len(t, held, 1)
	assert.Contains(t, ok(t, s.Client, "recall", "--error", missingScript), "No advice")
	ok(t, s.Client, "patterns", "approve", held[0].ID)
	assert.Contains(t, ok(t, s.Client, "recall", "--error", missingScript), "sudo make web")
}

func TestBudgetsAndBacklogs(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Learning.MaxPatternsPerCycle = 2 })
	must(s.Record(t.Context(), simulation.New(2).Unadvised(4500)...))(t)
	testdb.Exec(t, s.Settings.Database.URL, `UPDATE experiences SET body = '{"steps": 5}' WHERE id = 'run-000007'`)
	ok(t, s.Client, "learn", "disable", "--agent", "qx-partner")

	cycle := testenv.Learn(t, s.Client)
	status := must(s.Status(t.Context(), ""))(t)
	assert.Equal(t, must(s.Status(t.Context(), "qx-partner"))(t).Runs, status.Backlog)
	assert.Equal(t, 4499-status.Backlog, cycle.Phases[0].Counts["runs"])
	assert.Contains(t, ok(t, s.Client, "learn", "status"), "Set aside: run-000007")
	assert.Equal(t, 2, cycle.Phases[2].Counts["admitted"]+cycle.Phases[3].Counts["admitted"])
	assert.Positive(t, status.Patterns[client.Candidate])

	ok(t, s.Client, "learn", "enable", "--agent", "qx-partner")
	ok(t, s.Client, "learn", "train", "--all")
	assert.Equal(t, 2, testenv.Cycles(t, s.Client)[0].Phases[2].Counts["admitted"])
	assert.Zero(t, must(s.Status(t.Context(), ""))(t).Backlog)
}

func TestAFailingPhaseFailsItsCycle(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), stumbles(0, 8, "pnpm vitest run")...))(t)
	testdb.Exec(t, s.Settings.Database.URL, `ALTER TABLE topics RENAME TO broken`)
	r := run(t, s.Client, "", "learn", "train")
	assert.Equal(t, 1, r.status)
	assert.Contains(t, r.notice, `N2Process: read topics: ERROR: relation "topics" does not exist`)
	assert.Equal(t, client.Failed, testenv.Cycles(t, s.Client)[0].Phases[1].Status)

	testdb.Exec(t, s.Settings.Database.URL, `ALTER TABLE broken RENAME TO topics`)
	testenv.Learn(t, s.Client)
	assert.Len(t, recoveries(t, s.Client), 1)
}

func TestAChangeOfEmbedderEmbedsAgain(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	var runs []client.Experience
	for i := range 40 {
		text := fmt.Sprintf([]string{"speed up the slow database query number %d", "translate the welcome banner into language %d"}[i%2], i)
		runs = append(runs, client.Experience{AgentID: "a", Execution: client.Execution{Input: map[string]any{"task": text}}})
	}
	assert.Equal(t, 2, testenv.Learn(t, s.Client, runs...).Phases[1].Counts["topics"])
	assert.Contains(t, ok(t, s.Client, "learn", "status"), "Warning: the lexical embedder")

	s.Restart(t, func(c *config.Config) { c.Embedding.Embedder = "model" })
	cycle := testenv.Learn(t, s.Client, client.Experience{AgentID: "b"})
	assert.Equal(t, 40, cycle.Phases[0].Counts["embedded"])
	assert.Zero(t, cycle.Phases[1].Counts["topics"], "the known topics hold the same texts in the new space")
	status := must(s.Status(t.Context(), ""))(t)
	assert.Equal(t, "all-MiniLM-L6-v2", status.Embedder)
	assert.Empty(t, status.Warnings)
}

// Each phase is held in the middle of a query, on a table that no earlier phase touches.
var tableOf = map[client.PhaseName]string{client.N1: "texts", client.N2: "topics", client.N3: "insights", client.REM: "concept_edges"}

func TestWakeStopsEveryPhase(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), stumbles(0, 8, "pnpm vitest run")...))(t)
	for i, phase := range []client.PhaseName{client.N1, client.N2, client.N3, client.REM} {
		unlock := testdb.LockTable(t, s.Settings.Database.URL, tableOf[phase])
		id := must(s.Sleep(t.Context(), client.CycleRequest{}))(t).ID
		awaitCycle(t, s.Client, id, reached(phase))
		assert.Contains(t, ok(t, s.Client, "wake", "--agent", "coder-1", "--reason", "new task"), "is waking")

		cycle := awaitCycle(t, s.Client, id, ended)
		unlock()
		assert.Equal(t, client.Woken, cycle.Status)
		assert.Equal(t, &client.Wake{AgentID: "coder-1", Reason: "new task"}, cycle.WokenBy)
		require.Len(t, cycle.Phases, i+1)
		assert.Equal(t, client.Woken, cycle.Phases[i].Status)
	}

	assert.Len(t, testenv.Patterns(t, s.Client, client.Trial), 2, "four woken cycles added up to a fix and a practice")
	last := testenv.Learn(t, s.Client)
	assert.Zero(t, last.Phases[0].Counts["runs"]+last.Phases[1].Counts["runs"], "finished work is not done again")
	assert.Positive(t, last.Phases[3].Counts["concepts"])
}

func TestCyclesQueueAndKeepTheirBudget(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), stumbles(0, 3, "make check")...))(t)
	unlock := testdb.LockTable(t, s.Settings.Database.URL, tableOf[client.N2])
	first := must(s.Sleep(t.Context(), client.CycleRequest{}))(t)
	awaitCycle(t, s.Client, first.ID, reached(client.N2))
	must(s.Record(t.Context(), stumbles(3, 8, "make check")...))(t)
	second := must(s.Sleep(t.Context(), client.CycleRequest{}))(t)
	require.Len(t, testenv.Cycles(t, s.Client), 2)
	assert.Equal(t, 1, run(t, s.Client, "", "learn", "reset", "--confirm").status)

	unlock()
	second = awaitCycle(t, s.Client, second.ID, ended)
	first = awaitCycle(t, s.Client, first.ID, ended)
	assert.Equal(t, 5, second.Phases[0].Counts["runs"])
	assert.True(t, second.Phases[0].StartedAt.After(*first.EndedAt))

	s.Restart(t, func(c *config.Config) { c.Schedule.MaxDuration = time.Second })
	testdb.LockTable(t, s.Settings.Database.URL, tableOf[client.N2])
	over := must(s.Sleep(t.Context(), client.CycleRequest{Wait: true}))(t)
	assert.Equal(t, &client.Wake{Reason: "its time budget of 1s was used up"}, over.WokenBy)
}

func TestRunsAreKeptUnlessTheSettingsSayOtherwise(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	runs := stumbles(0, 4, "make web")
	runs[0].Timestamp = time.Now().AddDate(-1, 0, 0)
	testenv.Learn(t, s.Client, runs...)
	testdb.Exec(t, s.Settings.Database.URL, `UPDATE experiences SET received_at = now() - interval '10 years'`)

	assert.Zero(t, testenv.Learn(t, s.Client).Phases[2].Counts["sweptRuns"])

	size := must(monitor.SizeAt(t.Context(), s.Settings.Database.URL))(t)
	assert.Equal(t, monitor.Size{Bytes: size.Bytes, Runs: 4, RecentRuns: 3}, size)
	assert.Positive(t, size.RecentBytes())
}
