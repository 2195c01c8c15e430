package dashboard_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/testenv/testapi"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestEachPageShowsWhatTheProjectHas(t *testing.T) {
	api := testapi.Start(t, "")
	advice := testdb.Must(api.Recall(t.Context(), wire.RecallRequest{AgentType: "coder", Error: testcore.Stumble, Preview: true}))(t)

	for path, wanted := range map[string]string{
		"inbox": "Inbox", "patterns": "just test", "patterns/new": "Write a lesson", "patterns/" + advice.Patterns[0].ID: "Repair widget",
		"errors": "Missing script", "runs": "Repair widget 5", "runs/stumble-1": "npm test", "recall": "Try recall", "rules": "Rules",
		"nights": "took in 6 runs", "dreams": "Dreams", "figures": "New lessons", "forget": "Forget", "audit": "Audit log",
		"costs": "Costs", "rules/new": "Try it on history", "diff": "The morning",
	} {
		request := testdb.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, api.URL+"/p/test/"+path, nil))(t)
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		page := testdb.Must(io.ReadAll(reply.Body))(t)
		require.NoError(t, reply.Body.Close())

		assert.Equal(t, http.StatusOK, reply.StatusCode, path)
		assert.Contains(t, string(page), wanted, path)
	}
}
