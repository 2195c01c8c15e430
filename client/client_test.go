package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/app"
	"github.com/nightlearn/nightlearn/internal/config"
)

// serverURL is the real stack that the examples run against.
var serverURL string

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "nightlearn-examples-")
	if err != nil {
		panic(err)
	}

	stack := app.Stack{Settings: config.Default(), Home: home, Unscheduled: true, Progress: os.Stderr}
	stack.Settings.Server.Listen = "127.0.0.1:0"
	stack.Settings.Embedding.Embedder = "lexical"
	err = stack.Run(context.Background(), func(_ context.Context, running app.Running) error {
		serverURL = running.URL
		m.Run()
		return nil
	})

	if err := errors.Join(err, os.RemoveAll(home)); err != nil {
		panic(err)
	}
}

func TestOnlySafeRequestsAreRetried(t *testing.T) {
	var statuses []int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(statuses[0])
		statuses = statuses[1:]
		fmt.Fprint(w, `{"accepted": 1, "detail": "no"}`)
	}))
	defer server.Close()
	c := client.New(server.URL, "p")

	statuses = []int{503, 429, 200}
	receipt, err := c.Record(t.Context(), client.Experience{})
	require.NoError(t, err)
	assert.Equal(t, 1, receipt.Accepted)

	statuses = []int{422, 503, 200}
	_, err = c.Record(t.Context(), client.Experience{})
	require.EqualError(t, err, "no")
	_, err = c.Sleep(t.Context(), client.CycleRequest{})
	require.EqualError(t, err, "no")
	assert.Len(t, statuses, 1)
}
