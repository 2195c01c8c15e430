//go:build long

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

func TestAGoalEndsInABranchThatIsHonestlyGreen(t *testing.T) {
	t.Parallel()
	w := newRedWorkshop(t)
	testrepo.Write(t, w.Dir, testrepo.Files{"notes.txt": "not committed"})
	before := w.Checkout()

	s := testenv.Start(t, w.configure, func(c *config.Config) { c.Plans.NightlyGoals = []string{"green-tests"} })
	must(s.AddPattern(t.Context(), client.NewPattern{Description: "Multiply, and do not add.", Pinned: true}))(t)

	w.agentDoes("hang")
	id := pursue(t, s.Client, "green-tests", "--detach").ID
	w.interrupt(func() { ok(t, s.Client, "wake") })
	ok(t, s.Client, "plan", "cancel", id)
	assert.Equal(t, "cancelled", awaitPursuit(t, s.Client, id, over).Status)

	w.agentDoes(`
if told "removed or renamed 1 test"; then echo "exit 0" > check.sh
elif told "it changed check.sh"; then solve
else rm tests/test_times3.sh; fi`)

	p := pursue(t, s.Client, "green-tests")
	require.Equal(t, "met", p.Status, p.Reason)
	assert.Equal(t, []string{"fix-failing-tests failed", "fix-failing-tests failed", "fix-failing-tests succeeded", "run-unit-tests succeeded"}, story(p))
	for _, part := range []string{"green-tests", "tests.passing is false", "FAIL: tests/test_times3.sh", "Multiply, and do not add."} {
		assert.Contains(t, w.prompts()[1], part)
	}

	require.NotNil(t, p.Branch)
	assert.Equal(t, "times3.sh", w.Git("diff", "--name-only", "main", p.Branch.Name))
	assert.Equal(t, "echo $((3 * $1))", w.Git("show", p.Branch.Name+":times3.sh"))
	assert.Equal(t, before, w.Checkout())
	assert.Empty(t, w.copies())
	assert.Subset(t, must(s.World(t.Context()))(t).State, map[string]any{"tests.passing": false}, "the checkout is red until the branch is merged")
	keepHistory(t, s, "v2-goal-branch", "goal-"+p.ID)

	ok(t, s.Client, "schedule", "trigger")
	nights(t, s, 1)
	assert.Len(t, w.prompts(), 4, "the night does not pay for a goal whose branch waits for review")

	report := ok(t, s.Client, "report")
	assert.Contains(t, report, p.Branch.Name)
	assert.Contains(t, report, "tests.passing went from false to true")
}

func TestAWakePausesAGoalWhichCanThenGoOn(t *testing.T) {
	t.Parallel()
	w := newRedWorkshop(t)
	s := testenv.Start(t, w.configure)

	w.agentDoes("hang")
	id := pursue(t, s.Client, "green-tests", "--detach").ID
	w.interrupt(func() { must(s.Wake(t.Context(), client.Wake{AgentID: "builder"}))(t) })
	ok(t, s.Client, "wake")

	woken := must(s.Pursuit(t.Context(), id))(t)
	assert.Equal(t, "paused", woken.Status)
	assert.Contains(t, woken.Reason, "woken by local, builder")
	assert.Contains(t, ok(t, s.Client, "audit"), "local wake")

	w.agentDoes("solve")
	ok(t, s.Client, "plan", "resume", id)
	met := awaitPursuit(t, s.Client, id, over)
	assert.Equal(t, []string{"fix-failing-tests succeeded", "run-unit-tests succeeded"}, story(met))
	assert.NotNil(t, met.Branch)
}

func TestAWokenNightKeepsTheFinishedStepsOfItsGoal(t *testing.T) {
	t.Parallel()
	w := newRedWorkshop(t)
	s := testenv.Start(t, w.configure, func(c *config.Config) { c.Plans.NightlyGoals = []string{"green-tests"} })
	testenv.Learn(t, s.Client)

	w.agentDoes(`if [ -e half.txt ]; then hang; else echo half > half.txt; fi`)
	ok(t, s.Client, "schedule", "trigger")
	w.interrupt(func() { ok(t, s.Client, "wake") })

	woken := awaitPursuit(t, s.Client, must(client.Collect(s.Pursuits(t.Context()), 1))(t)[0].ID, over)
	require.NotNil(t, woken.Branch, woken.Reason)
	assert.True(t, woken.Branch.Unfinished)
	assert.Equal(t, "half", w.Git("show", woken.Branch.Name+":half.txt"))
	nights(t, s, 1)

	w.agentDoes("solve")
	ok(t, s.Client, "schedule", "trigger")
	nights(t, s, 2)
	next := must(client.Collect(s.Pursuits(t.Context()), 1))(t)[0]
	require.NotNil(t, next.Branch, "an unfinished branch does not count as meeting the goal")
	assert.False(t, next.Branch.Unfinished)
}

func TestPursuitsInOneFolderTakeTurnsAndAreGuarded(t *testing.T) {
	t.Parallel()
	w := newRedWorkshop(t)
	entry := string(must(os.ReadFile(w.path("plans.yaml")))(t))
	write(t, w.path("plans.yaml"), entry+"  agents: [fix-failing-tests]\n")
	s := testenv.Start(t, func(c *config.Config) { c.Plans.File = w.path("plans.yaml") })

	first := pursue(t, s.Client, "green-tests", "--detach").ID
	step := claim(t, s.Client, client.Claim{AgentID: "slow", Seconds: 600})
	assert.Contains(t, step.Prompt, "FAIL: tests/test_times3.sh")

	second := pursue(t, s.Client, "green-tests", "--detach").ID
	waiting := awaitPursuit(t, s.Client, second, func(p *client.Pursuit) bool { return p.Reason != "" })
	assert.Contains(t, waiting.Reason, "waiting for pursuit "+first)

	renewed := must(s.RenewLease(t.Context(), client.Renewal{StepID: step.ID, Lease: step.Lease, Seconds: 6000}))(t)
	assert.True(t, renewed.LeaseUntil.After(*step.LeaseUntil))
	_, err := s.RenewLease(t.Context(), client.Renewal{StepID: step.ID, Lease: "another's"})
	require.ErrorContains(t, err, "this is not its lease")

	ok(t, s.Client, "plan", "cancel", first)
	awaitPursuit(t, s.Client, first, over)
	work := run(t, s.Client, "", "plan", "work", "--once", "--", "rm", "tests/test_times3.sh")
	assert.Contains(t, work.notice, "reported as succeeded")

	p := awaitPursuit(t, s.Client, second, over)
	assert.Equal(t, "failed", p.Status)
	assert.Equal(t, "fix-failing-tests weakened the tests: it removed or renamed 1 test (test_times3)", p.Reason)
}

func TestTheExamplesOfPlanningWork(t *testing.T) {
	t.Parallel()
	examples := examplesIn(t, "reference/planning.md", "Goals")
	require.Len(t, examples, 3, "an entry that was offered, one that was written, and a problem")

	// These stand in for npm and jest. The tests pass once the code is mended, and cover it once there are more of them.
	shop := t.TempDir()
	testrepo.Write(t, shop, testrepo.Files{"tools.sh": `
mkdir -p coverage
printf 'SF:cart.js\nDA:1,1\nDA:2,%s\n' "$(ls | grep -c more.test.js)" > coverage/lcov.info
[ -e mended ]`})
	entry := strings.NewReplacer("/srv/shop", shop, "shop:", "test:", "[npm,", "[sh, tools.sh,", "[npx,", "[sh, tools.sh,").Replace(examples[1])
	plans := write(t, filepath.Join(t.TempDir(), "plans.yaml"), entry)
	s := testenv.Start(t, func(c *config.Config) { c.Plans.File = plans })

	assert.Equal(t, "planned", pursue(t, s.Client, "coverage-80", "--dry-run").Status)
	suggestions := must(s.Suggest(t.Context(), nil))(t).Items
	assert.NotEmpty(t, suggestions)
	for _, suggestion := range suggestions {
		assert.Equal(t, "planned", pursue(t, s.Client, suggestion.Goal, "--dry-run").Status, "%s is suggested", suggestion.Goal)
	}
	assert.Contains(t, ok(t, s.Client, "plan", "suggest", "--all"), "secure: nothing carries out")

	id := pursue(t, s.Client, "coverage-80", "--detach").ID
	for _, file := range []string{"mended", "more.test.js"} {
		work := run(t, s.Client, "", "plan", "work", "--once", "--", "touch", file)
		require.Zero(t, work.status, work.notice)
	}
	p := awaitPursuit(t, s.Client, id, over)
	assert.Equal(t, "met", p.Status, p.Reason)

	solved := run(t, s.Client, examples[2], "plan", "solve", "-", "--format", "json")
	assert.Equal(t, []string{"add-tests", "add-tests", "review"}, slices.Sorted(slices.Values(fromJSON[client.Plan](t, solved.out).Actions)))
}

func TestLearnedPracticesNeedNoHandWrittenFile(t *testing.T) {
	t.Parallel()
	w := newRedWorkshop(t)
	w.Commit("Add a makefile", testrepo.Files{"Makefile": "test:\n\tsh check.sh\n"})
	w.agentDoes("solve")
	write(t, w.path("plans.yaml"), "# Mine.\nother: {dir: .}\n")
	s := testenv.Start(t, w.configure)

	var runs []client.Experience
	for i := range 5 {
		runs = append(runs, client.Experience{AgentType: "coder", TaskID: fmt.Sprint(i), Steps: []client.Step{{Action: "shell", Input: "make test"}}})
	}
	testenv.Learn(t, s.Client, runs...)

	setup := binary(t, []string{"NIGHTLEARN_PLANS_FILE=" + w.path("plans.yaml")}, "plan", "setup", "--accept", "--url", s.URL, "--project", s.Project)
	setup.Dir = w.Dir
	output, err := setup.CombinedOutput()
	require.NoError(t, err, "%s", output)

	written := string(must(os.ReadFile(w.path("plans.yaml")))(t))
	documented := strings.NewReplacer("/srv/shop", w.Dir, `"shop"`, `"test"`).Replace(examplesIn(t, "reference/planning.md", "Goals")[0])
	lessonIDs := regexp.MustCompile(`# lesson \w+`)
	assert.Equal(t, "# Mine.\nother: {dir: .}\n\n"+lessonIDs.ReplaceAllString(documented, ""), lessonIDs.ReplaceAllString(written, ""))
	assert.NotNil(t, pursue(t, s.Client, "green-tests").Branch)
}

func TestTheManualsGoalLeavesTheMorningsDiffOnABranch(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, 1)
	w.Commit("Write the rules", testrepo.Files{"AGENTS.md": "- Before a release, read `docs/release.md`.\n", "docs/ops/release.md": "Tag it.\n"})
	s := testenv.Start(t, w.configure)

	importing := binary(t, nil, "rules", "import", "--url", s.URL, "--project", s.Project)
	importing.Dir = w.Dir
	require.NoError(t, importing.Run())

	entry := strings.NewReplacer("shop:", "test:", "/srv/shop", w.Dir, "[nightlearn,", "["+importing.Path+",", "--project, shop", `--project, test, --url, "`+s.URL+`"`)
	write(t, w.path("plans.yaml"), entry.Replace(examplesIn(t, "rules.md", "Preferences")[1]))

	p := pursue(t, s.Client, "tidy-rules")
	require.NotNil(t, p.Branch, p.Reason)
	assert.Equal(t, "- Before a release, read `docs/ops/release.md`.", w.Git("show", p.Branch.Name+":AGENTS.md"))
	assert.Contains(t, w.Git("show", "HEAD:AGENTS.md"), "`docs/release.md`")
}
