//go:build clients

package clients

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/testenv/codingagent"
)

func TestAMistakeBecomesALessonThatComesBeforeTheCall(t *testing.T) {
	forEachAgent(t, codingagent.Agents, func(d *developer) {
		d.connect()
		assert.Equal(d, "Its hooks are trusted. They have never fired.", d.finding().Detail)

		for i := range 3 {
			requests := d.converse(fmt.Sprint("Look at order ", i), codingagent.Commands(mistake, fix))
			assert.NotContains(d, requests[0].Context, fix)
		}

		require.Len(d, d.runs(), 3, "each turn is captured once")
		assert.Equal(d, "failed worked", resultsOf(d.runs()[0]))
		assert.Equal(d, new(3.0*(codingagent.InputTokens+codingagent.OutputTokens)), d.runs()[0].Outcome.Tokens)
		assert.Contains(d, d.finding().Detail, "Its hooks are trusted. They last fired at")

		d.nightlearn("learn", "train")

		// This model ignores the briefing, and insists when it is stopped.
		requests := d.converse("Look at order 4", codingagent.Commands(mistake, mistake, fix))
		require.Len(d, requests, 4)
		assert.Contains(d, requests[0].Context, fix, "the lesson is in the first request")

		results := last(requests).Results
		assert.Contains(d, results[0], transcript.StopMark)
		assert.Contains(d, results[0], fix)
		assert.Contains(d, results[1], failure, "the same call runs the second time")
		assert.Equal(d, 1, strings.Count(last(requests).Context, `fails with "`), "the lesson is said once")

		require.Len(d, d.runs(), 4)
		assert.Equal(d, "stopped failed worked", resultsOf(d.runs()[0]))
		assert.NotEmpty(d, d.runs()[0].RecallIDs)
		assert.Contains(d, d.nightlearn("told"), "told in the briefing")

		history := agents.All[slices.Index(codingagent.Agents, d.agent)].Logs(d.Home)
		assert.Contains(d, d.nightlearn(append([]string{"import"}, history...)...), "0 accepted, 4 duplicates")
	})
}

func TestAFailureGetsItsFixEvenBehindAPipe(t *testing.T) {
	forEachAgent(t, codingagent.Agents, func(d *developer) {
		d.connect()
		d.pin(client.NewPattern{Description: "Set the variable first.", Error: failure})
		d.pin(client.NewPattern{Description: "The ledger lives in the archive.", Error: "ls: cannot access 'ledger': No such file or directory"})

		requests := d.converse("Go", codingagent.Commands("echo fine", mistake, "ls ledger | tail -1"))
		require.Len(d, requests, 4)

		assert.NotContains(d, requests[1].Context, "Nightlearn's notes")
		assert.Contains(d, requests[2].Context, "Set the variable first.")
		assert.Contains(d, requests[3].Context, "The ledger lives in the archive.")
		assert.NotContains(d, fmt.Sprint(d.runs()[0].Steps), "Nightlearn", "advice is no part of a step's output")
	})
}

func TestTheAgentsAcceptTheMCPServer(t *testing.T) {
	forEachAgent(t, []string{"claude-code", "gemini", "opencode"}, func(d *developer) {
		toolsOffered := func() int {
			request := d.converse("Hello", codingagent.Commands())[0]
			offered := strings.Join(request.Tools, " ") + request.Context
			return strings.Count(offered, "nightlearn_")
		}

		d.connect()
		assert.Equal(d, 4, toolsOffered())

		d.nightlearn("connect", d.agent, "--all-tools")
		assert.GreaterOrEqual(d, toolsOffered(), 16)
	})
}

func TestCodexCallsAToolWithoutAsking(t *testing.T) {
	d := newDeveloper(t, "codex")
	d.connect()
	d.pin(client.NewPattern{Description: "Set the variable first.", Error: failure})

	requests := d.converse("Hello", func(r codingagent.Request) codingagent.Reply {
		if len(r.Results) > 0 {
			return codingagent.Reply{Text: "Done."}
		}
		return codingagent.Reply{Tool: "mcp__nightlearn__recall", Arguments: map[string]any{"error": failure}}
	})

	assert.Contains(t, last(requests).Results[0], "Set the variable first.")
	assert.Len(t, d.runs(), 1)
}
