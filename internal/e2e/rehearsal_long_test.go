//go:build long

package e2e

import (
	"fmt"
	"testing"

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
