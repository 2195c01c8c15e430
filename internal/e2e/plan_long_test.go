//go:build long

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestAGoModuleIsRepairedAndCovered(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source := func(sign string) string {
		return "package calc\n\nfunc Add(a, b int) int { return a " + sign + " b }\n\nfunc Twice(a int) int { return 2 * a }\n"
	}
	test := func(name, check string) {
		write(t, filepath.Join(dir, "calc", name+"_test.go"),
			fmt.Sprintf("package calc\n\nimport \"testing\"\n\nfunc Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Fail()\n\t}\n}\n", name, check))
	}

	write(t, filepath.Join(dir, "calc", "go.mod"), "module calc\n\ngo 1.22\n")
	write(t, filepath.Join(dir, "calc", "calc.go"), source("-"))
	test("Add", "Add(2, 2) != 4")
	plans := write(t, filepath.Join(dir, "plans.yaml"), `
calc: {dir: calc, agents: [fix-failing-tests, generate-tests-for-coverage]}
once:
  dir: .
  commands: {publish: {argv: [sh, -c, "echo x >> published; while [ -e published ] && [ ! -e over ]; do sleep 0.1; done"]}}
  actions: [{id: publish, effects: {done.publish: true}}]
`)

	d := deploy(t, 2, "NIGHTLEARN_PLANS_FILE="+plans)
	c := d.client("calc")
	agent := client.Claim{AgentID: "scripted"}
	report := func(step client.PlanStep, success bool) {
		must(c.ReportStep(t.Context(), client.Report{StepID: step.ID, Lease: step.Lease, Success: success}))(t)
	}
	assert.Contains(t, ok(t, c, "plan", "run", "coverage-80", "--dry-run"), "planned Plan 1: Cost 15, optimal 1. fix-failing-tests")

	id := must(c.Pursue(t.Context(), client.PursuitRequest{GoalName: "coverage-80"}))(t).ID
	report(claim(t, c, agent), false)
	report(claim(t, c, agent), true) // It says so, but has changed nothing.
	repair := claim(t, c, agent)

	once := d.client("once")
	publishing := must(once.Pursue(t.Context(), client.PursuitRequest{Goal: client.Facts{"done.publish": true}}))(t).ID
	testenv.Eventually(t, "the command", func() bool { _, err := os.Stat(filepath.Join(dir, "published")); return err == nil })
	for i, worker := range d.workers {
		kill(t, worker)
		d.workers[i] = spawn(t, d.env, "worker")
	}
	write(t, filepath.Join(dir, "over"), "")

	write(t, filepath.Join(dir, "calc", "calc.go"), source("+"))
	report(repair, true)
	cover := claim(t, c, agent)
	test("Twice", "Twice(2) != 4")
	report(cover, true)
	p := awaitPursuit(t, c, id, over)
	assert.Equal(t, "met", p.Status, p.Reason)
	assert.Equal(t, []string{
		"fix-failing-tests failed", "fix-failing-tests diverged", "fix-failing-tests succeeded",
		"measure-coverage succeeded", "analyze-gaps succeeded", "generate-tests-for-coverage succeeded",
	}, story(p))
	assert.Len(t, p.Plans, 3)
	assert.InDelta(t, 100, p.State["coverage.line"], 0)
	assert.Contains(t, p.Steps[4].Output, "Twice")
	assert.Equal(t, 6, must(c.Status(t.Context(), ""))(t).Runs, "each step is an experience")
	assert.Contains(t, ok(t, c, "plan", "actions"), "fix-failing-tests test 8.33 1 of 3")
	assert.Contains(t, ok(t, c, "plan", "suggest"), "green-tests 1 run-unit-tests")
	assert.Regexp(t, `pursuit `+id+` .* coverage.line = 100 .*Goals met: coverage-80`, ok(t, c, "plan", "status"))
	assert.Contains(t, run(t, c, "", "plan", "run", "{security.vulnerabilities: 0}").out, "no sensor measures security.vulnerabilities")
	assert.Contains(t, run(t, c, "", "plan", "run", "performance-baseline").out, "load-test would bring it about, but is excluded or has no one")

	p = awaitPursuit(t, once, publishing, over)
	assert.Equal(t, []string{"publish interrupted"}, story(p))
	assert.Equal(t, "x\n", string(must(os.ReadFile(filepath.Join(dir, "published")))(t)), "it is not safe to repeat")
}

func TestPursuitsAreSteeredAndLearn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	plans := write(t, filepath.Join(dir, "plans.yaml"), `
test:
  dir: .
  agents: [review]
  commands:
    one: {argv: ["true"]}
    two: {argv: ["true"]}
    flaky: {argv: ["false"]}
    steady: {argv: ["true"]}
    hang: {argv: [sh, -c, "sleep 600 & echo $! > pid; wait"]}
  actions:
    - {id: one, effects: {done.one: true}}
    - {id: two, preconditions: {done.one: true}, effects: {done.two: true}}
    - {id: flaky, effects: {done.job: true}}
    - {id: steady, cost: 1.8, effects: {done.job: true}}
    - {id: hang, effects: {done.hang: true}}
    - {id: review, effects: {done.review: true}}
  goals: [{name: forever, conditions: {done.hang: true}}]
`)

	s := testenv.Start(t, func(c *config.Config) {
		c.Plans.File = plans
		c.Plans.NightlyGoals = []string{"forever"}
		c.Plans.MaxReplans = 2
	})
	pursue := func(r client.PursuitRequest) string { return must(s.Pursue(t.Context(), r))(t).ID }
	goal := func(fact string) client.PursuitRequest { return client.PursuitRequest{Goal: client.Facts{fact: true}} }

	stepped := goal("done.two")
	stepped.Stepped = true
	id := pursue(stepped)
	awaitPursuit(t, s.Client, id, func(p *client.Pursuit) bool { return len(p.Plans) == 1 })
	ok(t, s.Client, "plan", "step", id)
	awaitPursuit(t, s.Client, id, func(p *client.Pursuit) bool { return p.State["done.one"] == true })
	time.Sleep(300 * time.Millisecond)
	assert.Contains(t, ok(t, s.Client, "plan", "status", id), "paused succeeded one Plan 1")

	ok(t, s.Client, "plan", "resume", id)
	assert.Equal(t, "met", awaitPursuit(t, s.Client, id, over).Status)
	keepHistory(t, s, "v1-goal", "goal-"+id)
	keepHistory(t, s, "v1-plan", "goal-"+id+"-plan-1")

	assert.Equal(t, []string{"flaky failed", "flaky failed", "steady succeeded"}, story(awaitPursuit(t, s.Client, pursue(goal("done.job")), over)))
	assert.Contains(t, run(t, s.Client, "", "plan", "run", "{done.job: true}", "--exclude", "steady").out, "flaky failed, and the goal is not met; gave up after 3 plans")
	assert.Contains(t, ok(t, s.Client, "plan", "run", "fleet-learned"), "met succeeded run-sleep-cycle succeeded list-lessons")

	// A lease that runs out goes to the next agent, here over MCP.
	call := mcpCaller(t, &sdk.StreamableClientTransport{Endpoint: route(s.Client, "mcp")})
	id = fromJSON[client.Pursuit](t, call("goap_execute", object{"goal": object{"done.review": true}})).ID
	lost := claim(t, s.Client, client.Claim{AgentID: "slow", Seconds: 1})
	time.Sleep(time.Until(*lost.LeaseUntil))
	taken := fromJSON[client.Page[client.PlanStep]](t, call("goap_claim", object{"agentId": "quick"})).Items[0]
	assert.Contains(t, call("goap_report", object{"stepId": lost.ID, "lease": lost.Lease, "success": true}), "this is not its lease")

	call("goap_report", object{"stepId": taken.ID, "lease": taken.Lease, "success": true})
	awaitPursuit(t, s.Client, id, over)
	assert.Contains(t, call("goap_status", object{"id": id}), `"status":"met"`)
	assert.Contains(t, call("goap_plan", object{"goalName": "forever"}), `["hang"]`)
	assert.Contains(t, call("goap_suggest", object{}), "fleet-learned")
	keepHistory(t, s, "v1-plan-agent", "goal-"+id+"-plan-1")

	for _, stop := range []string{"cancel", "wake"} {
		require.NoError(t, os.RemoveAll(filepath.Join(dir, "pid")))
		if stop == "cancel" {
			pursue(goal("done.hang"))
		} else {
			ok(t, s.Client, "schedule", "pause")
			ok(t, s.Client, "schedule", "trigger")
		}

		pid := 0
		testenv.Eventually(t, "the command", func() bool {
			text, _ := os.ReadFile(filepath.Join(dir, "pid"))
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
			return pid > 0
		})

		id = must(client.Collect(s.Pursuits(t.Context()), 1))(t)[0].ID
		ok(t, s.Client, map[string][]string{"cancel": {"plan", "cancel", id}, "wake": {"wake"}}[stop]...)
		assert.Equal(t, "cancelled", awaitPursuit(t, s.Client, id, over).Status)
		testenv.Eventually(t, "its process group to be killed", func() bool { return syscall.Kill(pid, 0) != nil })
	}
	assert.Equal(t, client.Woken, awaitCycle(t, s.Client, testenv.Cycles(t, s.Client)[0].ID, ended).Status)
	keepHistory(t, s, "v1-nightly-goal", "sleep-test")
}
