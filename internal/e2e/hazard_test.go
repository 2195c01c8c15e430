package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestAStoredHazardStopsBeingServedWithoutNewRuns(t *testing.T) {
	s := testenv.Start(t)
	risky := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"git commit --no-verify"}, Error: missingScript}))(t)
	advice := func() []client.Pattern {
		return must(s.Recall(t.Context(), client.RecallRequest{Error: missingScript, Preview: true}))(t).Patterns
	}

	// This is how more lenient rules would have stored it.
	testdb.Exec(t, s.Settings.Database.URL, `UPDATE patterns SET status = 'proven', lesson = jsonb_set(lesson, '{status}', '"proven"')`)
	require.Len(t, testenv.Patterns(t, s.Client, client.Proven), 1)
	assert.Empty(t, advice())

	s.Restart(t)
	testenv.Eventually(t, "the pattern is held", func() bool { return len(testenv.Patterns(t, s.Client, client.Held)) == 1 })

	ok(t, s.Client, "patterns", "approve", risky.ID)
	assert.Len(t, advice(), 1)
}
