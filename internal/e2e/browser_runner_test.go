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
