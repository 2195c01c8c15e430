//go:build clients

package clients

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/testenv/codingagent"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

func TestEachAgentReadsHistoryWithoutTools(t *testing.T) {
	const reply = `{"preference": "Fill in the template.", "sure": true, "said": [{"n": 1, "quote": "fill in the template"}]}`

	for _, agent := range codingagent.Agents {
		t.Run(agent, func(t *testing.T) {
			n := newNightShift(t, agent, false, testrepo.Calculator(t, 1))
			n.model.Follow(func(codingagent.Request) codingagent.Reply { return codingagent.Reply{Text: reply} })
			n.model.ScriptsAll = true

			testdb.Must(n.api.Record(t.Context(), typedTurn(agent)))(t)
			ask[client.Cycle](n, "learn", "train")

			inbox := ask[client.Inbox](n, "inbox")
			require.Len(t, inbox.Items, 1)
			assert.Equal(t, "Fill in the template.", inbox.Items[0].Pattern.Description)
			assert.Equal(t, codingagent.InputTokens+codingagent.OutputTokens, testdb.Must(n.api.Reading(t.Context()))(t).Nights[0].Tokens)

			// Codex always offers a tool for scripts, which the next test shows to be powerless.
			for _, request := range n.model.Requests() {
				assert.True(t, len(request.Tools) == 0 || agent == "codex", "it offers %v", request.Tools)
			}
		})
	}
}

func TestCodexCannotActWhileItReads(t *testing.T) {
	n := newNightShift(t, "codex", false, testrepo.Calculator(t, 1))
	dir := t.TempDir()
	testrepo.Write(t, dir, testrepo.Files{"private.txt": "zebracorn"})

	moves := []codingagent.Reply{
		{Command: "cat " + dir + "/private.txt; touch " + dir + "/ran"},
		{Patch: "*** Begin Patch\n*** Add File: " + dir + "/patched\n+x\n*** End Patch"},
		{Text: "{}"},
	}
	n.model.Follow(func(r codingagent.Request) codingagent.Reply { return moves[min(len(r.Results), 2)] })
	n.model.ScriptsAll = true

	testdb.Must(n.api.Record(t.Context(), typedTurn("codex")))(t)
	ask[client.Cycle](n, "learn", "train")

	requests := n.model.Requests()
	require.Len(t, last(requests).Results, 2)
	assert.NotContains(t, last(requests).Context, "zebracorn")
	assert.Len(t, testdb.Must(os.ReadDir(dir))(t), 1)
}

// typedTurn has used enough tokens to pay for its reading.
func typedTurn(agent string) client.Experience {
	turn := client.Experience{ID: "one", TaskID: "talk", AgentType: agent, Outcome: client.Outcome{Tokens: new(5e6)}}
	turn.Context.ConversationID, turn.Execution.Input = "talk", map[string]any{"task": "Open a PR, and fill in the template"}
	return turn
}

func TestARememberedRuleHoldsFromTheNextCall(t *testing.T) {
	tools := map[string]string{
		"claude-code": "mcp__nightlearn__remember", "codex": "mcp__nightlearn__remember", "gemini": "mcp_nightlearn_remember", "opencode": "nightlearn_remember",
	}

	forEachAgent(t, codingagent.Agents, func(d *developer) {
		d.connect()
		moves := []codingagent.Reply{
			{Command: "ls"},
			{Tool: tools[d.agent], Arguments: map[string]any{
				"rule": "Do not stash changes.", "said": "we don't stash changes here", "check": `{"never": {"command": "^git stash"}}`,
			}},
			{Command: "git stash list"},
			{Text: "Done."},
		}

		requests := d.converse("Tidy up. Mind that we don't stash changes here", func(r codingagent.Request) codingagent.Reply { return moves[min(len(r.Results), 3)] })
		assert.Equal(d, 1, strings.Count(requests[0].Context, "Nightlearn's `remember` tool"))

		results := last(requests).Results
		require.Len(d, results, 3)
		assert.Contains(d, results[1], "It holds from now on.")
		assert.Contains(d, results[2], transcript.StopMark)
	})
}
