//go:build frameworks

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// frameworks is a scratch copy of the clients and the examples, with the real frameworks installed.
type frameworks struct {
	root, python, node string
}

func (f frameworks) run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = filepath.Join(f.root, dir)
	cmd.Env = env

	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %v: %s", program, args, output)
	return string(output)
}

// installFrameworks takes the Python client from a git URL, and the TypeScript client from a packed file.
func installFrameworks(t *testing.T) frameworks {
	t.Helper()
	cache := filepath.Join(must(os.UserCacheDir())(t), "nightlearn-tests")
	nodeDir := filepath.Join(cache, "node-22")
	venv := filepath.Join(cache, "frameworks")
	f := frameworks{root: t.TempDir(), python: filepath.Join(venv, "bin", "python"), node: filepath.Join(nodeDir, "bin", "node")}

	if _, err := os.Stat(f.node); err != nil {
		require.NoError(t, localstack.InstallPackages(t.Context(), nodeDir, os.Stderr, "nodejs=22"))
	}
	env := append(os.Environ(), "PATH="+filepath.Dir(f.node)+string(os.PathListSeparator)+os.Getenv("PATH"))
	sh := func(dir, script string, args ...string) {
		f.run(t, dir, env, "sh", append([]string{"-ec", script, "sh"}, args...)...)
	}

	sh("", `git -C "$1" ls-files -z --cached --others --exclude-standard sdk examples | tar -C "$1" --null -T - -cf - | tar -xf -
		git init -q . && git add . && git -c user.name=test -c user.email=test@example.com commit -qm clients`, must(filepath.Abs("../.."))(t))
	sh("", `python3 -m venv "$1"
		"$1/bin/pip" install -q -r examples/requirements.txt -r sdk/python/requirements-checks.txt
		"$1/bin/pip" install -q --force-reinstall "git+file://$PWD#subdirectory=sdk/python"`, venv)
	sh("sdk/typescript", `npm ci --no-audit && npm pack --pack-destination ../..`)
	sh("examples/vercel-ai", `npm install --no-audit --ignore-scripts ../../nightlearn-*.tgz`)
	return f
}

func TestFrameworksLearnFromTheirMistakes(t *testing.T) {
	f := installFrameworks(t)
	s := testenv.Start(t, withToken)

	t.Run("types", func(t *testing.T) {
		f.run(t, "", os.Environ(), f.python, "-m", "mypy", "--config-file", "sdk/python/pyproject.toml", "sdk/python/src", "examples")
	})

	t.Run("graph", func(t *testing.T) { f.loadsTheGraph(t, testenv.Start(t).Client) })

	for name, example := range map[string]struct {
		file string
		env  []string
	}{
		"langgraph":               {"langgraph_agent.py", nil},
		"openai":                  {"openai_agent.py", nil},
		"pydantic-ai":             {"pydantic_ai_agent.py", nil},
		"vercel":                  {"vercel-ai/agent.ts", nil},
		"langgraph-traced":        {"traced.py", []string{"FRAMEWORK=langgraph"}},
		"openai-traced":           {"traced.py", []string{"FRAMEWORK=openai"}},
		"pydantic-ai-traced-grpc": {"traced.py", []string{"FRAMEWORK=pydantic-ai", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}},
		"vercel-traced":           {"vercel-ai/traced.ts", nil},
		"vercel-traced-legacy":    {"vercel-ai/traced.ts", []string{"LEGACY_SPANS=1"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := s.In(name)
			token := tokenFor(t, c, "agent", client.ScopeCapture).Secret

			// Nothing of this machine's environment reaches an agent, so none finds a key or an exporter's address.
			env := slices.Concat(example.env, []string{
				"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LANGSMITH_TRACING=false",
				"NIGHTLEARN_URL=" + s.URL, "NIGHTLEARN_PROJECT=" + name, "NIGHTLEARN_TOKEN=" + token,
				"OTEL_EXPORTER_OTLP_ENDPOINT=" + s.URL, "OTEL_EXPORTER_OTLP_HEADERS=nightlearn-project=" + name + ",authorization=Bearer%20" + token,
			})

			program := f.python
			if strings.HasSuffix(example.file, ".ts") {
				program = f.node
			}

			done := 0
			work := func(tasks int, more ...string) string {
				args := []string{example.file}
				for range tasks {
					done++
					args = append(args, fmt.Sprint("Run the tests of widget ", done))
				}
				return f.run(t, "examples", slices.Concat(env, more), program, args...)
			}
			learnsAndIsTried(t, c, work)
		})
	}
}

// learnsAndIsTried has an agent make its mistake, and follows the lesson until its trial has both arms.
func learnsAndIsTried(t *testing.T, c *client.Client, work func(tasks int, env ...string) string) {
	t.Helper()

	// These first traces have only what the framework's own instrumentation exports.
	assert.Equal(t, 3, strings.Count(work(3, "BARE_SPANS=1"), "$ make test"))
	runs := must(client.Collect(c.Experiences(t.Context()), 0))(t)
	require.Len(t, runs, 3)
	for _, run := range runs {
		assert.Contains(t, []string{"coder", "langgraph"}, run.AgentType)
		assert.Regexp(t, `^Run the tests of widget \d$`, run.Execution.Input["task"])
		assert.Equal(t, new(360.0), run.Outcome.Tokens)
		assert.Len(t, run.Steps, 2)
	}

	testenv.Learn(t, c)
	next := work(12)
	assert.Contains(t, next, "Use `make check` instead")
	assert.NotContains(t, next, "$ make test")

	// A fix is withheld only once it has been served to ten tasks.
	testenv.Learn(t, c)
	withheld := strings.Count(work(50), "$ make test")
	testenv.Learn(t, c)

	lessons := recoveries(t, c)
	require.Len(t, lessons, 1)
	trial := lessons[0].Evidence.Trial
	require.NotNil(t, trial)
	assert.Positive(t, withheld)
	assert.Equal(t, withheld, trial.Withheld)
	assert.Equal(t, 50, trial.Tasks)
	assert.Positive(t, trial.Effect)
}

// graphReaders prints the number of edges and the nodes' texts, as Ladybug reads the Cypher and as NetworkX reads the GraphML.
const graphReaders = `
import json, ladybug, networkx
db = ladybug.Connection(ladybug.Database(":memory:"))
db.execute(open("graph.cypher", encoding="utf-8").read())
[[edges]] = db.execute("MATCH ()-[e]->() RETURN count(e)")
drawn = networkx.read_graphml("graph.graphml", force_multigraph=True)
print(json.dumps({
    "ladybug": {"edges": edges, "texts": [text or "" for [text] in db.execute("MATCH (n) RETURN n.content")]},
    "networkx": {"edges": drawn.number_of_edges(), "texts": [text or "" for _, text in drawn.nodes(data="content")]},
}))`

func (f frameworks) loadsTheGraph(t *testing.T, c *client.Client) {
	t.Helper()
	lesson := learnGraph(t, c)
	write(t, filepath.Join(f.root, "graph.cypher"), run(t, c, "", "dream", "export", "--tables").out)
	write(t, filepath.Join(f.root, "graph.graphml"), run(t, c, "", "dream", "export", "--format", "graphml").out)

	discovered := f.run(t, "", nil, f.python, "examples/query_graph.py", "graph.cypher", "coder")
	assert.Contains(t, discovered, `["coder", "`+lesson.ID+`", "technique:pnpm vitest run"]`)
	assert.Empty(t, f.run(t, "", nil, f.python, "examples/query_graph.py", "graph.cypher", "stranger"))

	graph := must(c.Graph(t.Context()))(t)
	var texts []string
	for _, node := range graph.Nodes {
		texts = append(texts, node.Content)
	}

	type reading struct {
		Edges int
		Texts []string
	}
	for reader, read := range fromJSON[map[string]reading](t, f.run(t, "", nil, f.python, "-c", graphReaders)) {
		assert.Equal(t, len(graph.Edges), read.Edges, reader)
		assert.ElementsMatch(t, texts, read.Texts, reader)
	}
}
