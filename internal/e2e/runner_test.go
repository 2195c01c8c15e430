package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

const tokensPerRun = 1000

// workshop is a repository, and an agent for the runner that is a shell script.
type workshop struct {
	*testrepo.Repository
	t *testing.T
	// home has the agent's script, the worker's file of commands, the copies, and a log of the agent's prompts.
	home string
}

func newWorkshop(t *testing.T, commits int) *workshop {
	t.Helper()

	w := &workshop{Repository: testrepo.Calculator(t, commits), t: t, home: t.TempDir()}
	write(t, w.path("plans.yaml"), fmt.Sprintf(`
test:
  dir: %q
  tests: {argv: [sh, check.sh]}
  commands: {run-unit-tests: {argv: [sh, check.sh], repeatable: true}}
  sensors: [{argv: [sh, check.sh], exit: tests.passing}]
`, w.Dir))
	return w
}

func (w *workshop) path(name string) string { return filepath.Join(w.home, name) }

// agentDoes sets the agent's script. In it, `told TEXT` looks in the prompt, `solve` does the task, and `hang` never ends.
func (w *workshop) agentDoes(script string) {
	write(w.t, w.path("agent.sh"), fmt.Sprintf(`
home=$(dirname "$0")
prompt=$(cat)
printf '%%s\n<end>\n' "$prompt" >> "$home/prompts"
told() { printf '%%s' "$prompt" | grep -qF -- "$1"; }
solve() { %s; }
hang() { sleep 600 & echo $! > "$home/pid"; wait; }
echo '{"step": {"action": "shell", "input": "sh check.sh"}, "tokens": %d}'
%s
`, testrepo.Solve, tokensPerRun, script))
}

func (w *workshop) configure(c *config.Config) {
	c.Plans.File = w.path("plans.yaml")
	c.Runner.Command = []string{"sh", w.path("agent.sh")}
	c.Runner.Dir = w.path("copies")
	c.Runner.NightlyTokens = 1000 * tokensPerRun
	c.Runner.RunTokens = tokensPerRun
	c.Runner.Price = 10
	c.Runner.AtOnce = 1
}

// prompts returns one for each time that the agent was started.
func (w *workshop) prompts() []string {
	log, _ := os.ReadFile(w.path("prompts"))
	all := strings.Split(string(log), "<end>\n")
	return all[:len(all)-1]
}

// interrupt waits for an agent to hang, stops it in some way, and checks that nothing is left of it.
func (w *workshop) interrupt(stop func()) {
	w.t.Helper()

	var pid int
	testenv.Eventually(w.t, "the agent to hang", func() bool {
		text, _ := os.ReadFile(w.path("pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	require.NoError(w.t, os.Remove(w.path("pid")))

	stop()
	testenv.Eventually(w.t, "the agent's processes and its copy to go", func() bool {
		return syscall.Kill(pid, 0) != nil && len(w.copies()) == 0
	})
}

func (w *workshop) copies() []os.DirEntry {
	w.t.Helper()
	return must(os.ReadDir(w.path("copies")))(w.t)
}

func addLesson(t *testing.T, c *client.Client, description string) string {
	t.Helper()
	return must(c.AddPattern(t.Context(), client.NewPattern{Description: description}))(t).ID
}
