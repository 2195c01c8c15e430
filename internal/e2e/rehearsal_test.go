package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// rehearse follows a rehearsal to its end, whichever that is.
func rehearse(t *testing.T, c *client.Client, args ...string) client.Rehearsal {
	t.Helper()

	r := run(t, c, "", append([]string{"rehearse", "--format", "json"}, args...)...)
	require.NotEmpty(t, r.out, r.notice)

	rehearsal := fromJSON[client.Rehearsal](t, r.out)
	assert.Equal(t, rehearsal.Status == client.RehearsalCompleted, r.status == 0, "the exit status of a rehearsal that is %s", rehearsal.Status)
	return rehearsal
}

func awaitRehearsal(t *testing.T, c *client.Client, id string) (r client.Rehearsal) {
	t.Helper()
	testenv.Eventually(t, "rehearsal "+id, func() bool {
		r = must(c.Rehearsal(t.Context(), id))(t)
		return r.Status != client.RehearsalRunning
	})
	return r
}
