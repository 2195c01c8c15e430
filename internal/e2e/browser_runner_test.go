//go:build browser

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestBrowserCallsNoStepASuccessBeforeItIsMeasured(t *testing.T) {
	t.Parallel()
	w := newRedWorkshop(t)
	w.agentDoes(`touch "$home/worked"`)
	write(t, w.path("plans.yaml"), fmt.Sprintf(`
test:
  dir: %q
  commands: {run-unit-tests: {argv: [sh, check.sh], repeatable: true}}
  sensors: [{argv: [sh, -c, "test -e $0 && sleep 600", %q], exit: tests.passing}]
`, w.Dir, w.path("worked")))
	s := testenv.Start(t, w.configure)
	id := must(s.Pursue(t.Context(), client.PursuitRequest{GoalName: "green-tests"}))(t).ID

	b := openBrowser(t, s.URL)
	b.visit("plans/" + id)
	b.awaitText("#goal .entries .badge", "measuring")
	assert.Contains(t, ok(t, s.Client, "plan", "status", id), "measuring fix-failing-tests")

	ok(t, s.Client, "plan", "cancel", id)
	b.awaitText("#goal .entries .badge", "unmeasured")
}

func TestBrowserShowsARehearsalsPairsAsTheyWent(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, 1)
	w.agentDoes(`if ! test -e "$home/tried"; then touch "$home/tried"; exit 3; fi; solve`)
	s := testenv.Start(t, w.configure)
	rehearse(t, s.Client, addLesson(t, s.Client, "Keep one script for each factor."))

	b := openBrowser(t, s.URL)
	b.visit("rehearsals")
	assert.Equal(t, "undecided", b.text("#rehearsals .badge"))
	b.audit()

	b.follow("#rehearsals a")
	assert.Equal(t, "It is undecided", b.text("#rehearsal .hero"))
	assert.ElementsMatch(t, []string{"broke", "not run", "passed", "passed", "passed", "passed"}, b.texts("tbody .badge"))
	b.audit()

	b.follow(`tbody tr:last-child td:last-child a`)
	assert.Contains(t, b.text(".steps"), "sh check.sh")
	assert.Contains(t, b.text("#advice"), "No lesson. Its rehearsal shows which side")
	b.follow(`#facts a[href*="/rehearsals/"]`)
	assert.Equal(t, "It is undecided", b.text("#rehearsal .hero"))
}
