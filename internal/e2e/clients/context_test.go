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

func TestAResumedGeminiChatKeepsItsFirstPromptAndOneBriefing(t *testing.T) {
	const task = "Count the invoices"

	d := newDeveloper(t, "gemini")
	d.connect()
	d.pin(client.NewPattern{Description: wish})
	d.converse(task, codingagent.Commands("ls"))

	resumed := last(d.converse("Go on", codingagent.Commands(), "--resume", "latest"))
	assert.Equal(t, 1, strings.Count(resumed.Context, task))
	assert.Equal(t, 1, strings.Count(resumed.Context, wish))
}

// compacted is in the summary that replaces a conversation.
const compacted = "A scripted conversation."

func TestTheBriefingComesAgainAfterACompaction(t *testing.T) {
	forEachAgent(t, []string{"claude-code", "codex", "opencode"}, func(d *developer) {
		d.connect()
		d.pin(client.NewPattern{Description: wish})

		// The fourth reply says that the context is full. Claude Code then asks for the summary with its tools on offer.
		replies := 0
		requests := d.converse("Go", func(r codingagent.Request) codingagent.Reply {
			replies++
			switch {
			case replies == 4:
				return codingagent.Reply{Command: "seq 2000", ContextTokens: 990_000}
			case replies == 5 && !strings.Contains(r.Context, compacted):
				return codingagent.Reply{Text: "<summary>" + compacted + "</summary>"}
			case replies < 8:
				return codingagent.Reply{Command: "seq 2000"}
			default:
				return codingagent.Reply{Text: "Done."}
			}
		})

		assertBriefedAnew(d, last(requests))
	})
}

// Gemini CLI compacts only whole turns, so it needs a second one.
func TestGeminiIsBriefedAgainAfterACompaction(t *testing.T) {
	d := newDeveloper(t, "gemini")
	d.connect()
	d.pin(client.NewPattern{Description: wish})
	d.converse("Go", codingagent.Commands("seq 2000", "seq 2000"))

	replies := 0
	requests := d.converse("Go on", func(codingagent.Request) codingagent.Reply {
		replies++
		switch replies {
		case 1:
			return codingagent.Reply{Command: "ls", ContextTokens: 990_000}
		case 2:
			return codingagent.Reply{Command: "ls"}
		default:
			return codingagent.Reply{Text: "Done."}
		}
	}, "--resume", "latest")

	assertBriefedAnew(d, last(requests))
}

func assertBriefedAnew(d *developer, request codingagent.Request) {
	d.Helper()

	require.Equal(d, 1, strings.Count(request.Context, compacted), "the context was compacted")
	assert.Equal(d, 1, strings.Count(request.Context, wish))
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
