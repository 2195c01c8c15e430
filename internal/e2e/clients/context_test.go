//go:build clients

package clients

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv/codingagent"
)

const wish = "Prices are whole cents."

func TestASubagentIsBriefedAndCaptured(t *testing.T) {
	const errand = "Count the invoices"

	delegations := map[string]codingagent.Reply{
		"claude-code": {Tool: "Agent", Arguments: map[string]any{"description": "count", "prompt": errand, "subagent_type": "general-purpose", "run_in_background": false}},
		"opencode":    {Tool: "task", Arguments: map[string]any{"description": "count", "prompt": errand, "subagent_type": "general"}},
	}

	forEachAgent(t, []string{"claude-code", "opencode"}, func(d *developer) {
		d.connect()
		d.pin(client.NewPattern{Description: wish})

		isSubagent := func(r codingagent.Request) bool { return !strings.Contains(r.Context, "Delegate this") }
		requests := d.converse("Delegate this", func(r codingagent.Request) codingagent.Reply {
			switch {
			case isSubagent(r):
				return codingagent.Commands(mistake)(r)
			case len(r.Results) == 0:
				return delegations[d.agent]
			default:
				return codingagent.Reply{Text: "Done."}
			}
		})

		first := slices.IndexFunc(requests, isSubagent)
		require.GreaterOrEqual(d, first, 0, "%q", last(requests).Results)
		assert.Equal(d, 1, strings.Count(requests[first].Context, wish))

		runs := d.runs()
		require.Len(d, runs, 2)
		assert.Equal(d, runs[0].TaskID, runs[1].TaskID)
		assert.Equal(d, "failed", resultsOf(runs[1]))
	})
}

func TestTheBriefingComesAgainAfterACompaction(t *testing.T) {
	forEachAgent(t, codingagent.Agents, func(d *developer) {
		d.connect()
		d.pin(client.NewPattern{Description: wish})

		const isCompacted = "A scripted conversation."
		calls := 0
		requests := d.converse("Go", func(r codingagent.Request) codingagent.Reply {
			calls++
			switch {
			case strings.Contains(r.Context, "summary") && calls == 5 && d.agent != "gemini" && !strings.Contains(r.Context, isCompacted):
				return codingagent.Reply{Text: "<summary>" + isCompacted + "</summary>"}
			case calls < 4, calls > 4 && calls < 8:
				return codingagent.Reply{Command: "seq 2000"}
			case calls == 4:
				return codingagent.Reply{Command: "seq 2000", ContextTokens: 990_000}
			default:
				return codingagent.Reply{Text: "Done."}
			}
		})

		require.Contains(d, last(requests).Context, isCompacted)
		assert.Equal(d, 1, strings.Count(last(requests).Context, wish))
	})
}

func TestTheUserIsToldOnceThatTheServerIsAway(t *testing.T) {
	d := newDeveloper(t, "claude-code")
	d.Env = append(d.Env, "NIGHTLEARN_URL=http://127.0.0.1:1")
	d.connect()

	const remedy = "`nightlearn service install` starts it"
	showHooks := []string{"--output-format", "stream-json", "--verbose", "--include-hook-events"}
	assert.Contains(t, d.Converse(t, d.agent, d.repository, "Hello", showHooks...), remedy)
	assert.NotContains(t, d.Converse(t, d.agent, d.repository, "Hello again", showHooks...), remedy)
	assert.NotContains(t, last(d.model.Requests()).Context, remedy, "it is for the user, and costs the model nothing")
}
