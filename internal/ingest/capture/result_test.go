package capture_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

func TestAResultMayStateItsFailureInAField(t *testing.T) {
	for output, wanted := range map[string]string{
		`{"returncode": 2, "stdout": "", "stderr": "no rule"}`:                    "Exit code 2\nno rule",
		`{"exitCode": 0, "error": "a warning"}`:                                   "",
		`{"error": {"code": 404, "message": "no such order"}}`:                    "no such order",
		`{"isError": true, "content": [{"type": "text", "text": "no such row"}]}`: "no such row",
		`{"success": false}`:                   "failed",
		`{"error": null, "ok": true}`:          "",
		`{"payment": 7, "status": "failed"}`:   "",
		`{"rows": [{"error": "in the data"}]}`: "",
	} {
		parsed, err := capture.Parse([]byte(`{"agentType": "a", "steps": [{"action": "tool", "output": `+output+`}]}`), time.Now())
		require.NoError(t, err)
		assert.Equal(t, wanted, parsed.Steps[0].Error, output)
	}
}
