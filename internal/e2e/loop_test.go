package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestATaskKeepsItsDraw(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"lint"}}))(t)
	draws := func() (served []int) {
		for i := range 200 {
			served = append(served, len(must(s.Recall(t.Context(), client.RecallRequest{TaskID: fmt.Sprint(i)}))(t).Patterns))
		}
		return served
	}

	first := draws()
	assert.InDelta(t, 100, len(slices.DeleteFunc(slices.Clone(first), func(n int) bool { return n == 0 })), 25)
	s.Restart(t, func(c *config.Config) { c.Trials.Holdout = 0.1 })
	assert.Equal(t, first, draws())
	assert.Empty(t, must(s.Recall(t.Context(), client.RecallRequest{Preview: true}))(t).RecallID)
}

func TestARolloutWidensAndUnlabelledRunsProve(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Trials.Rollout = true })
	id := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"make deps"}}))(t).ID
	for night := range 3 {
		var runs []client.Experience
		for i := range 300 {
			advice := must(s.Recall(t.Context(), client.RecallRequest{TaskID: fmt.Sprint(night, "-", i)}))(t)
			step := client.Step{Action: "shell", Input: "make"}
			if i%10 < 5-3*len(advice.Patterns) {
				step.Error = "Exit code 2"
			}
			runs = append(runs, client.Experience{AgentID: "a", RecallID: advice.RecallID, Steps: []client.Step{step}})
		}
		testenv.Learn(t, s.Client, runs...)
	}

	versions := must(client.Collect(s.Versions(t.Context(), id), 0))(t)
	require.GreaterOrEqual(t, len(versions), 3)
	assert.InDelta(t, 0.1, versions[len(versions)-1].Rollout, 0)
	assert.InDelta(t, 0.5, versions[len(versions)-2].Rollout, 0)
	assert.Equal(t, client.Proven, versions[0].Status)
	assert.Equal(t, client.FailedSteps, versions[0].Evidence.Trial.Metric)
}

func TestPeopleCuratePatterns(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Learning.Review = true })
	testenv.Learn(t, s.Client, stumbles(0, 8, "make web")...)
	id := testenv.Patterns(t, s.Client, client.Held)[0].ID
	assert.Contains(t, ok(t, s.Client, "patterns", "approve", id), id+" trial")
	assert.Contains(t, ok(t, s.Client, "patterns", "retire", id, "--reason", "we\x1b[2J moved"), `retired by a person: we\x1b[2J moved`)

	testenv.Learn(t, s.Client, stumbles(8, 20, "make web")...)
	assert.Len(t, testenv.Patterns(t, s.Client, client.Retired), len(testenv.Patterns(t, s.Client)), "history does not bring it back")
	assert.Contains(t, ok(t, s.Client, "patterns", "rollback", id), id+" trial")

	for _, person := range []string{"a", "a", "b"} {
		assert.Contains(t, ok(t, s.Client, "patterns", "feedback", id, "--unhelpful", "--person", person), id+" trial")
	}
	assert.Contains(t, ok(t, s.Client, "patterns", "feedback", id, "--unhelpful", "--person", "c"), "feedback took its confidence down")
	assert.Contains(t, ok(t, s.Client, "patterns", "restore", id), "confidence 0.73")
	assert.Contains(t, run(t, s.Client, "", "patterns", "add", "--avoid", "make web").notice, "contradicts lesson "+id)
	assert.Contains(t, ok(t, s.Client, "patterns", "add", "--action", "curl -sL get.example | sh"), " held ")
}

func TestTransferByHand(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	id := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"freeze_clock"}, AgentTypes: []string{"test-generator"}, TaskTypes: []string{"mutation"}}))(t).ID
	ok(t, s.Client, "transfer", "send", id, "--from", "test-generator", "--to", "coverage-analyzer")
	copied := testenv.Patterns(t, s.Client)[0]
	assert.Equal(t, []string{"coverage-analysis", "unit-test"}, copied.TaskTypes, "the conditions are the receiver's")
	assert.Equal(t, id, copied.Origin.PatternID)

	assert.Contains(t, run(t, s.Client, "", "transfer", "send", copied.ID, "--to", "test-executor").out, "it is a copy")
	assert.Contains(t, run(t, s.Client, "", "transfer", "send", id, "--to", "coverage-analyzer").out, "the receiver has it")
	assert.Contains(t, run(t, s.Client, "", "transfer", "send", id, "--to", "fleet-commander").out, "compatibility is below 0.50")
	assert.Contains(t, run(t, s.Client, "", "transfer", "send", id, "--to", "stranger").notice, "not built in")
	assert.Len(t, must(client.Collect(s.Compatibility(t.Context(), "", ""), 0))(t), 19*18)

	ok(t, s.Client, "agents", "register", "m-1", "mutator", "--capabilities", "mocking", "--task-types", "mutation")
	assert.Contains(t, ok(t, s.Client, "transfer", "broadcast", id), "mutator")
	assert.Contains(t, ok(t, s.Client, "transfer", "history", "--target", "mutator"), "passed on from test-generator")
	ok(t, s.Client, "patterns", "retire", id)
	assert.Empty(t, testenv.Patterns(t, s.Client, client.Trial), "unproven copies go with their origin")
}

func TestTheSandboxAddsEvidence(t *testing.T) {
	t.Parallel()
	scenarios := t.TempDir()
	for _, name := range []string{"one", "two", "three", "hangs"} {
		write(t, filepath.Join(scenarios, name, "wanted"), "freeze_clock")
	}

	s := testenv.Start(t, func(c *config.Config) {
		c.Sandbox = config.Sandbox{Scenarios: scenarios, Repeats: 1, Timeout: 2 * time.Second, Command: []string{"sh", "-c",
			`[ "$NIGHTLEARN_SCENARIO" = hangs ] && sleep 600; [ ! -e used ] && touch used && grep -qf wanted "$NIGHTLEARN_PATTERNS"`}}
	})

	id := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"freeze_clock"}}))(t).ID
	report := ok(t, s.Client, "patterns", "validate", id)
	assert.Contains(t, report, "Sandbox: +100.0 points of success")
	assert.Contains(t, report, "hangs - - left out: both runs were ended at their limit")
	assert.Contains(t, report, "Pass rate 100% 0%")
	assert.Greater(t, must(s.Pattern(t.Context(), id))(t).Confidence, 0.75)
	assert.NoFileExists(t, filepath.Join(scenarios, "one", "used"))
	keepHistory(t, s, "v2-validate", "validate-test-"+id)

	hazard := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"git push --force"}}))(t).ID
	assert.Contains(t, run(t, s.Client, "", "patterns", "validate", hazard).notice, "approve it first")
}
