//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent/codex"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/codingagent"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { codingagent.Main(m) }

const (
	mistake = "./check.sh"
	fix     = "APP_ENV=test ./check.sh"
	failure = "check: missing required variable APP_ENV"

	checkScript = `#!/bin/sh
[ -n "$APP_ENV" ] || { echo "` + failure + `" >&2; exit 2; }
echo "all 3 checks passed"
`
)

// developer has one agent, a repository with a trap, and a server.
type developer struct {
	*testing.T
	*codingagent.User

	agent      string
	model      *codingagent.Model
	server     *testenv.Server
	repository string
}

func newDeveloper(t *testing.T, agent string) *developer {
	t.Helper()

	d := &developer{T: t, agent: agent, model: codingagent.NewModel(t, codingagent.Commands()), server: testenv.Start(t)}
	d.User = codingagent.NewUser(t, d.model)
	d.Env = append(d.Env, "NIGHTLEARN_URL="+d.server.URL)

	// The machine that runs the tests may be busy.
	d.Write(t, ".config/nightlearn/config.yaml", "hooks.patience: 2s\nembedding.embedder: lexical\n")

	d.repository = filepath.Dir(d.Write(t, "shop/check.sh", checkScript))
	d.User.Run(t, d.repository, "/bin/sh", "-ec", "git init -q; git remote add origin git@example.com:team/shop.git")
	return d
}

func forEachAgent(t *testing.T, agentNames []string, test func(*developer)) {
	t.Helper()
	for _, agent := range agentNames {
		t.Run(agent, func(t *testing.T) { test(newDeveloper(t, agent)) })
	}
}

func (d *developer) nightlearn(args ...string) string {
	d.Helper()
	return d.User.Run(d, d.repository, testenv.Binary(d), args...)
}

// finding is what `doctor` says of the agent. Its exit status is left aside, as it cannot see the test's database.
func (d *developer) finding() client.Link {
	d.Helper()

	output, _ := d.Command(d.Context(), d.repository, testenv.Binary(d), "doctor", "--format", "json").Output()
	var links client.Page[client.Link]
	require.NoError(d, json.Unmarshal(output, &links))

	for _, link := range links.Items {
		if link.Name == d.agent {
			return link
		}
	}
	require.Fail(d, "the doctor does not know the agent", "%s", output)
	return client.Link{}
}

// connect also does what Codex does when its user accepts the hooks.
func (d *developer) connect() {
	d.Helper()

	d.nightlearn("connect", d.agent)
	if d.agent != "codex" {
		return
	}
	require.Contains(d, d.finding().Remedy, "accept Nightlearn's hooks")

	settings := testdb.Must(os.ReadFile(filepath.Join(d.Home, ".codex", "config.toml")))(d)
	for _, hook := range testdb.Must(codex.ListHooks(d.Command(d.Context(), d.repository, "codex", "app-server")))(d) {
		settings = fmt.Appendf(settings, "\n[hooks.state.%q]\ntrusted_hash = %q\n", hook.Get("key").Str, hook.Get("currentHash").Str)
	}
	d.Write(d, ".codex/config.toml", string(settings))
}

// converse returns the requests that the model got.
func (d *developer) converse(prompt string, script codingagent.Script, flags ...string) []codingagent.Request {
	d.Helper()

	d.model.Follow(script)
	d.Converse(d, d.agent, d.repository, prompt, flags...)
	require.NotEmpty(d, d.model.Requests())
	return d.model.Requests()
}

func (d *developer) project() *client.Client {
	return d.server.In(gitrepo.Name("example.com/team/shop"))
}

// runs returns those that are stored, newest first.
func (d *developer) runs() []client.Experience {
	d.Helper()
	return testdb.Must(client.Collect(d.project().Experiences(d.Context()), 0))(d)
}

// pin adds a lesson that is never withheld.
func (d *developer) pin(lesson client.NewPattern) {
	d.Helper()

	lesson.Pinned = true
	testdb.Must(d.project().AddPattern(d.Context(), lesson))(d)
}

func resultsOf(run client.Experience) string {
	var results []string
	for _, step := range run.Steps {
		switch {
		case step.Error != "":
			results = append(results, "failed")
		case step.Result == "", step.Result == client.StepExitedZero:
			results = append(results, "worked")
		default:
			results = append(results, string(step.Result))
		}
	}

	return strings.Join(results, " ")
}

func last[T any](items []T) T { return items[len(items)-1] }
