package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestADecisionHoldsOnlyForItsVersionAndMayBeRepeated(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	pattern := must(s.AddPattern(ctx, client.NewPattern{Actions: []string{"rm -rf data"}}))(t)
	require.Equal(t, client.Held, pattern.Status)
	assert.NotContains(t, pattern.Reason, "on trial")

	for i, ruling := range []client.Ruling{client.Approve, client.Pin, client.Unpin, client.Retire, client.Restore} {
		for range 2 {
			decided := must(s.Decide(ctx, pattern.ID, ruling, client.Decision{IfVersion: i + 1}))(t)
			assert.Equal(t, i+2, decided.Version, "%s makes one version", ruling)
		}
	}

	edit := client.PatternEdit{Description: new("Skip the hooks."), IfVersion: 6}
	must(s.EditPattern(ctx, pattern.ID, edit))(t)
	assert.Equal(t, 7, must(s.EditPattern(ctx, pattern.ID, edit))(t).Version)

	edit.Description = new("Never skip the hooks.")
	_, err := s.EditPattern(ctx, pattern.ID, edit)
	require.ErrorContains(t, err, "decided on version 6 of lesson "+pattern.ID+", which is now at version 7")

	assert.Contains(t, run(t, s.Client, "", "patterns", "retire", pattern.ID, "--if-version", "6").notice, "nothing was changed")
	assert.Equal(t, client.Trial, must(s.Pattern(ctx, pattern.ID))(t).Status)
}
