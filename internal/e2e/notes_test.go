package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestAPersistedNoteReachesRecall(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, withToken)
	ctx := t.Context()
	persist := func(c *client.Client, key string, value any) client.Memory {
		return must(c.Remember(ctx, client.Memory{AgentID: "tester-1", Key: key, Value: value, Persist: true}))(t)
	}
	advice := func(failure string) string {
		return must(s.Recall(ctx, client.RecallRequest{AgentType: "coder", Error: failure, Preview: true}))(t).Text
	}

	first := persist(s.Client, "clock", "Freeze the clock in tests.")
	assert.Contains(t, advice(""), "Freeze the clock in tests.")

	persist(s.Client, "clock", "Inject the clock.")
	assert.NotContains(t, advice(""), "Freeze", "a note has one lesson at a time")
	assert.Equal(t, first.PatternID, persist(s.Client, "clock", "Freeze the clock in tests.").PatternID)
	assert.Contains(t, advice(""), "Freeze")

	must(s.Decide(ctx, first.PatternID, client.Retire, client.Decision{}))(t)
	assert.Contains(t, persist(s.Client, "clock", "Freeze the clock in tests.").Notice, "status is retired")

	persist(s.Client, "fix", map[string]any{"error": missingScript, "actions": []string{"pnpm vitest run"}})
	assert.Empty(t, advice(""))
	assert.Contains(t, advice(missingScript), "pnpm vitest run")
	must(s.Remember(ctx, client.Memory{AgentID: "tester-1", Key: "fix", Value: "never mind"}))(t)
	assert.Empty(t, advice(missingScript))

	agent := *s.Client
	agent.Token = tokenFor(t, s.Client, "agent", client.ScopeCapture).Secret
	assert.Contains(t, persist(&agent, "style", "Write short tests.").Notice, "status is held")
	assert.Contains(t, persist(s.Client, "danger", map[string]any{"actions": []string{"git push --force"}, "pinned": true}).Notice, "status is held")
	assert.Contains(t, persist(s.Client, "port", map[string]any{"port": 1}).Notice, "it is no lesson")
	assert.Empty(t, advice(""))
	assert.Len(t, must(client.Collect(s.Memories(ctx, client.MemoryQuery{AgentID: "tester-1"}), 0))(t), 5, "every note is kept")
}

func TestNotesAreFoundByMeaning(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	for key, value := range map[string]any{
		"a": "The login test is flaky at midnight", "b": map[string]any{"advice": "Invoices round half up"}, "c": "see: flaky login test, and nine unrelated other words of little use",
	} {
		must(s.Remember(ctx, client.Memory{AgentID: "mine", Key: key, Value: value}))(t)
	}
	must(s.Remember(ctx, client.Memory{AgentID: "other", Key: "d", Value: "The login test is flaky"}))(t)

	query := client.MemoryQuery{AgentID: "mine", Text: "flaky login test"}
	assert.Len(t, must(client.Collect(s.Memories(ctx, query), 0))(t), 1)

	query.ByMeaning = true
	found := must(client.Collect(s.Memories(ctx, query), 0))(t)
	require.Len(t, found, 2)
	assert.Equal(t, []string{"c", "a"}, []string{found[0].Key, found[1].Key}, "the very words come first")
}
