package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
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

func TestSweepKeepsEvidenceAndAppliedInsights(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Retention.RunDays = 90 })
	testenv.Learn(t, s.Client, simulation.New(1).Unadvised(6000)...)
	before := testenv.Patterns(t, s.Client)
	insights := must(client.Collect(s.Insights(t.Context(), ""), 0))(t)
	require.NotEmpty(t, insights)

	ok(t, s.Client, "dream", "apply", insights[0].ID)
	testdb.Exec(t, s.Settings.Database.URL, `UPDATE experiences SET received_at = now() - interval '91 days';
		UPDATE insights SET created_at = now() - interval '31 days';
		INSERT INTO insights (project, id, insight, created_at) VALUES ('test', 'stale', '{"status": "pending"}', now() - interval '31 days')`)

	// Its own time is old, but it has only just been received.
	cycle := testenv.Learn(t, s.Client, client.Experience{AgentID: "late", Timestamp: time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)})
	assert.Equal(t, 6000, cycle.Phases[2].Counts["sweptRuns"])
	assert.Equal(t, len(insights), cycle.Phases[2].Counts["sweptInsights"])
	testenv.Learn(t, s.Client, client.Experience{AgentID: "later"})
	assert.Equal(t, 2, must(s.Status(t.Context(), ""))(t).Runs)
	assert.Contains(t, ok(t, s.Client, "dream", "insights"), insights[0].ID)

	for _, p := range before {
		after := must(s.Pattern(t.Context(), p.ID))(t)
		assert.Equal(t, p.Status, after.Status)
		assert.Equal(t, p.Evidence, after.Evidence)
	}
	ok(t, s.Client, "patterns", "show", before[0].ID)
}

func TestExportRoundTrips(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	fleet := simulation.New(3)
	for range 2 {
		must(fleet.Work(t.Context(), s.Client, 700))(t)
		testenv.Learn(t, s.Client)
	}

	must(s.Record(t.Context(), client.Experience{ID: "=cmd()", AgentID: "a", Execution: client.Execution{Input: map[string]any{"task": "+1 \"x\"\n<b>é"}}}))(t)
	must(s.Feedback(t.Context(), testenv.Patterns(t, s.Client)[0].ID, client.Feedback{Person: "p", Helpful: true}))(t)
	original := run(t, s.Client, "", "learn", "export").out

	for _, format := range []string{"json", "csv"} {
		file := filepath.Join(t.TempDir(), "export."+format)
		twin := s.In("from-" + format)
		ok(t, s.Client, "learn", "export", "--output", file)
		ok(t, twin, "import", file)
		assert.Contains(t, ok(t, twin, "import", file), "0 accepted")

		restored := strings.Replace(run(t, twin, "", "learn", "export").out, twin.Project, "test", 1)
		for want, got := strings.Split(original, "\n"), strings.Split(restored, "\n"); len(want) > 0; want, got = want[1:], got[1:] {
			require.Equal(t, want[0], got[0], "the export of the copy, through %s", format)
		}
		assert.Equal(t, testenv.Patterns(t, s.Client), testenv.Patterns(t, twin))
		assert.Equal(t, 1, testenv.Learn(t, twin).Phases[0].Counts["runs"], "the copy goes on where the original stood")
	}
	assert.Contains(t, run(t, s.Client, "", "learn", "export", "--format", "csv").out, "experiences,'=cmd(),a,,,\"'+1")

	assert.Contains(t, run(t, s.In("cut"), original[:len(original)/2], "import", "-").out, "of the export")
	assert.Zero(t, must(s.In("cut").Status(t.Context(), ""))(t).Runs)
	must(s.In("used").Record(t.Context(), client.Experience{AgentID: "a"}))(t)
	assert.Contains(t, run(t, s.In("used"), original, "import", "-").out, "has other data")

	assert.Equal(t, 1, run(t, s.Client, "yes\n", "learn", "reset").status)
	ok(t, s.Client, "learn", "reset", "--agent", "a", "--confirm")
	assert.Equal(t, 1400, must(s.Status(t.Context(), ""))(t).Runs)
	assert.Zero(t, run(t, s.Client, "test\n", "learn", "reset").status)
	assert.Contains(t, ok(t, s.Client, "learn", "export"), `{"rows":0}`)
	assert.NotEmpty(t, testenv.Patterns(t, s.In("from-csv")))
}
