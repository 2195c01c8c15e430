package rules_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/lesson/snapshot"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/rules"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func shell(command string) wire.Step {
	return transcript.StepOf("Bash", map[string]any{"command": command}, "", false)
}

func edit(file string) wire.Step {
	return transcript.StepOf("Write", map[string]any{"file_path": "/shop/" + file, "content": "x := y"}, "", false)
}

func turn(task, number int, prompt string, steps ...wire.Step) model.Record {
	r := model.Record{ID: fmt.Sprint(task, "-", number), TaskID: fmt.Sprint("task-", task), AgentType: "coder", Steps: steps}
	r.Timestamp = time.Now().Add(time.Duration(number-100) * time.Minute)
	r.Context.WorkingDir, r.Execution.Input = "/shop", map[string]any{"task": prompt}
	return r
}

func importRules(t *testing.T, f testcore.Fixture, content string) []wire.Pattern {
	t.Helper()
	return testdb.Must(f.Rules.Import(t.Context(), f.Project, rule.ImportOf("AGENTS.md", content, "")))(t).Patterns
}

func enforced(t *testing.T, f testcore.Fixture) (descriptions []string) {
	t.Helper()
	lessons := testdb.Must(snapshot.Decode(testdb.Must(f.Advice.Snapshot(t.Context(), f.Project))(t)))(t)
	for _, l := range model.Filter(lessons, (*model.Lesson).IsEnforced) {
		descriptions = append(descriptions, l.Description)
	}
	return descriptions
}

var noForce = wire.Check{Never: &wire.Never{Command: `^git push.* --force`}}

func TestABacktestIsTheSameBeforeACycleAndAfter(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, turn(1, 0, "Ship", edit("a.go"), shell("git push -f")), turn(2, 0, "Ship", shell("git push")))

	for _, c := range []wire.Check{noForce, {Never: &wire.Never{Adds: ":="}}} {
		before := testdb.Must(rules.Backtest(t.Context(), f.Project, wire.BacktestRequest{Check: c}))(t)
		assert.Equal(t, []string{"task-1"}, before.BrokenIn)

		f.Sleep(t)
		assert.Equal(t, before, testdb.Must(rules.Backtest(t.Context(), f.Project, wire.BacktestRequest{Check: c}))(t))
	}
}

func TestADerivedCheckCountsUntilItIsAcceptedAndFollowsItsFile(t *testing.T) {
	f := testcore.New(t)
	id := importRules(t, f, "- Never run `make reset` here.")[0].ID
	assert.Empty(t, enforced(t, f))

	testdb.Must(f.Lessons.Enforce(t.Context(), f.Project, id, wire.EnforceRequest{}))(t)
	f.Sleep(t)
	assert.Len(t, enforced(t, f), 1)
	assert.Empty(t, testdb.Must(f.Advice.Recall(t.Context(), f.Project, wire.RecallRequest{Briefing: 500}))(t).Patterns, "the agent reads it in its file")

	importRules(t, f, "- Please never run `make reset` here.")
	assert.Equal(t, []string{"Please never run `make reset` here."}, enforced(t, f))
	importRules(t, f, "")
	assert.Empty(t, enforced(t, f))
	importRules(t, f, "- Please never run `make reset` here.")
	assert.Len(t, enforced(t, f), 1, "another branch lacked it for a while")

	// Nobody has accepted a check for the other command.
	edited := importRules(t, f, "- Please never run `make test` here.")[0]
	assert.Equal(t, []any{id, wire.Counted}, []any{edited.ID, edited.Enforcement})
}

func TestAPersonsCheckIsEnforcedAtOnceAndNeverWithheld(t *testing.T) {
	f := testcore.New(t, func(c *config.Config) { c.Trials.Control = 0.2 })
	added := testdb.Must(f.Lessons.Add(t.Context(), f.Project, wire.NewPattern{Checks: []wire.Check{{Never: &wire.Never{Paths: []string{"gen/**"}}}}}))(t)
	assert.Equal(t, []string{"Never edit `gen/**`."}, enforced(t, f))

	for i := range 40 {
		advice := testdb.Must(f.Advice.Recall(t.Context(), f.Project, wire.RecallRequest{Briefing: 500, ConversationID: fmt.Sprint(i)}))(t)
		require.Len(t, advice.Patterns, 1)
	}

	testdb.Must(f.Lessons.Decide(t.Context(), f.Project, added.ID, "retire", wire.Decision{}))(t)
	inFile := importRules(t, f, "- Keep history straight.")[0]
	testdb.Must(f.Lessons.Amend(t.Context(), f.Project, inFile.ID, wire.PatternEdit{Checks: &[]wire.Check{noForce}}))(t)
	f.Sleep(t)
	assert.Equal(t, []string{"Keep history straight."}, enforced(t, f))
}

func TestAnAcceptedCheckReachesTheTeamOnlyWithConsent(t *testing.T) {
	const file = "- Never run `make reset`."
	mine, theirs := testcore.New(t), testcore.New(t)
	id := importRules(t, mine, file)[0].ID
	importRules(t, theirs, file)
	assert.Empty(t, testdb.Must(mine.Lessons.SharedLessons(t.Context(), mine.Project, wire.SharedLessons{}))(t).Items)

	testdb.Must(mine.Lessons.Enforce(t.Context(), mine.Project, id, wire.EnforceRequest{}))(t)
	shared := testdb.Must(mine.Lessons.SharedLessons(t.Context(), mine.Project, wire.SharedLessons{}))(t)
	assert.Equal(t, 1, testdb.Must(mine.Lessons.LoadSharedLessons(t.Context(), mine.Project, shared))(t).Known)

	offered := testdb.Must(theirs.Lessons.LoadSharedLessons(t.Context(), theirs.Project, shared))(t).Unaccepted
	require.Len(t, offered, 1)
	assert.Empty(t, enforced(t, theirs))
	for _, f := range []testcore.Fixture{mine, theirs} {
		assert.Equal(t, shared, testdb.Must(f.Lessons.SharedLessons(t.Context(), f.Project, shared))(t), "saving again changes nothing")
	}

	testdb.Must(theirs.Lessons.Decide(t.Context(), theirs.Project, offered[0].ID, "approve", wire.Decision{}))(t)
	assert.Len(t, enforced(t, theirs), 1)

	shared.Items[0].Checks = []wire.Check{noForce}
	assert.Len(t, testdb.Must(theirs.Lessons.LoadSharedLessons(t.Context(), theirs.Project, shared))(t).Unaccepted, 1)
	assert.Empty(t, enforced(t, theirs), "a changed check asks again")
}

func TestHistoryProposesChecks(t *testing.T) {
	f := testcore.New(t)
	for i := range 10 {
		f.Capture(t, turn(i, 0, "Add a field", edit("api/types.go"), edit("web/types.ts")), turn(20+i, 0, "Fix it", edit(fmt.Sprint("cart/", i, ".go"))))
	}
	for i := range 3 {
		f.Capture(t, turn(20+i, 1, "run the linter", shell("make lint")), turn(20+i, 2, "commit", shell("git commit -am fix")))
	}

	assert.Equal(t, 2, f.Sleep(t)["proposed"])
	held := testdb.Must(lesson.All(t.Context(), f.Project, wire.Held))(t)
	require.Len(t, held, 2)
	assert.Equal(t, "Run `make lint` before you commit.", held[0].Description)
	assert.Equal(t, "When you change `api/types.go`, change `web/types.ts` too.", held[1].Description)
	assert.Empty(t, enforced(t, f))

	testdb.Must(f.Lessons.Decide(t.Context(), f.Project, held[0].ID, "approve", wire.Decision{}))(t)
	testdb.Must(f.Lessons.Decide(t.Context(), f.Project, held[1].ID, "retire", wire.Decision{}))(t)
	f.Capture(t, turn(50, 0, "Look", shell("ls")))
	assert.Zero(t, f.Sleep(t)["proposed"])
	assert.Equal(t, []string{held[0].Description}, enforced(t, f))
}

func TestALanguageModelIsAskedAboutARuleOnce(t *testing.T) {
	const reply = `{"rule": 1, "checks": [{"never": {"command": "^git merge"}}, {"never": {"command": "("}}]}
{"rule": 9, "checks": [{"never": {"paths": ["a"]}}]}`

	calls := filepath.Join(t.TempDir(), "calls")
	f := testcore.New(t, func(c *config.Config) {
		c.LanguageModel.Command = []string{"sh", "-c", `cat >/dev/null; printf . >>"$0"; echo "$1"`, calls, reply}
	})
	id := importRules(t, f, "- Keep history straight.\n- Be kind.")[0].ID

	assert.Equal(t, 1, f.Sleep(t)["checked"])
	f.Sleep(t)
	assert.Equal(t, ".", string(testdb.Must(os.ReadFile(calls))(t)))

	derived := testdb.Must(lesson.Show(t.Context(), f.Project, id))(t)
	assert.Equal(t, []wire.Check{{Never: &wire.Never{Command: "^git merge"}}}, derived.Checks)
	assert.Equal(t, wire.Counted, derived.Enforcement)
}

func TestTheReceiptComparesBeforeAndSince(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, turn(1, 0, "Ship", shell("git push -f")), turn(2, 0, "Ship", shell("git push")))
	id := testdb.Must(f.Lessons.Add(t.Context(), f.Project, wire.NewPattern{Checks: []wire.Check{noForce}}))(t).ID

	stopped := shell("git push -f")
	stopped.Result = wire.StepStopped
	later := turn(3, 101, "Ship", stopped, shell("git push"))
	later.Context.Catches = []wire.Catch{{PatternID: id, Outcome: wire.Mended}}
	f.Capture(t, later)

	wanted := &wire.Caught{Enforced: 1, Stopped: 1, Mended: 1, Before: wire.BreachCount{Occasions: 2, Broken: 1}, Since: wire.BreachCount{Occasions: 1}}
	assert.Equal(t, wanted, testdb.Must(f.Monitor.Report(t.Context(), f.Project, "morning"))(t).Caught)
}

func TestARuleThatIsStillInItsFileStaysInTheReport(t *testing.T) {
	f := testcore.New(t)
	all := importRules(t, f, "# Shop\n## Money\n- Keep prices in whole cents.\n## Style\n- Keep prices in whole cents!\n- Be brief.")
	testdb.Must(f.Lessons.Decide(t.Context(), f.Project, all[2].ID, "retire", wire.Decision{}))(t)

	reports := testdb.Must(f.Rules.Report(t.Context(), f.Project))(t)
	require.Len(t, reports, 3)
	assert.Equal(t, all[0].ID, reports[1].Repeats)
}

// BenchmarkBacktest judges 100,000 steps, in runs that a cycle has taken in and in runs that none has.
func BenchmarkBacktest(b *testing.B) {
	f := testcore.New(b)
	for task := range 2000 {
		var steps []wire.Step
		for i := range 10 {
			steps = append(steps, edit(fmt.Sprint("cart/", task, i, ".go")), shell(fmt.Sprint("go test ./cart -run Case", task, i, " | tail -5")),
				shell(fmt.Sprint("grep -rn name", task, i, " .")), shell("make lint"), shell(fmt.Sprint("git add -A && git commit -m 'Change ", task, i, "'")))
		}
		f.Capture(b, turn(task, 0, "Work", steps...))
	}

	for _, state := range []string{"new", "digested"} {
		b.Run(state, func(b *testing.B) {
			for b.Loop() {
				testdb.Must(rules.Backtest(b.Context(), f.Project, wire.BacktestRequest{Check: wire.Check{Never: &wire.Never{Adds: `\bas any\b`}}}))(b)
			}
		})
		f.Sleep(b)
	}
}

func TestAPageDoesNotWaitForALongHistoryAndShowsNothingForgotten(t *testing.T) {
	f := testcore.New(t)
	runs := []model.Record{turn(0, 0, "Ship", shell("git push -f Quillfeather"))}
	for task := 1; task <= 1500; task++ {
		runs = append(runs, turn(task, 0, "Ship", shell("git push")))
	}
	f.Capture(t, runs...)

	view := func(page *rules.Service) *wire.CheckBacktest {
		request, end := context.WithCancel(t.Context())
		defer end()
		return testdb.Must(page.Try(request, f.Project, []wire.Check{noForce}, nil))(t)
	}
	awaitBacktest := func() (backtest *wire.CheckBacktest) {
		first := f.Rules.Hurried()
		assert.Nil(t, view(first))
		assert.True(t, first.IsBehind())

		for backtest == nil {
			time.Sleep(10 * time.Millisecond)
			backtest = view(f.Rules.Hurried())
		}
		return backtest
	}
	assert.Equal(t, []string{"task-0"}, awaitBacktest().BrokenIn)

	// A page gets the backtest that there is, and any other caller a current one.
	f.Capture(t, turn(2000, 1, "Ship", shell("git push --force")))
	assert.Len(t, view(f.Rules.Hurried()).BrokenIn, 1)
	assert.Len(t, testdb.Must(f.Rules.Try(t.Context(), f.Project, []wire.Check{noForce}, nil))(t).BrokenIn, 2)

	// Another process does the forgetting, so this one's caches are not purged.
	f.Projects.PurgeCaches = func() {}
	testdb.Must(f.Projects.Forget(t.Context(), f.Project, wire.ForgetRequest{Text: "Quillfeather", Confirm: true}))(t)
	assert.Equal(t, []string{"task-2000"}, awaitBacktest().BrokenIn)
}
