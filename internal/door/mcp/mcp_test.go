package mcp

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client"
)

func connect(t *testing.T, api *client.Client, local Local, clientName string) *sdk.ClientSession {
	t.Helper()

	fromClient, toServer := io.Pipe()
	fromServer, toClient := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- Serve(context.Background(), api, local, fromClient, toClient) }()

	session, err := sdk.NewClient(&sdk.Implementation{Name: clientName}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, session.Close())
		assert.NoError(t, <-served)
	})
	return session
}

func assertSchemasAreObjects(t *testing.T, place string, schema gjson.Result) {
	t.Helper()

	assert.True(t, schema.IsObject(), "the schema of %s is %s", place, schema.Raw)
	for name, property := range schema.Get("properties").Map() {
		assertSchemasAreObjects(t, place+"."+name, property)
	}
	if items := schema.Get("items"); items.Exists() {
		assertSchemasAreObjects(t, place+"[]", items)
	}
}

func TestEveryToolHasAnnotationsAndOnlyObjectsForSchemas(t *testing.T) {
	for _, agent := range []string{"", "codex"} {
		listed, err := connect(t, client.New("", "p"), Local{Agent: agent}, "test").ListTools(t.Context(), nil)
		require.NoError(t, err)

		var names []string
		for _, tool := range listed.Tools {
			names = append(names, tool.Name)
			require.NotNil(t, tool.Annotations, tool.Name)
			assert.NotNil(t, tool.Annotations.DestructiveHint, tool.Name)

			schema, err := json.Marshal(tool.InputSchema)
			require.NoError(t, err)
			assertSchemasAreObjects(t, tool.Name, gjson.ParseBytes(schema))
		}

		if agent == "" {
			assert.Subset(t, names, []string{"recall", "record", "goap_execute", "memory_store"})
		} else {
			assert.ElementsMatch(t, []string{"recall", "feedback", "remember", "history"}, names)
		}
	}
}

func TestATurnThatHooksCaptureIsNotRecordedAgain(t *testing.T) {
	var recorded atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		recorded.Add(1)
		assert.NoError(t, json.NewEncoder(w).Encode(client.Receipt{Accepted: 1}))
	}))
	defer server.Close()

	local := Local{Conversation: func(agent string) (string, error) { return map[string]string{"claude-code": "c1"}[agent], nil }}
	for clientName, want := range map[string]int32{"claude-code": 0, "codex-mcp-client": 1, "my-agent": 1} {
		recorded.Store(0)
		session := connect(t, client.New(server.URL, "p"), local, clientName)

		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "record", Arguments: map[string]any{"agentType": "a"}})
		require.NoError(t, err)
		assert.False(t, result.IsError)
		assert.Equal(t, want, recorded.Load(), "runs that %s stored", clientName)
	}
}
