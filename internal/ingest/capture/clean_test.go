package capture

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIDsAreKeptAndStructuredSecretsAreNot(t *testing.T) {
	const id = "sk-4Zx2Lm9Vb4Nc8Rt1Yw6Hd3Kf5"

	parsed, err := Parse([]byte(`{"id": "`+id+`", "taskId": "`+id+`", "agentType": "a", "execution": {"input": {
		"note": "`+id+`", "env": [{"name": "SMTP_PASSWORD", "value": "letmein"}, {"name": "PORT", "value": "25"}],
		"argv": ["mongosh", "-p", "letmein"], "passwords": ["a81bf77c02"], "second_pass": 2}}}`), time.Now())
	require.NoError(t, err)

	assert.Equal(t, id, parsed.ID)
	assert.Equal(t, id, parsed.TaskID)

	input, err := Encode(parsed.Execution.Input)
	require.NoError(t, err)
	assert.JSONEq(t, `{"note": "[REDACTED]", "env": [{"name": "SMTP_PASSWORD", "value": "[REDACTED]"}, {"name": "PORT", "value": "25"}],
		"argv": ["mongosh", "-p", "[REDACTED]"], "passwords": ["[REDACTED]"], "second_pass": 2}`, string(input))
}

func TestARunThatWasRedactedByOtherRulesMayGrow(t *testing.T) {
	stored := `{"id": "r", "agentType": "a", "steps": [{"action": "shell", "input": "redis-cli -a letmein"}, {"action": "shell", "input": "compass=[REDACTED] make"}]}`

	grown, err := Parse([]byte(`{"id": "r", "agentType": "a", "steps": [{"action": "shell", "input": "redis-cli -a letmein"},
		{"action": "shell", "input": "compass=north make"}, {"action": "shell", "input": "ls"}]}`), time.Now())
	require.NoError(t, err)

	body, err := grown.Replacement([]byte(stored))
	require.NoError(t, err)
	assert.Contains(t, string(body), "compass=north")
	assert.NotContains(t, string(body), "letmein")
}
