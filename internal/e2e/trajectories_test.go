package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestATrajectoryThatIsGradedLaterGetsItsOutcome(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	dir := t.TempDir()
	write(t, filepath.Join(dir, "acme__shop-1", "acme__shop-1.traj"),
		`{"trajectory": [{"action": "make", "observation": "built"}], "history": [{"role": "user", "content": "Build it"}], "info": {"exit_status": "submitted"}}`)
	write(t, filepath.Join(dir, "preds.json"), `{"acme__shop-1": {"model_name_or_path": "m", "model_patch": "diff"}}`)
	assert.Contains(t, ok(t, s.Client, "import", dir), "1 accepted, 0 duplicates, 0 rejected")

	write(t, filepath.Join(dir, "results.json"), `{"total_instances": 1, "resolved_ids": ["acme__shop-1"]}`)
	assert.Contains(t, ok(t, s.Client, "import", dir), "0 accepted, 1 duplicate, 0 rejected")

	runs := must(client.Collect(s.Experiences(t.Context()), 0))(t)
	require.Len(t, runs, 1)
	assert.Equal(t, new(true), runs[0].Execution.Success)
}
