package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/cli"
	"github.com/nightlearn/nightlearn/internal/testenv/testapi"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// run calls the command line with a scratch home, and returns all that it printed.
func run(t *testing.T, api *client.Client, input string, args ...string) (status int, printed string) {
	t.Helper()
	t.Setenv("NIGHTLEARN_URL", api.URL)
	t.Setenv("NIGHTLEARN_PROJECT", api.Project)
	t.Setenv("NIGHTLEARN_TOKEN", api.Token)

	var out strings.Builder
	status = cli.Run(t.Context(), args, strings.NewReader(input), &out, &out)
	return status, out.String()
}

func scratchHome(t *testing.T) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	for _, variable := range []string{"XDG_CONFIG_HOME", "NIGHTLEARN_CONFIG", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"} {
		t.Setenv(variable, "")
	}
}

func TestCommandsPrintWhatTheyAreFor(t *testing.T) {
	scratchHome(t)
	api := testapi.Start(t, "operator")

	for _, c := range [][2]string{
		{"patterns list", "just test"},
		{"learn replay", "Mistakes came round again 4 times"},
		{"config show", "schedule.at"},
		{"rehearse history", "Nothing has been rehearsed"},
		{"plan goals", "green-tests"},
		{"plan history", "No "},
		{"plan branches", "No "},
		{"tokens create ci --scope read", "nlt_"},
		{"tokens list", "ci"},
		{"agents list", "No agent"},
		{"q-values list", "step|web|start"},
		{"connect codex --dry-run", "hook codex"},
		{"connect gemini --dry-run", "hook gemini"},
		{"connect opencode --dry-run", "nightlearn.js"},
		{"--version", "version v"},
	} {
		status, printed := run(t, api, "", strings.Fields(c[0])...)
		assert.Zero(t, status, "%s: %s", c[0], printed)
		assert.Contains(t, printed, c[1], c[0])
	}

	status, printed := run(t, api, "", "plan", "pause", "absent")
	assert.Equal(t, 1, status)
	assert.Contains(t, printed, `has no pursuit "absent"`)

	event := `{"hook_event_name": "tool.execute.after", "session_id": "s", "tool_name": "bash", "tool_input": {"command": "npm test"}, "error": %q}`
	t.Setenv("NIGHTLEARN_HOOKS_PATIENCE", "3s")
	_, printed = run(t, api, fmt.Sprintf(event, testcore.Stumble), "hook", "opencode")
	assert.NotContains(t, printed, "nightlearn: ")
}

func TestTheHelpOpensWithTheEverydayCommandsAndSuggestsForANearMiss(t *testing.T) {
	_, help := run(t, client.New("", ""), "", "--help")
	assert.Regexp(t, `(?s)Everyday:\n  scan .*\n  doctor [^\n]*\n\n.*Setting up:.*For a fleet of agents:.*\n  route `, help)

	for typed, meant := range map[string]string{"lessons": "`nightlearn patterns`", "patterns lst": "`nightlearn patterns list`"} {
		status, printed := run(t, client.New("", ""), "", strings.Fields(typed)...)
		assert.Equal(t, 2, status)
		assert.Contains(t, printed, "did you mean "+meant)
	}
}

func TestAReportHasNoRowWithoutData(t *testing.T) {
	_, report := run(t, testapi.Start(t, ""), "", "report")

	assert.Contains(t, report, "| New lessons |")
	assert.NotRegexp(t, `\| (-|0|0%|no data)? \|[^\n]*\|\n`, report)
}

func TestARunnerNeedsAnAgentThatIsKnown(t *testing.T) {
	scratchHome(t)
	t.Setenv("NIGHTLEARN_RUNNER_NIGHTLY_TOKENS", "1000")
	t.Setenv("NIGHTLEARN_RUNNER_AGENT", "unheard-of")

	status, printed := run(t, client.New("", ""), "", "config", "show")
	assert.Equal(t, 1, status)
	assert.Contains(t, printed, "one of these as runner.agent: claude-code, codex, gemini, opencode")
}
