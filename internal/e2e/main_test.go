package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/cli"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) {
	// The tests spend much of their time waiting for a service, so more run at once than there are cores. -parallel overrides this.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	testdb.Main(m)
}

// must(call())(t) gives a call's value, and ends only that test if the call failed.
// The test comes last because Go spreads a call's results only over a whole argument list.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

type result struct {
	status      int
	out, notice string
}

// run calls the command line against a client's server and project.
func run(t testing.TB, c *client.Client, input string, args ...string) result {
	t.Helper()
	var out, notice bytes.Buffer
	status := cli.Run(t.Context(), slices.Concat([]string{"--url", c.URL, "--project", c.Project}, args), strings.NewReader(input), &out, &notice)
	return result{status, out.String(), notice.String()}
}

// ok runs a command that must succeed, and returns its output with the line wrapping undone.
func ok(t testing.TB, c *client.Client, args ...string) string {
	t.Helper()
	r := run(t, c, "", args...)
	require.Zero(t, r.status, "%v: %s%s", args, r.out, r.notice)
	return strings.Join(strings.Fields(r.out), " ")
}

func fromJSON[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// send makes a raw request. Headers are given as names and values.
func send(t testing.TB, method, url string, body io.Reader, headers ...string) (int, string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, url, body))(t)
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}

	reply, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer reply.Body.Close()
	if reply.StatusCode >= 400 {
		require.Equal(t, "application/problem+json", reply.Header.Get("Content-Type"))
	}
	return reply.StatusCode, string(must(io.ReadAll(reply.Body))(t))
}

func route(c *client.Client, path string) string {
	return c.URL + "/v1/projects/" + c.Project + "/" + path
}

func write(t testing.TB, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

const missingScript = "Exit code 1\nnpm error Missing script: \"test\"\nnpm error A complete log of this run can be found in: /home/u/.npm/1.log"

// stumbles returns unlabelled runs in which `npm test` fails and the fix then works, among unrelated steps.
func stumbles(from, to int, fix string) []client.Experience {
	var runs []client.Experience
	for i := from; i < to; i++ {
		shell := func(command, err string) client.Step { return client.Step{Action: "shell", Input: command, Error: err} }
		runs = append(runs, client.Experience{
			ID: fmt.Sprint("stumble-", i), AgentType: "coder", TaskType: "web",
			Execution: client.Execution{Input: map[string]any{"task": fmt.Sprint("Repair widget ", i)}},
			Steps: []client.Step{
				shell("git fetch", ""), shell(fmt.Sprintf("node scripts/check%d.js", i), ""), shell("npm test", missingScript),
				shell("cat package.json", ""), shell(fix, ""), shell("git commit -m done", ""),
			},
		})
	}

	return runs
}

// find returns the patterns that advise, or with a leading "-" avoid, exactly the given actions.
func find(patterns []client.Pattern, advice string) []client.Pattern {
	return slices.DeleteFunc(slices.Clone(patterns), func(p client.Pattern) bool {
		return strings.Join(p.Actions, " ") != advice && (len(p.Actions) > 0 || "-"+strings.Join(p.Avoid, " ") != advice)
	})
}

// recoveries returns a project's patterns about errors.
func recoveries(t testing.TB, c *client.Client) []client.Pattern {
	t.Helper()
	return slices.DeleteFunc(testenv.Patterns(t, c), func(p client.Pattern) bool { return p.Type != client.FailureAvoidance })
}

// awaitCycle waits until a cycle is as wanted.
func awaitCycle(t testing.TB, c *client.Client, id string, wanted func(client.Cycle) bool) (cycle client.Cycle) {
	t.Helper()
	testenv.Eventually(t, "cycle "+id, func() bool {
		var err error
		cycle, err = c.Cycle(context.Background(), id)
		return err == nil && wanted(cycle)
	})
	return cycle
}

func ended(cycle client.Cycle) bool { return cycle.Status != client.Running }

func reached(phase client.PhaseName) func(client.Cycle) bool {
	return func(cycle client.Cycle) bool {
		return ended(cycle) || slices.ContainsFunc(cycle.Phases, func(p client.Phase) bool { return p.Name == phase })
	}
}
