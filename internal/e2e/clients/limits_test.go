//go:build clients

package clients

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv/codingagent"
)

// callOnce is a model that makes one call, and then ends its turn.
func callOnce(tool string, arguments map[string]any) codingagent.Script {
	return func(r codingagent.Request) codingagent.Reply {
		if len(r.Results) > 0 {
			return codingagent.Reply{Text: "Done."}
		}
		return codingagent.Reply{Tool: tool, Arguments: arguments}
	}
}

func TestGeminiPassesTheTokenToTheMCPServer(t *testing.T) {
	const token = "the-servers-own"

	d := newDeveloper(t, "gemini")
	d.server.Restart(t, func(c *config.Config) { c.Server.Token = token })
	d.Env = append(d.Env, "NIGHTLEARN_URL="+d.server.URL, "NIGHTLEARN_TOKEN="+token)
	d.connect()
	d.pin(client.NewPattern{Description: "Set the variable first.", Error: failure})

	requests := d.converse("Hello", callOnce("mcp_nightlearn_recall", map[string]any{"error": failure}))
	assert.Contains(t, last(requests).Results[0], "Set the variable first.")
}

func TestOpencodeIsAdvisedWhenAToolThrowsOrAnMCPToolFails(t *testing.T) {
	const advice = "The ledger lives in the archive."

	for tool, arguments := range map[string]map[string]any{
		"read":              {"filePath": "ledger.txt"},
		"nightlearn_recall": {"k": "many"},
	} {
		d := newDeveloper(t, "opencode")
		d.connect()

		problem := last(d.converse("Hello", callOnce(tool, arguments))).Results[0]
		d.pin(client.NewPattern{Description: advice, Error: problem})

		requests := d.converse("Hello again", callOnce(tool, arguments))
		assert.Equal(t, 1, strings.Count(last(requests).Results[0], advice), problem)
		assert.NotContains(t, fmt.Sprint(d.runs()[0].Steps), advice)
	}
}
