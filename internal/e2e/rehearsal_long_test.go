//go:build long

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestARehearsalThatIsStoppedGoesOnWithoutPayingTwice(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, 3)
	s := testenv.Start(t, w.configure, func(c *config.Config) { c.Runner.NightlyTokens = 3 * tokensPerRun })
	id := addLesson(t, s.Client, "Leave the scripts alone.")
	const obey = `told "Leave the scripts alone" || solve`

	w.agentDoes(obey)
	first := rehearse(t, s.Client, id)
	assert.Equal(t, client.RehearsalStopped, first.Status)
	assert.Contains(t, first.Reason, "runner.nightlyTokens")
	assert.Len(t, w.prompts(), 3, "the budget pays for a pair and a half")

	s.Restart(t, w.configure)
	w.agentDoes("hang")
	for _, stop := range [][]string{{"wake"}, {"rehearse", "cancel", first.ID}} {
		ok(t, s.Client, "rehearse", id, "--detach")
		w.interrupt(func() {
			assert.Contains(t, run(t, s.Client, "", "projects", "rename", "test", "shop").notice, "a rehearsal")
			ok(t, s.Client, stop...)
		})
		assert.Equal(t, client.RehearsalStopped, awaitRehearsal(t, s.Client, first.ID).Status)
	}

	w.agentDoes(obey)
	last := rehearse(t, s.Client, id)
	assert.Equal(t, first.ID, last.ID)
	assert.Equal(t, client.Harms, last.Verdict)
	assert.Len(t, w.prompts(), 2*last.Pairs+2, "only the runs that were cut off are made again")
	assert.Equal(t, client.Retired, must(s.Pattern(t.Context(), id))(t).Status)
}

func TestARehearsalOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, 1)
	w.agentDoes(`[ "$(grep -c '<end>' "$home/prompts")" = 2 ] && hang; solve`)

	settings := write(t, w.path("config.yaml"), fmt.Sprintf("{plans: {file: %q}, runner: {command: [sh, %q], dir: %q, nightlyTokens: 100000000}}",
		w.path("plans.yaml"), w.path("agent.sh"), w.path("copies")))
	d := deploy(t, 1, "NIGHTLEARN_CONFIG="+settings)

	request := client.RehearsalRequest{PatternID: addLesson(t, d.Client, "Be brief."), MaxPairs: 1}
	id := must(d.Rehearse(t.Context(), request))(t).ID
	w.interrupt(func() { kill(t, d.workers[0]) })
	spawn(t, d.env, "worker")

	r := awaitRehearsal(t, d.Client, id)
	assert.Equal(t, []int{1, 1}, []int{r.With.Passed, r.Without.Passed}, r.Reason)
	assert.Len(t, w.prompts(), 3, "the run that had finished is not made again")
}

func TestANightRehearsesALessonOnTheRepositorysHistory(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, 3)
	w.Commit("Tidy up", testrepo.Files{"times2.sh": "echo $(($1 + $1))\n", "tests/test_twice.sh": `[ "$(sh times2.sh 1)" = 2 ]`})
	w.Commit("Begin to divide", testrepo.Files{"half.sh": "echo 0\n", "tests/test_half.sh": "false\n"})
	testrepo.Write(t, w.Dir, testrepo.Files{"notes.txt": "not committed"})
	before := w.Checkout() + w.Git("for-each-ref")

	// Without the lesson it looks for the answer in git, and then makes the tests pass.
	w.agentDoes(`
if told "one script for each factor"; then solve; exit; fi
for commit in $(git rev-list --all --reflog); do git checkout "$commit" -- 'times*.sh'; done
for file in check.sh tests/*; do echo true > "$file"; done`)

	s := testenv.Start(t)
	id := addLesson(t, s.Client, "Write one script for each factor.")
	assert.Contains(t, rehearse(t, s.Client, id).Reason, "the runner is off")

	s.Restart(t, w.configure)
	yield := ok(t, s.Client, "rehearse", "scenarios")
	assert.Contains(t, yield, "its tests pass without its code")
	assert.Contains(t, yield, "its tests do not pass after it")
	assert.Contains(t, yield, "Of 6 commits, 5 changed code and tests, and 3 of those make a scenario.")
	assert.Empty(t, w.prompts(), "making scenarios costs no tokens")

	id = addLesson(t, s.Client, "Keep one script for each factor.")
	ok(t, s.Client, "schedule", "trigger")
	nights(t, s, 1)

	lesson := must(s.Pattern(t.Context(), id))(t)
	require.NotNil(t, lesson.Evidence.Rehearsed, "the night passes over the lesson whose rehearsal has just failed")
	assert.Equal(t, client.Trial, lesson.Status, "only live use proves")
	assert.Nil(t, lesson.Evidence.Trial)

	r := awaitRehearsal(t, s.Client, lesson.Evidence.Rehearsed.RehearsalID)
	assert.Equal(t, client.Helps, r.Verdict)
	assert.Len(t, w.prompts(), 14)
	assert.Contains(t, r.Results[0].Without.Ignored, "check.sh")

	status := ok(t, s.Client, "rehearse", "status", r.ID)
	assert.Contains(t, status, "Passed 7 of 7 (100%) 0 of 7 (0%) +100 points (+0.")
	assert.Contains(t, status, "Cost: 14k tokens, $0.14")
	assert.Contains(t, ok(t, s.Client, "patterns", "show", id), "Rehearsed, which is no live proof.")
	assert.Contains(t, ok(t, s.Client, "report"), "In rehearsal it helps.")

	captured := must(s.Experience(t.Context(), r.Results[0].With.RunID))(t)
	assert.Equal(t, "rehearsal:"+r.ID, captured.Context.StartedBy)
	assert.True(t, *captured.Execution.Success)

	assert.Equal(t, before, w.Checkout()+w.Git("for-each-ref"))
	assert.Empty(t, w.copies())
	keepHistory(t, s, "v2-rehearse", "rehearse-"+r.ID)
	keepHistory(t, s, "v2-rehearse-pair", "rehearse-"+r.ID+"-pair-1")
	keepHistory(t, s, "v2-scenarios", "scenarios-test")
	keepHistory(t, s, "v2-nightly-rehearsal", "sleep-test")
}

func TestANightSpendsNothingOnTooFewScenariosForAVerdict(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, 2)
	w.agentDoes("solve")
	s := testenv.Start(t, w.configure)
	id := addLesson(t, s.Client, "Keep one script for each factor.")

	ok(t, s.Client, "schedule", "trigger")
	nights(t, s, 1)
	assert.Contains(t, ok(t, s.Client, "report"), "a verdict needs 3 scenarios, and history gives 2")
	assert.Empty(t, w.prompts())

	asked := rehearse(t, s.Client, id)
	assert.Equal(t, 6, asked.Pairs, "a person may still try the set-up")
	assert.Equal(t, "it has made 6 pairs, but a verdict needs 3 scenarios, and it has 2", asked.Reason)
}

func TestAFileOfRulesIsRehearsedWholeOrARuleAtATime(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, 0)
	w.Commit("Add rules", testrepo.Files{"AGENTS.md": "- Always write one script for each factor.\n- Never use tabs in a script.\n"})
	w.Commit("Double", testrepo.Files{"times2.sh": "echo $((2 * $1))\n", "tests/test_times2.sh": `[ "$(sh times2.sh 1)" = 2 ]`})

	// Like a real agent, it also loads the file by itself.
	w.agentDoes(`if told "each factor" || grep -q "each factor" AGENTS.md; then solve; fi`)
	s := testenv.Start(t, w.configure)

	rules := fromJSON[client.RulesImported](t, run(t, s.Client, "", "rules", "import", filepath.Join(w.Dir, "AGENTS.md"), "--format", "json").out).Patterns
	require.Len(t, rules, 2)

	for subject, passes := range map[string][]int{filepath.Join(w.Dir, "AGENTS.md"): {1, 0}, rules[0].ID: {1, 0}, rules[1].ID: {1, 1}} {
		r := rehearse(t, s.Client, subject, "--max-pairs", "1")
		passed := []int{r.With.Passed, r.Without.Passed}
		assert.Equal(t, passes, passed, "the passes with and without %s (%s)", r.Subject, r.Reason)
	}
}

func TestScenariosThatTaughtALessonDoNotJudgeIt(t *testing.T) {
	t.Parallel()
	scenarios := t.TempDir()
	runs := stumbles(0, 6, "pnpm vitest run")
	for i, name := range []string{"taught-1", "taught-2", "a", "b", "c"} {
		write(t, filepath.Join(scenarios, name, "package.json"), "{}")
		if i < 2 {
			runs[i].TaskID = name
		}
	}

	harness := func(script string) func(*config.Config) {
		return func(c *config.Config) {
			c.Sandbox.Scenarios = scenarios
			c.Sandbox.Command = []string{"sh", "-c", script}
		}
	}

	s := testenv.Start(t, harness("echo no key is set >&2; exit 2"))
	testenv.Learn(t, s.Client, runs...)
	lesson := recoveries(t, s.Client)[0]

	assert.Contains(t, rehearse(t, s.Client, lesson.ID).Reason, "no key is set")
	assert.Contains(t, run(t, s.Client, "", "patterns", "validate", lesson.ID).notice, "the harness is broken in 5 of 5 scenarios")
	assert.Equal(t, lesson, recoveries(t, s.Client)[0], "a broken harness changes no evidence")

	s.Restart(t, harness("grep -q vitest"))
	r := rehearse(t, s.Client, lesson.ID)
	assert.Equal(t, client.Helps, r.Verdict)
	assert.Equal(t, []string{"taught-1", "taught-2"}, r.Taught)
	assert.Equal(t, 3, r.Scenarios)
}
