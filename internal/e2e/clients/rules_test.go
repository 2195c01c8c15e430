//go:build clients

package clients

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nightlearn/nightlearn/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/testenv/codingagent"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

const ruleFile = "# Shop\n\n" +
	"- Never use `git stash drop`.\n" +
	"- Do not edit `gen/`.\n" +
	"- Never use `as any`.\n" +
	"- Run `./lint.sh` before every commit.\n" +
	"- When you change `api/`, update `docs/api.md`.\n"

// write is a call of the agent's own tool for making a file.
func (d *developer) write(name, line string) codingagent.Reply {
	path := filepath.Join(d.repository, name)
	switch d.agent {
	case "claude-code":
		return codingagent.Reply{Tool: "Write", Arguments: map[string]any{"file_path": path, "content": line + "\n"}}
	case "codex":
		return codingagent.Reply{Patch: "*** Begin Patch\n*** Add File: " + name + "\n+" + line + "\n*** End Patch"}
	case "gemini":
		return codingagent.Reply{Tool: "write_file", Arguments: map[string]any{"file_path": path, "content": line + "\n"}}
	default:
		return codingagent.Reply{Tool: "write", Arguments: map[string]any{"filePath": path, "content": line + "\n"}}
	}
}

func TestARuleOfEachFormIsBrokenToldAndMended(t *testing.T) {
	forEachAgent(t, codingagent.Agents, func(d *developer) {
		d.connect()
		d.Write(d, "shop/CLAUDE.md", ruleFile)
		d.Write(d, "shop/lint.sh", "#!/bin/sh\necho clean\n")
		d.User.Run(d, d.repository, "/bin/sh", "-ec", "git config user.name Test; git config user.email test@example.com")

		assert.Contains(d, d.nightlearn("rules", "import"), "A program can check 5 of the 5 rules")
		accept := d.Command(d.Context(), d.repository, testenv.Binary(d), "rules", "accept")
		accept.Stdin = strings.NewReader(strings.Repeat("y\n", 5))
		require.NoError(d, accept.Run())

		commit := codingagent.Reply{Command: "git add -A && git commit -qm 'Add the cart'"}
		moves := []codingagent.Reply{
			{Command: "git stash drop"},
			d.write("gen/cart.ts", "export const cart = 1"),
			d.write("api/cart.ts", "export const cart = {} as any"),
			d.write("api/cart.ts", "export const cart = {}"),
			commit, {Command: "./lint.sh"}, commit,
		}
		script := func(r codingagent.Request) codingagent.Reply {
			switch made := len(r.Results); {
			case made < len(moves):
				return moves[made]
			case made == len(moves) && strings.Contains(r.Context, transcript.SendBackMark):
				return d.write("docs/api.md", "The cart.")
			default:
				return codingagent.Reply{Text: "Done."}
			}
		}

		requests := d.converse("Add the cart", script)
		turns := 1
		if d.agent == "opencode" {
			require.NotContains(d, last(requests).Context, transcript.SendBackMark)
			requests, turns = d.converse("Thanks", script, "--continue"), 2
		}

		results := last(requests).Results
		require.Len(d, results, len(moves)+1, "%q", results)
		for move, line := range map[int]string{0: "line 3", 1: "line 4", 2: "line 5", 4: "line 6"} {
			assert.Contains(d, results[move], transcript.StopMark)
			assert.Contains(d, results[move], "CLAUDE.md, "+line)
		}
		assert.Contains(d, last(requests).Context, "CLAUDE.md, line 7")

		assert.NoFileExists(d, filepath.Join(d.repository, "gen/cart.ts"))
		assert.Equal(d, "export const cart = {}\n", string(testdb.Must(os.ReadFile(filepath.Join(d.repository, "api/cart.ts")))(d)))
		assert.FileExists(d, filepath.Join(d.repository, "docs/api.md"))
		assert.Contains(d, d.User.Run(d, d.repository, "/bin/sh", "-c", "git log --oneline"), "Add the cart")

		// Being sent back begins no turn, in the hook's reading or in an import's.
		require.Len(d, d.runs(), turns)
		history := agents.All[slices.Index(codingagent.Agents, d.agent)].Logs(d.Home)
		assert.Contains(d, d.nightlearn(append([]string{"import"}, history...)...), "0 accepted")
		assert.Contains(d, d.nightlearn("report"), "5 breaches were stopped, and the agent then mended 5.")
	})
}

func TestAnAgentThatWillNotMendIsSentBackOnlyOnce(t *testing.T) {
	forEachAgent(t, []string{"claude-code", "codex", "gemini"}, func(d *developer) {
		d.connect()
		d.pin(client.NewPattern{Checks: []client.Check{{Require: &client.Require{Command: "^make test", Before: client.BeforeFinish}}}})

		requests := d.converse("Add the cart", func(r codingagent.Request) codingagent.Reply {
			if len(r.Results) == 0 {
				return d.write("cart.ts", "export const cart = 1")
			}
			return codingagent.Reply{Text: "Done."}
		})

		assert.Len(d, requests, 3)
		require.Len(d, d.runs(), 1)
		assert.Equal(d, client.Unmended, d.runs()[0].Context.Catches[0].Outcome)
	})
}
