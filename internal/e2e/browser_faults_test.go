//go:build browser

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestBrowserSearchesAndPagesThroughManyLessons(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	wanted := must(s.AddPattern(t.Context(), client.NewPattern{
		Description: "Start the database first.", Actions: []string{"docker compose up db"}, Error: "connection refused", TaskTypes: []string{"billing"},
	}))(t)

	var others []*model.Lesson
	for i := range 299 {
		others = append(others, &model.Lesson{Pattern: wire.Pattern{Description: fmt.Sprint("Keep module ", i, " small."), TaskTypes: []string{fmt.Sprint("team", i%5)}}})
	}
	plant(t, s, others...)

	b := openBrowser(t, s.URL)
	b.visit("patterns?status=trial")
	search := func(words string) []string {
		b.fill("[name=search]", words)
		b.press(kb.Enter)
		return b.texts("#lessons a")
	}

	for _, words := range []string{"COMPOSE docker", "Refused connection", "first Billing"} {
		assert.Equal(t, []string{wanted.Description}, search(words), words)
	}

	first := search("small TEAM3")
	b.follow("[rel=next]")
	second := b.texts("#lessons a")
	b.follow("[rel=next]")
	assert.Equal(t, "51 to 60 of 60, newest first", b.text("#range"), "paging keeps the search")
	assert.Len(t, model.Set(append(append(b.texts("#lessons a"), first...), second...)...), 60)
	assert.Empty(t, b.texts("[rel=next]"))
	b.audit()

	b.follow("[rel=prev]")
	assert.Equal(t, second, b.texts("#lessons a"))
	assert.Len(t, search("billing"), 1, "a new search starts from the top")
	assert.Contains(t, b.text(".chips [aria-current]"), "On trial", "and keeps the status")
}

func TestBrowserMakesOnlyTheDecisionThatWasMeant(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	id := must(s.AddPattern(ctx, client.NewPattern{Actions: []string{"rm -rf data"}}))(t).ID
	b := openBrowser(t, s.URL)

	b.visit("patterns/" + id)
	require.Equal(t, "held", b.text("#status"))
	b.fill("[name=reason]", "too risky")
	b.press(kb.Enter)
	assert.Equal(t, []string{"retired", "held"}, b.texts("#versions .badge"), "Enter in the reason retires, and approves nothing")

	// Someone else decides while the page is open.
	restore := b.find("#restore")
	must(s.Decide(ctx, id, client.Restore, client.Decision{}))(t)
	must(s.Decide(ctx, id, client.Retire, client.Decision{Reason: "it deleted the fixtures"}))(t)
	b.awaitText("#outdated", "This lesson has changed")
	assert.Equal(t, restore, b.find("#restore"), "the button has not moved")

	assert.Equal(t, http.StatusConflict, b.follow("#restore"))
	assert.Regexp(t, `^Nothing was changed: .* version 2 .* version 4 .*it deleted the fixtures`, b.text("[role=alert]"))
	assert.Equal(t, "retired", b.text("#status"))
	b.audit()

	// The second click of a double click may come after the next page has loaded, and land on another button.
	at := b.find("#restore")
	assert.Equal(t, http.StatusOK, b.follow("#restore"))
	b.do(chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(2)))

	at = b.find("#retire")
	assert.Equal(t, http.StatusOK, b.load(chromedp.Tasks{chromedp.MouseClickXY(at.X, at.Y), chromedp.MouseClickXY(at.X, at.Y, chromedp.ClickCount(2))}))
	assert.Empty(t, b.texts("[role=alert]"))

	lesson := must(s.Pattern(ctx, id))(t)
	assert.Equal(t, []any{6, client.Retired}, []any{lesson.Version, lesson.Status}, "each double click made one decision")
}

func TestBrowserRetiresAndRestoresALessonWithItsRelatives(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	add := func(taskTypes ...string) string {
		return must(s.AddPattern(ctx, client.NewPattern{Actions: []string{"freeze_clock"}, AgentTypes: []string{"test-generator"}, TaskTypes: taskTypes}))(t).ID
	}
	merged := add("mutation")
	original := add("mutation", "fuzzing")
	s.Restart(t, func(c *config.Config) { c.Transfer.Enabled = false })
	testenv.Learn(t, s.Client, stumbles(0, 1, "make check")...)
	require.Equal(t, client.Retired, must(s.Pattern(ctx, merged))(t).Status)

	copyFor := func(agent string) string {
		ok(t, s.Client, "transfer", "send", original, "--from", "test-generator", "--to", agent)
		return testenv.Patterns(t, s.Client)[0].ID
	}
	copied := copyFor("coverage-analyzer")
	pinned := copyFor("test-executor")
	must(s.Decide(ctx, pinned, client.Pin, client.Decision{}))(t)

	statuses := func() (all []client.Status) {
		for _, id := range []string{original, merged, copied, pinned} {
			all = append(all, must(s.Pattern(ctx, id))(t).Status)
		}
		return all
	}
	before := statuses()

	b := openBrowser(t, s.URL)
	b.visit("transfers")
	assert.Regexp(t, `freeze_clock.*test-generator → coverage-analyzer`, b.text("#copies li"), "a transfer names its lesson")
	b.audit()

	b.visit("patterns/" + original)
	assert.Regexp(t, `retired with it.*For coverage-analyzer.*served again in its place.*For test-generator.*stay served.*For test-executor`, b.text("#relatives"))

	b.follow("#retire")
	assert.Equal(t, []client.Status{client.Retired, client.Trial, client.Retired, client.Trial}, statuses())
	assert.ElementsMatch(t, []string{merged, copied, pinned}, b.texts("#changed a"), "the page says what became of each")
	b.audit()

	b.follow("#restore")
	assert.Equal(t, before, statuses())
}

func TestBrowserShowsOneCountOnEveryPage(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	testenv.Learn(t, s.Client, simulation.New(1).Unadvised(3000)...)
	lessons := testenv.Patterns(t, s.Client, client.Trial, client.Held, client.Proven, client.Retired)
	require.NotEmpty(t, lessons)

	b := openBrowser(t, s.URL)
	b.visit("overview")
	counts := b.text("#news-counts b")
	assert.Regexp(t, fmt.Sprintf("^%d new, 0 proven", len(lessons)), counts)
	assert.Equal(t, "It took in 3,000 runs. Lessons: "+counts, b.text("#last-cycle .changes"))

	b.follow("#news a")
	named := b.text("h1")
	b.follow("#retire")
	b.visit("overview")
	for _, item := range b.texts("#news li") {
		assert.NotEqual(t, "on trial "+named, item, "the news has each lesson as it stands now")
	}
	assert.Contains(t, b.text("#news"), "Retired by a person")

	// A third of these runs say how they ended, and all of those succeeded.
	mixed := stumbles(0, 30, "make check")
	for i := range 10 {
		mixed[i].Execution.Success = new(true)
	}
	must(s.Record(ctx, mixed...))(t)

	unlock := testdb.LockTable(t, s.Settings.Database.URL, tableOf[client.REM])
	b.visit("nights")
	b.follow("#start")
	cycle := testenv.Cycles(t, s.Client)[0]
	awaitCycle(t, s.Client, cycle.ID, reached(client.REM))
	b.follow("#wake")
	b.awaitText("#cycles article:first-child", "was woken")
	unlock()

	woken := b.texts("#cycles .changes")[0]
	assert.Contains(t, woken, "It took in 30 runs.")
	b.audit()
	b.visit("overview")
	assert.Equal(t, woken, b.text("#last-cycle .changes"))

	b.visit("agents")
	assert.Contains(t, b.text("#baselines"), "coder web 100% of 10")
	b.audit()

	b.visit("figures")
	b.audit()
}

func TestBrowserClaimsNoMoreThanIsKnown(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	testenv.Learn(t, s.Client, simulation.New(1).Unadvised(6000)...)
	b := openBrowser(t, s.URL)

	insight := must(client.Collect(s.Insights(ctx, ""), 0))(t)[0]
	require.True(t, insight.Tested)
	ok(t, s.Client, "dream", "reject", insight.ID)
	b.visit("dreams")
	assert.Equal(t, "rejected", b.text(".insight:first-of-type .badge"))
	b.audit()

	// After a quiet week, a cycle is on its way to REM.
	testdb.Exec(t, s.Settings.Database.URL, `
		UPDATE cycles SET created_at = created_at - interval '7 days', ended_at = ended_at - interval '7 days';
		UPDATE phases SET started_at = started_at - interval '7 days', ended_at = ended_at - interval '7 days'`)
	must(s.Record(ctx, stumbles(0, 3, "make check")...))(t)
	unlock := testdb.LockTable(t, s.Settings.Database.URL, tableOf[client.REM])
	cycle := must(s.Sleep(ctx, client.CycleRequest{}))(t)
	awaitCycle(t, s.Client, cycle.ID, reached(client.REM))

	b.visit("health")
	assert.Contains(t, b.text("#health"), "ok Dreaming. It last ran")
	b.audit()
	unlock()
	awaitCycle(t, s.Client, cycle.ID, ended)

	unclear := &model.Lesson{Pattern: wire.Pattern{
		Description: "Run the linter early.", Status: client.Proven,
		Evidence: client.Evidence{Trial: &client.Estimate{Effect: 0.05, Low: -0.01, High: 0.11, Tasks: 900, Withheld: 200}},
	}}
	plant(t, s, unclear)

	b.visit("patterns?status=proven")
	assert.Contains(t, b.text("#lessons"), "It was proven earlier, when its interval lay above no effect")
	b.follow("#lessons a")
	assert.Regexp(t, `\(-1\.0 to \+11\.0\).*It was proven earlier`, b.text("#evidence"))
}

func TestBrowserSignsInAndOutBehindATLSProxy(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, withToken)
	id := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"rm -rf data"}}))(t).ID
	reader := tokenFor(t, s.Client, "wallboard", client.ScopeRead)

	b := openBrowser(t, tlsProxy(t, s.URL, false).URL)
	signIn := func(token string) int {
		b.fill("[name=token]", token)
		return b.press(kb.Enter)
	}

	b.visit("patterns/" + id)
	assert.Equal(t, http.StatusUnauthorized, signIn("wrong"))
	assert.Equal(t, "That token is wrong, or it was revoked.", b.text("[role=alert]"))
	b.audit()

	signIn("operator")
	b.follow("#approve")
	assert.Equal(t, "on trial", b.text("#status"))

	b.do(emulation.SetTimezoneOverride("Europe/Berlin"))
	b.visit("audit")
	assert.Regexp(t, `\d\d:\d\d CES?T server patterns.approve`, b.text("#audit"), "a time is in the reader's zone, and names it")
	b.audit()

	b.follow("#sign-out")
	assert.Equal(t, http.StatusUnauthorized, b.visit("patterns/"+id))

	signIn(reader.Secret)
	assert.Contains(t, b.text(".account"), "Signed in with wallboard")
	assert.Contains(t, b.text("#lesson"), "Your token may only look")
	assert.Empty(t, b.texts("main button"))
}

func TestBrowserSaysWhatIsMissingOrDown(t *testing.T) {
	t.Parallel()
	postgres := must(localstack.StartPostgres(t.Context(), t.TempDir(), os.Stderr))(t)
	t.Cleanup(func() { assert.NoError(t, postgres.Stop()) })
	s := testenv.Start(t, func(c *config.Config) { c.Database.URL = postgres.URL })
	b := openBrowser(t, s.URL)

	b.visit("/")
	assert.Contains(t, b.text("main"), "Nothing has been recorded yet")
	b.audit()

	must(s.Record(t.Context(), stumbles(0, 1, "make check")...))(t)
	b.awaitText("#last-cycle", "The next one takes in 1 run")

	assert.Equal(t, http.StatusNotFound, b.visit("/p/tset/overview"))
	assert.Contains(t, b.text("main"), "There is no project tset.")
	assert.Equal(t, http.StatusOK, b.follow("#projects a"))

	assert.Equal(t, http.StatusNotFound, b.visit("patterns/nope"))
	assert.Equal(t, "No such lesson", b.text("h1"))
	b.audit()

	b.visit("overview")
	require.NoError(t, postgres.Stop())
	b.awaitText("#stale", "This page may be out of date")

	assert.Equal(t, http.StatusServiceUnavailable, b.visit("runs"))
	assert.Regexp(t, "cannot reach PostgreSQL.*nightlearn doctor", b.text("#problem"))
	b.audit()

	require.NoError(t, postgres.Start(t.Context()))
	b.awaitText("#runs", "Repair widget 0")
}
