package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

const chosenSecret = "marigold47x"

// turnsWithASecret names the secret in its second turn, and uses it bare before and after.
func turnsWithASecret(t *testing.T, session string) []string {
	t.Helper()

	var turns []string
	for i, prompt := range []string{"Seed the shop", "The password is " + chosenSecret, "Seed it again"} {
		command := fmt.Sprint("./seed", i, ".sh ", chosenSecret)
		turns = append(turns, claudeLine(t, session, 10*i, "user", prompt)+claudeCall(t, session, 10*i+1, command)+claudeFailure(t, session, 10*i+2, command, "no such shop"))
	}
	return turns
}

func TestASecretInOnePlaceIsOneThroughoutItsConversation(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	require.Zero(t, run(t, s.In("imported"), strings.Join(turnsWithASecret(t, "imported"), ""), "import", "-").status)
	require.Len(t, storedRuns(t, s.In("imported")), 3)

	l := newLaptop(t, s.URL)
	l.env = append(l.env, "NIGHTLEARN_PROJECT=live")
	transcript := ""
	for _, turn := range turnsWithASecret(t, "live") {
		l.hook("", "live", "UserPromptSubmit", object{"prompt": "Go"})

		// The filler puts each turn beyond what the hook reads for the next.
		transcript += turn + jsonLine(t, object{"type": "progress", "data": strings.Repeat("x", 300<<10)})
		write(t, l.path("live.jsonl"), transcript)
		l.hook("", "live", "Stop", nil)

		// The server forgets what it has seen, so the hook alone must know the secret.
		s.Restart(t, func(c *config.Config) { c.Server.Listen = strings.TrimPrefix(s.URL, "http://") })
	}
	require.Len(t, storedRuns(t, s.In("live")), 3)

	typed := client.Step{Action: "browser_type", Input: object{"element": "Password field", "text": chosenSecret}}
	bare := client.Step{Action: "shell", Input: "./seed.sh " + chosenSecret}
	must(s.Record(t.Context(), client.Experience{AgentType: "tester", TaskID: "sign-in", Steps: []client.Step{bare, typed}}))(t)
	must(s.Record(t.Context(), client.Experience{AgentType: "tester", TaskID: "sign-in", Steps: []client.Step{bare}}))(t)

	assert.Empty(t, tablesWith(t, s, chosenSecret))
}
