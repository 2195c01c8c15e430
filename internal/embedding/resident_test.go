package embedding

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/config"
)

func TestTheModelRestsAndGivesTheSameVectorsAfterwards(t *testing.T) {
	m, err := openModel(t.Context(), config.Embedding{}, 1, os.Stderr)
	require.NoError(t, err)

	texts := []string{"mend the login test"}
	before, err := m.Embed(t.Context(), texts)
	require.NoError(t, err)

	require.NoError(t, m.Rest(time.Hour))
	assert.True(t, m.Rouse(), "it was used a moment ago")

	require.NoError(t, m.Rest(0))
	assert.False(t, m.Rouse())

	var users sync.WaitGroup
	users.Go(func() { assert.NoError(t, m.Rest(0)) })
	for range 3 {
		users.Go(func() {
			after, err := m.Embed(t.Context(), texts)
			if assert.NoError(t, err) {
				assert.Equal(t, before, after)
			}
		})
	}
	users.Wait()
}
