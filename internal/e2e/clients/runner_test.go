//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/codingagent"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

// nightShift is the built program, run as a user whose runner starts a real agent.
type nightShift struct {
	*testing.T
	*codingagent.User

	model      *codingagent.Model
	repository *testrepo.Repository
	api        *client.Client
}

func newNightShift(t *testing.T, agent string, ownSandbox bool, repository *testrepo.Repository) *nightShift {
	t.Helper()

	n := &nightShift{T: t, model: codingagent.NewModel(t, codingagent.Commands()), repository: repository}
	n.User = codingagent.NewUser(t, n.model)

	listen := fmt.Sprint("127.0.0.1:", testdb.Must(localstack.FreePort(0))(t))
	temporal := testenv.Temporal(t)
	n.api = client.New("http://"+listen, "shop")
	n.Env = append(n.Env, "NIGHTLEARN_URL="+n.api.URL, "NIGHTLEARN_PROJECT=shop", "NIGHTLEARN_SERVER_LISTEN="+listen,
		"NIGHTLEARN_DATABASE_URL="+testdb.Empty(t), "TEMPORAL_ADDRESS="+temporal.Address, "TEMPORAL_NAMESPACE="+temporal.Namespace)

	n.Write(t, ".config/nightlearn/config.yaml", fmt.Sprintf(`
embedding.embedder: lexical
schedule.mode: time
rehearsal.nightly: 0
runner: {agent: %s, ownSandbox: %t, nightlyTokens: 10000000}
languageModel.agent: %[1]s
`, agent, ownSandbox))

	n.Write(t, ".config/nightlearn/plans.yaml", fmt.Sprintf(`
shop:
  dir: %q
  commands: {run-unit-tests: {argv: [sh, check.sh], repeatable: true}}
  sensors: [{argv: [sh, check.sh], exit: tests.passing}]
`, repository.Dir))

	n.start("serve")
	n.start("worker")
	testenv.Eventually(t, "the server", func() bool { return n.api.Ready(t.Context()) == nil })
	return n
}

func (n *nightShift) start(role string) {
	n.Helper()

	cmd := n.Command(n.Context(), n.Home, testenv.Binary(n), role)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	require.NoError(n, cmd.Start())

	// The end of the test's context has interrupted it, which Wait reports as an error.
	n.Cleanup(func() { _ = cmd.Wait() })
}

// ask runs a command that must succeed, and reads its JSON.
func ask[T any](n *nightShift, args ...string) (reply T) {
	n.Helper()

	output, err := n.Command(n.Context(), n.repository.Dir, testenv.Binary(n), append(args, "--format", "json")...).Output()
	require.NoError(n, err, "%q printed:\n%s", args, output)
	require.NoError(n, json.Unmarshal(output, &reply))
	return reply
}

func redCalculator(t *testing.T) *testrepo.Repository {
	t.Helper()

	repository := testrepo.Calculator(t, 2)
	repository.Commit("Break it", testrepo.Files{"times3.sh": "echo 0\n"})
	return repository
}

// solving is a command that does the task. Some agents refuse a command that has a substitution in it.
func (n *nightShift) solving() string { return "sh " + n.Write(n, "solve.sh", testrepo.Solve) }

func TestTheRunnerTakesEachAgentToAGreenBranch(t *testing.T) {
	for _, agent := range codingagent.Agents {
		t.Run(agent, func(t *testing.T) {
			n := newNightShift(t, agent, false, redCalculator(t))
			before := n.repository.Checkout()
			n.User.Run(t, n.repository.Dir, testenv.Binary(t), "connect", agent)
			n.model.Follow(codingagent.Commands("sh check.sh", n.solving()))

			pursuit := ask[client.Pursuit](n, "plan", "run", "green-tests")
			require.NotNil(t, pursuit.Branch)
			t.Log(n.User.Run(t, n.repository.Dir, testenv.Binary(t), "plan", "status", pursuit.ID))
			assert.Contains(t, n.model.Requests()[0].Context, "FAIL: tests/test_times3.sh")
			assert.NotContains(t, strings.Join(n.model.Requests()[0].Tools, " "), "nightlearn", "the user's MCP servers are off")
			assert.EqualValues(t, 3*(codingagent.InputTokens+codingagent.OutputTokens), pursuit.Branch.Tokens)

			runs := testdb.Must(client.Collect(n.api.Experiences(t.Context()), 0))(t)
			require.Len(t, runs, 2, "the agent's run is captured once, though it has hooks, and the other is the test command's")
			assert.Equal(t, agent, runs[1].AgentType)
			assert.Equal(t, "pursuit:"+pursuit.ID, runs[1].Context.StartedBy)
			assert.Equal(t, "failed worked", resultsOf(runs[1]))

			assert.Equal(t, before, n.repository.Checkout())
			n.repository.Git("switch", "--quiet", pursuit.Branch.Name)
			n.User.Run(t, n.repository.Dir, "/bin/sh", "check.sh")
		})
	}
}

func TestAnAgentsOwnSandboxKeepsItsCommandsInTheCopy(t *testing.T) {
	for _, agent := range []string{"claude-code", "codex"} {
		t.Run(agent, func(t *testing.T) {
			n := newNightShift(t, agent, true, redCalculator(t))
			outside := filepath.Join(n.repository.Dir, "stray")
			n.model.Follow(codingagent.Commands("touch "+outside, n.solving()))

			assert.NotNil(t, ask[client.Pursuit](n, "plan", "run", "green-tests").Branch)
			assert.NoFileExists(t, outside)
		})
	}
}

func TestARehearsalTellsHelpfulHarmfulAndIdleLessonsApart(t *testing.T) {
	n := newNightShift(t, "codex", false, testrepo.Calculator(t, 8))
	solve := codingagent.Commands(n.solving())
	blunder := codingagent.Commands("touch calculator.sh")

	for _, test := range []struct {
		lesson        string
		with, without codingagent.Script
		verdict       client.Verdict
	}{
		{"Write one script for each factor.", solve, blunder, client.Helps},
		{"Keep all the code in calculator.sh.", blunder, solve, client.Harms},
		{"Be polite in comments.", solve, solve, client.NoEffect},
	} {
		n.model.Follow(func(r codingagent.Request) codingagent.Reply {
			if strings.Contains(r.Context, test.lesson) {
				return test.with(r)
			}
			return test.without(r)
		})
		id := testdb.Must(n.api.AddPattern(t.Context(), client.NewPattern{Description: test.lesson}))(t).ID

		rehearsal := ask[client.Rehearsal](n, "rehearse", id)
		t.Log(n.User.Run(t, n.repository.Dir, testenv.Binary(t), "rehearse", "status", rehearsal.ID))
		assert.Equal(t, test.verdict, rehearsal.Verdict, test.lesson)
	}
}
