//go:build long

package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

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
