package history_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func shell(command, failure string) wire.Step {
	return transcript.StepOf("Bash", map[string]any{"command": command}, failure, failure != "")
}

func tool(name, file string) wire.Step {
	return transcript.StepOf(name, map[string]any{"file_path": "/work/my shop/" + file}, "", false)
}

func turn(id string, day int, prompt string, steps ...wire.Step) model.Record {
	task, _, _ := strings.Cut(id, "-")
	r := model.Record{ID: id, TaskID: task, AgentType: "claude-code", Steps: steps, Timestamp: time.Date(2026, 5, day, 9, 0, 0, 0, time.UTC)}
	r.Context.WorkingDir, r.Context.ConversationID, r.Execution.Input = "/work/my shop", task, map[string]any{"task": prompt}
	return r
}

func shop(t *testing.T) testcore.Fixture {
	t.Helper()
	f := testcore.New(t)
	f.Capture(t,
		turn("cart-1", 1, "<system_instruction>\nYou work in a worktree.\n</system_instruction>\nMake the cart faster", tool("Edit", "src/cart.ts")),
		turn("cart-2", 2, "Go on", shell("npm run build", "Error: Cannot find module 'left-pad' from /work/a/src/cart.ts:12"),
			shell("npm run build", "Error: Cannot find module 'left-pad' from /work/a/src/cart.ts:12"), shell("npm install", ""), shell("npm run build", "")),
		turn("log-1", 3, "Carry out this plan:\n\n# Show the history\n\nFirst look.", shell("git log --oneline -5", ""), shell("cat src/cart.ts", "")),
		turn("later-1", 4, "請求書の合計を直して", shell("git log -5", ""), shell("git show --oneline", ""), tool("Edit", "lib/cart.ts")),
	)
	return f
}

func find(t testing.TB, f testcore.Fixture, filter wire.RunFilter) []wire.RunOutline {
	t.Helper()
	return testdb.Must(f.History.List(t.Context(), f.Project, db.Window{Limit: 10}, filter))(t).Items
}

func idsOf(hits []wire.RunOutline) string {
	return strings.Join(db.Column(hits, func(hit wire.RunOutline) string { return hit.ID }), " ")
}

func TestARunIsFoundAsSoonAsItIsStoredAndAfterACycle(t *testing.T) {
	f := shop(t)
	for range 2 {
		for filter, wanted := range map[wire.RunFilter]string{
			{Search: "git log --oneline -5"}:           "log-1 later-1",
			{Search: "FASTER cart"}:                    "cart-1",
			{Search: "合計"}:                             "later-1",
			{Search: "insta"}:                          "cart-2",
			{Search: "' & | ! \\ :*"}:                  "",
			{Search: "git log", TaskID: "later"}:       "later-1",
			{File: "src/cart.ts"}:                      "cart-1 log-1",
			{File: "cart.ts"}:                          "later-1 cart-1 log-1",
			{File: "./src/cart.ts", Search: "history"}: "log-1",
			{Search: "Error: Cannot find module 'left-pad' from /home/b/src/pay.ts:907\n    at load"}: "cart-2",
		} {
			assert.Equal(t, wanted, idsOf(find(t, f, filter)), "%+v", filter)
		}
		f.Sleep(t)
	}
}

func TestAHitHasItsTitleItsStepItsFixAndHowToResume(t *testing.T) {
	f := shop(t)
	assert.Equal(t, &wire.RunMatch{
		Title: "Make the cart faster", In: "error", Step: 1, Text: "Error: Cannot find module 'left-pad' from /work/a/src/cart.ts:12",
		Fix:    &wire.MatchFix{Step: 4, Command: "npm run build", Ran: []string{"npm install"}},
		Resume: "cd '/work/my shop' && claude --resume cart",
	}, find(t, f, wire.RunFilter{Search: "cannot find module"})[0].Match)
	assert.Equal(t, "Show the history", find(t, f, wire.RunFilter{Search: "oneline 5"})[0].Match.Title)
}

func TestAForgottenRunAndAnotherProjectsAreNotFound(t *testing.T) {
	f := shop(t)
	require.NotEmpty(t, find(t, f, wire.RunFilter{Search: "left-pad"}))

	other := f
	other.Project = f.Pool.Project("other")
	assert.Empty(t, find(t, other, wire.RunFilter{Search: "left-pad"}))

	testdb.Must(f.Projects.Forget(t.Context(), f.Project, wire.ForgetRequest{Text: "left-pad", Confirm: true}))(t)
	assert.Empty(t, find(t, f, wire.RunFilter{Search: "left-pad"}))
}

// BenchmarkSearch asks about 100,000 generated runs of 20 steps, whose words are drawn as unevenly as real ones.
func BenchmarkSearch(b *testing.B) {
	const runs, batch = 100_000, 1000
	random := rand.New(rand.NewPCG(5, 6))
	vocabulary := rand.NewZipf(random, 1.1, 4, 50_000)
	words := func(n int) string {
		drawn := make([]string, n)
		for i := range drawn {
			drawn[i] = fmt.Sprint("w", vocabulary.Uint64())
		}
		return strings.Join(drawn, " ")
	}

	f := testcore.New(b)
	var questions []wire.RunFilter
	for first := 0; first < runs; first += batch {
		var records []model.Record
		for i := first; i < first+batch; i++ {
			r := turn(fmt.Sprint(i/5, "-", i), 1+i%28, words(20), shell("go test ./"+words(1), "error: "+words(12)))
			for range 6 {
				r.Steps = append(r.Steps, shell("grep -rn "+words(2), ""), tool("Read", words(1)+"/"+words(1)+".go"), shell("git diff "+words(1), ""))
			}
			r.Steps, r.Execution.Output = append(r.Steps, tool("Edit", words(1)+"/"+words(1)+".go")), words(80)
			records = append(records, r)
		}
		f.Capture(b, records...)

		r := records[0]
		questions = append(questions, wire.RunFilter{Search: r.Steps[0].Error}, wire.RunFilter{Search: words(2)}, wire.RunFilter{Search: "git diff " + words(1)},
			wire.RunFilter{File: strings.TrimPrefix(r.Steps[19].Input.(map[string]any)["file_path"].(string), "/work/my shop/")})
		find(b, f, questions[0])
	}

	// A search need not look for new runs among those that a cycle has taken in.
	require.NoError(b, f.Pool.Exec(b.Context(), "digest the runs", `UPDATE experiences SET state = 'digested'`))
	require.NoError(b, f.Pool.Exec(b.Context(), "analyse", `VACUUM ANALYZE`))

	var took []time.Duration
	for b.Loop() {
		for _, q := range questions {
			began := time.Now()
			find(b, f, q)
			took = append(took, time.Since(began))
		}
	}

	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Milliseconds()), "p50-ms")
	b.ReportMetric(float64(took[len(took)*95/100].Milliseconds()), "p95-ms")
}
