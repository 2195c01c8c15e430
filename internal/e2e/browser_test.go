//go:build browser

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// markup would change the page's title if it were not kept as text. Its long word must not widen a page either.
var markup = `<img src=x onerror="document.title='ran'">` + strings.Repeat("W", 80)

func TestBrowserFollowsALessonToItsEvidence(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client, stumbles(0, 30, "pnpm vitest run")...)
	b := openBrowser(t, s.URL)

	b.visit("/")
	assert.Contains(t, b.text("#worth"), "Not measured")

	call[bool](b, `() => !document.querySelector(".tiles a").focus()`)
	must(s.AddPattern(t.Context(), client.NewPattern{Description: markup}))(t)
	b.awaitText("#news", markup)
	assert.Contains(t, call[string](b, `() => document.activeElement.href`), "status=proven", "the page follows the server, and the focus stays")
	b.audit()

	b.follow(fmt.Sprintf(`#news a[href$="%s"]`, recoveries(t, s.Client)[0].ID))
	assert.Contains(t, b.text("#evidence"), "History")
	assert.Equal(t, `Step 3 failed npm test Missing script: "test"`, b.texts(".cited.failed")[0])
	b.audit()

	b.follow(".cited.ok a")
	assert.Contains(t, b.text(".steps > :target"), "what the lesson advises pnpm vitest run")
	assert.Regexp(t, `(?s)^3 shell failed the lesson's error.*npm test.*Missing script`, b.text(".steps > .marked"))

	b.follow("#step-3 small a")
	assert.Contains(t, b.text("main"), "60 steps lost, in 30 tasks")
	assert.Contains(t, b.text("#answer"), "pnpm vitest run")

	b.follow(`#answer a[href*="recall"]`)
	assert.Contains(t, b.text("#advice pre"), "pnpm vitest run", "the preview is for the lesson's task type")
	assert.NotEqual(t, "ran", call[string](b, `() => document.title`))
}

func TestBrowserFiltersRunsAndShowsWhatOneWasTold(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	testenv.Learn(t, s.Client, stumbles(0, 30, "pnpm vitest run")...)

	// The first tasks of a trial all get its lesson, so it takes a while until one goes without.
	told := map[bool]client.Experience{}
	for i := 100; len(told) < 2; i++ {
		require.Less(t, i, 400, "no task was drawn to go without")
		run := stumbles(i, i+1, "pnpm vitest run")[0]
		advice := must(s.Recall(ctx, client.RecallRequest{AgentType: "coder", TaskType: "web", TaskID: run.ID, Error: missingScript}))(t)

		run.ID = "a/b?" + run.ID
		run.RecallID = advice.RecallID
		run.Context.Corrections = []string{markup}
		run.Outcome.Tokens = new(48_000.0)
		told[len(advice.Patterns) > 0] = run

		if i%20 == 0 || len(told) == 2 {
			testenv.Learn(t, s.Client, run)
		} else {
			must(s.Record(ctx, run))(t)
		}
	}

	b := openBrowser(t, s.URL)
	b.visit("runs")
	assert.Len(t, b.texts("#runs li"), 25)
	b.audit()

	b.fill("[name=search]", "WIDGET stumble-17")
	b.press(kb.Enter)
	assert.Contains(t, b.text("#runs"), "Repair widget 17 ")

	b.visit("runs?outcome=failed")
	assert.Contains(t, b.text("main"), "No run matches")

	b.visit("runs/" + url.PathEscape(told[true].ID))
	assert.Regexp(t, `given .*Told after a failure\. The agent followed it\. Its error is in step 3\. What it advises is in step 5\.`, b.text("#advice"))
	assert.Contains(t, b.text("#corrections"), markup)
	assert.Contains(t, b.text("#facts"), "Tokens 48k")
	b.audit()

	b.visit("runs/" + url.PathEscape(told[false].ID))
	assert.Regexp(t, `withheld .*Withheld for its trial after a failure\. The agent did so without being told`, b.text("#advice"))
}

func TestBrowserWorksTheInboxFromTheKeyboard(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	testenv.Learn(t, s.Client, runsIn("", runtest.Repeat(4, "make e2e !! Error: cannot find a browser"))...)
	for _, command := range []string{"rm -rf data", "git push --force"} {
		must(s.AddPattern(ctx, client.NewPattern{Actions: []string{command}}))(t)
	}
	items := must(s.Inbox(ctx))(t).Items
	require.Len(t, items, 3)

	b := openBrowser(t, s.URL)
	b.visit("inbox")
	assert.Equal(t, "3", b.text("#waiting"))
	b.audit()

	b.press("jjka")
	assert.Equal(t, client.Trial, must(s.Pattern(ctx, items[0].ID))(t).Status)

	// The focus has gone on to the next item. The reason has the letters of other commands.
	b.press("rbad word" + kb.Enter)
	retired := must(s.Pattern(ctx, items[1].ID))(t)
	assert.Equal(t, []any{client.Retired, "retired by a person: bad word"}, []any{retired.Status, retired.Reason})

	b.press("d")
	assert.Contains(t, b.text("#done"), "It is dismissed")
	assert.Contains(t, b.text("main"), "Nothing waits for you")

	b.click("#dismissed summary")
	b.follow("#dismissed button")
	b.press("jw")
	assert.Contains(t, call[string](b, `() => document.querySelector("[name=error]").value`), "cannot find a browser")

	b.fill("[name=actions]", "make browsers")
	b.follow("#save")
	assert.Contains(t, b.text("main"), "Nothing waits for you", "the lesson answers the near miss")
}

func TestBrowserWritesALessonForARecurringError(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	testenv.Learn(t, s.Client, runsIn("", slices.Concat(
		runtest.Repeat(3, "make lint !! Error: cannot find the linter"),
		runtest.Repeat(4, "make e2e !! Error: cannot find a browser"),
	))...)

	b := openBrowser(t, s.URL)
	b.visit("errors")
	assert.Regexp(t, "a browser\n.*the linter", b.text(".recurring h2"), "the dearer one comes first")

	b.click(".recurring summary")
	b.audit()
	b.fill(".recurring [name=actions]", "make browsers")
	b.press(kb.Enter)
	assert.Contains(t, b.text("#changed"), "Added by a person")

	b.visit("errors")
	b.follow(".recurring h2 a")
	assert.Contains(t, b.text("#answer"), "make browsers")
	assert.Contains(t, b.text("#history"), "In 57% of 7 runs. No run since its lesson.")
	b.audit()

	b.follow(`#answer a[href*="recall"]`)
	assert.Contains(t, b.text("#advice pre"), "make browsers")
	b.audit()
}

func TestBrowserAddsEditsPinsPreviewsAndForgetsALesson(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), stumbles(0, 1, "make check")...))(t)
	b := openBrowser(t, s.URL)

	b.visit("patterns/new")
	assert.Equal(t, http.StatusUnprocessableEntity, b.follow("#save"))
	assert.Contains(t, b.text("[role=alert]"), "A lesson needs words")
	b.audit()

	b.fill("[name=actions]", "just docs")
	b.fill("[name=avoid]", "make docs")
	b.follow("#save")
	assert.Equal(t, "on trial", b.text("#status"))

	b.follow("#edit")
	b.fill("[name=description]", "Build the docs with zebracorn.")
	b.follow("#save")
	b.follow("#pin")
	assert.Equal(t, []string{"Build the docs with zebracorn.", "on trial pinned"}, []string{b.text("h1"), b.text("#status")})
	assert.Len(t, b.texts("#versions li"), 3)

	for _, c := range []struct{ moment, text, want string }{
		{"prompt", "Build the docs", "zebracorn"},
		{"command", "make docs", "zebracorn"},
		{"command", "ls", "would be told nothing"},
	} {
		b.visit("recall")
		b.click("[value=" + c.moment + "]")
		b.fill("[name=text]", c.text)
		b.follow("#ask")
		assert.Contains(t, b.text("#advice"), c.want, "%+v", c)
	}

	b.visit("forget")
	b.fill("[name=what]", "zebracorn")
	b.follow("#preview")
	assert.Contains(t, b.text("#forgotten"), "0 runs and 1 lesson")
	require.Len(t, testenv.Patterns(t, s.Client), 1, "a preview deletes nothing")
	b.audit()

	b.follow("#confirm")
	assert.Contains(t, b.text("#forgotten"), "It is forgotten")
	assert.Empty(t, tablesWith(t, s, "zebracorn"))
}

func TestBrowserFollowsAGoal(t *testing.T) {
	t.Parallel()
	plans := write(t, filepath.Join(t.TempDir(), "plans.yaml"), `
test:
  dir: .
  agents: [review]
  commands: {count: {argv: [seq, "1", "200"]}}
  actions:
    - {id: count, effects: {done.count: true}}
    - {id: review, preconditions: {done.count: true}, effects: {done.review: true}}
`)

	s := testenv.Start(t, func(c *config.Config) { c.Plans.File, c.Temporal.UI = plans, "http://localhost:8233" })
	id := must(s.Pursue(t.Context(), client.PursuitRequest{Goal: client.Facts{"done.review": true}}))(t).ID
	step := claim(t, s.Client, client.Claim{AgentID: "reviewer"})

	b := openBrowser(t, s.URL)
	b.visit("plans")
	b.audit()

	b.follow("#goals a")
	assert.Equal(t, id, b.text("#goal-id"))
	b.click("#goal summary")
	assert.Len(t, strings.Fields(b.texts("#goal pre")[0]), 200, "none of a command's output is cut")
	b.audit()

	link := call[string](b, `() => document.getElementById("temporal").href`)
	workflowID, isLink := strings.CutPrefix(link, "http://localhost:8233/namespaces/"+s.Target.Namespace+"/workflows/")
	require.True(t, isLink, link)
	_, err := testenv.Dial(t, s.Target).Client.DescribeWorkflow(t.Context(), must(url.PathUnescape(workflowID))(t), "")
	require.NoError(t, err, "Temporal knows the workflow")

	ok(t, s.Client, "plan", "pause", id)
	b.awaitText("#steering", "Resume")
	b.follow("#resume")
	assert.Equal(t, "The goal goes on.", b.text("#done"))

	// A part of the page that is under the pointer is left as it is.
	b.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	must(s.ReportStep(t.Context(), client.Report{StepID: step.ID, Lease: step.Lease, Success: true}))(t)
	b.awaitText("#goal .intro .badge", "met")
	assert.Equal(t, []string{"succeeded", "succeeded"}, b.texts("#goal .entries .badge"))
	assert.Empty(t, b.texts("#steering button"))
}
