//go:build browser

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestBrowserMarksTheStepThatGotPastAnError(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	const noPackage = " !! Exit code 1\nModuleNotFoundError: No module named 'cart'"
	testenv.Learn(t, s.Client, runsIn("", slices.Concat(
		runtest.Repeat(4, "pytest tests"+noPackage, "uv run pytest tests"),
		runtest.Repeat(1, "pytest tests"+noPackage, "cd /tmp && uv run pytest tests"+noPackage,
			"uv run pytest tests !! Exit code 1\nFAILED tests/test_cart.py::test_total - assert 1 == 2\n1 failed in 0.1s", "uv run pytest tests"),
	))...)

	b := openBrowser(t, s.URL)
	b.visit("patterns/" + recoveries(t, s.Client)[0].ID)
	assert.Len(t, b.texts(".cited.ok"), 5, "every example marks its fix")
	assert.Contains(t, b.text(".cited.ok"), "Step 3 got past it uv run pytest tests It ran, and found faults in the code.")
	assert.NotContains(t, b.text("#scope"), "a call with command")
	assert.Contains(t, b.text("#scope"), "before a call that runs pytest")

	b.follow(`.cited.ok a[href$="#step-3"]`)
	assert.Contains(t, b.text(".steps > :target"), "ran, and found faults in the code what the lesson advises")
}

func TestBrowserFindsAnErrorAsItWasPasted(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client, slices.Concat(stumbles(0, 6, "pnpm vitest run"),
		runsIn("", runtest.Repeat(4, "make e2e !! Error: cannot find a browser in /opt/tools/bin after 3 tries")))...)

	b := openBrowser(t, s.URL)
	b.visit("patterns")
	for _, pasted := range []string{strings.ReplaceAll(missingScript, "\n", " "), `"test" script: Missing, said /usr/bin/npm`} {
		b.fill("[name=search]", pasted)
		b.press(kb.Enter)
		assert.Contains(t, b.text("#lessons"), "Use pnpm vitest run instead", pasted)
	}

	b.visit("inbox")
	b.follow(`#inbox a[href*="runs?"]`)
	assert.Len(t, b.texts("#runs > ul > li"), 4)
	assert.Contains(t, b.text("#runs"), "It hit, in step 1: Error: cannot find a browser")
	b.audit()
}

func TestBrowserSetsOldEvidenceAndOldWordsAsideOnAnEdit(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client, stumbles(0, 6, "pnpm vitest run")...)
	id := recoveries(t, s.Client)[0].ID
	b := openBrowser(t, s.URL)
	edit := func(field, text string) string {
		b.visit("patterns/" + id + "/edit")
		b.fill("[name="+field+"]", text)
		b.follow("#save")
		return must(s.Pattern(t.Context(), id))(t).Description
	}

	assert.NotContains(t, edit("taskTypes", "billing"), "web")
	assert.NotEmpty(t, b.texts("#examples"), "the advice is the same, and so is its evidence")

	assert.Contains(t, edit("actions", "just test"), "just test")
	assert.Empty(t, b.texts("#examples"))
	assert.NotContains(t, b.text("#evidence"), "History")

	told := edit("error", "Error: the runner is absent")
	assert.Contains(t, told, "the runner is absent")
	assert.NotContains(t, told, "Missing script")

	ok(t, s.Client, "patterns", "rollback", id, "--to", "2")
	assert.NotEmpty(t, must(s.Pattern(t.Context(), id))(t).SupportingExperiences, "a rollback brings the evidence back")
}

func TestBrowserSaysWhenNothingCanRun(t *testing.T) {
	t.Parallel()
	plans := write(t, filepath.Join(t.TempDir(), "plans.yaml"), "test: {dir: ., agents: [review], actions: [{id: review, effects: {done.review: true}}]}")
	d := deploy(t, 1, "NIGHTLEARN_PLANS_FILE="+plans, "NIGHTLEARN_EMBEDDING_EMBEDDER=lexical", "NIGHTLEARN_SCHEDULE_MODE=time")
	must(d.Record(t.Context(), stumbles(0, 1, "make check")...))(t)
	must(d.Pursue(t.Context(), client.PursuitRequest{Goal: client.Facts{"done.review": true}}))(t)

	b := openBrowser(t, d.URL)
	b.visit("overview")
	assert.NotContains(t, b.text("main"), "good result", "no cycle has run")
	b.visit("health")
	assert.Contains(t, b.text("#health"), "nightlearn learn train --url "+d.URL+" --project test")

	b.visit("nights")
	b.follow("#wake")
	assert.Equal(t, "No cycle was running, so there was nothing to wake.", b.text("#done"))

	b.visit("plans")
	kill(t, d.workers[0])
	b.awaitText("#stall", "no worker is polling")
	assert.Equal(t, "stands still", b.text("#goals .badge"))
	b.audit()

	b.visit("nights")
	b.follow("#start")
	assert.Contains(t, b.text("#done"), "A cycle is asked for")
	assert.Regexp(t, `(?s)no worker is polling.*It is queued\. It waits for a worker\.`, b.text("#cycles"))
	b.audit()

	b.follow("#cycles button")
	assert.Contains(t, b.text("#cycles"), "It was taken out of the queue.")

	ok(t, d.Client, "rehearse", addLesson(t, d.Client, "Keep commits small."), "--detach")
	b.visit("rehearsals")
	assert.Equal(t, "stands still", b.text("#rehearsals .badge"))
	b.follow("#rehearsals a")
	assert.Contains(t, b.text("#stall"), "no worker is polling")
	spawn(t, d.env, "worker")
	testenv.Learn(t, d.Client)
	assert.Empty(t, testenv.Cycles(t, d.Client)[1].Phases, "the cycle that was taken out never ran")

	require.NoError(t, d.temporal.Stop())
	b.visit("health")
	assert.Contains(t, b.text("#health"), "Start the service that does not answer")
	assert.NotContains(t, b.text("#health"), "nightlearn worker")
}

func TestBrowserRefusesADecisionThatCameTooLateAndKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	held := must(s.AddPattern(ctx, client.NewPattern{Actions: []string{"rm -rf data"}}))(t)
	for _, id := range []string{"one", "two"} {
		guess := &model.Lesson{Kind: "rule", Prior: 0.5, Pattern: client.Pattern{Description: "Guess " + id + ".", Source: client.FromDream}}
		insight := client.Insight{ID: id, Title: "A guess", Description: guess.Description, Status: client.Pending}
		testdb.Exec(t, s.Settings.Database.URL, `INSERT INTO insights (project, id, insight, lesson, created_at) VALUES ('test', $1, $2, $3, now())`, id, insight, guess)
	}

	b := openBrowser(t, s.URL)
	b.visit("dreams")
	assert.ElementsMatch(t, []string{"Guess one.", "Guess two."}, b.texts(".insight h2"), "each insight has a heading of its own")
	ok(t, s.Client, "dream", "apply", "two")
	b.awaitText("#dreams", "A person applied it")

	// The page is kept as it was, as it would be for someone who is quicker than its next look at the server.
	call[bool](b, `() => !document.getElementById("dreams").removeAttribute("id")`)
	ok(t, s.Client, "dream", "apply", "one")
	assert.Equal(t, http.StatusConflict, b.follow("#reject-one"))
	assert.Contains(t, b.text("[role=alert]"), "someone has applied this insight")
	assert.Len(t, testenv.Patterns(t, s.Client, client.Trial), 2)
	b.audit()

	b.visit("patterns")
	must(s.AddPattern(ctx, client.NewPattern{Description: "Written elsewhere."}))(t)
	b.awaitText("#lessons", "Written elsewhere.")

	b.visit("inbox")
	must(s.Decide(ctx, held.ID, client.Approve, client.Decision{}))(t)
	b.fill("[name=reason]", "it deletes the fixtures")
	assert.Equal(t, http.StatusConflict, b.press(kb.Enter))
	assert.Equal(t, "it deletes the fixtures", b.value("[name=reason]"))

	b.visit("forget")
	b.fill("[name=what]", "ab")
	assert.Equal(t, http.StatusUnprocessableEntity, b.follow("#preview"))
	assert.Equal(t, "ab", b.value("[name=what]"))

	b.fill("[name=what]", "Written elsewhere")
	b.follow("#preview")
	b.follow(`header a[href$="/overview"]`)
	call[bool](b, `() => !history.back()`)
	b.awaitText("h1", "Forget")
}

func TestBrowserKeepsANoticeInSightAndItsCountsInStep(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	for i := range 12 {
		must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{fmt.Sprint("rm -rf data", i)}}))(t)
	}

	b := openBrowser(t, s.URL)
	b.visit("inbox")
	b.follow(".item:last-of-type .primary")
	assert.Contains(t, b.text("#changed a"), "rm -rf data")
	assert.True(t, call[bool](b, `() => { scrollTo(0, 5000); return scrollY > 0 && document.getElementById("changed").getBoundingClientRect().top >= 0 }`))

	b.visit("overview")
	assert.Equal(t, "12 new, 0 proven, 0 retired. The new ones are now 1 on trial, 11 held.", b.text("#news-counts"))
	assert.Equal(t, []string{"0 proven", "1 on trial", "11 held", "0 retired"}, b.texts(".tiles a"))
}

func TestBrowserShowsWhyAGoalFailed(t *testing.T) {
	t.Parallel()
	w := newRedWorkshop(t)
	w.agentDoes(`true`)
	write(t, w.path("plans.yaml"), fmt.Sprintf(`
test:
  dir: %q
  commands: {run-unit-tests: {argv: [sh, check.sh], repeatable: true}}
  sensors: [{argv: [sh, -c, "seq 1 2000; echo FAIL the total is wrong; seq 1 2000; exit 1"], exit: tests.passing}]
`, w.Dir))
	s := testenv.Start(t, w.configure, func(c *config.Config) { c.Plans.MaxReplans = 1 })
	failed := pursue(t, s.Client, "green-tests")

	b := openBrowser(t, s.URL)
	b.visit("plans/" + failed.ID)
	assert.Contains(t, b.text("#goal .intro"), "fix-failing-tests diverged, and the goal is not met; gave up after 2 plans")
	assert.Len(t, b.texts("#plans li"), 2)
	assert.Equal(t, "The agent used 2.0k tokens, $0.020.", b.text("#spent"))

	assert.Contains(t, b.text("#findings summary"), "exited with 1 … FAIL the total is wrong", "the failure shows without a click")
	b.click("#findings summary")
	assert.Regexp(t, `left out here\.\] FAIL the total is wrong .*\[\d+ bytes are left out here\.\] .* 2000$`, b.text("#findings"))
	b.audit()

	b.follow(`#goal a[href*="/runs/"]`)
	assert.Contains(t, b.text(".steps"), "sh check.sh")
	b.follow(`#facts a[href*="/plans/"]`)
	assert.Equal(t, failed.ID, b.text("#goal-id"))
}
