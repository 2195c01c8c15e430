// Package testapi gives the doors' tests the API on PostgreSQL alone. They start with testdb.Main.
package testapi

import (
	"net/http/httptest"
	"testing"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/httpapi"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/starter"
)

// Start returns a client of a server whose project "test" has learned from testcore.Stumbles. Nothing can start a workflow there.
func Start(t testing.TB, token string) *client.Client {
	t.Helper()

	// This port is the test's own, and is closed again before anything calls it.
	absent := httptest.NewServer(nil)
	absent.Close()
	workflows := testdb.Must(starter.Dial(starter.Target{Address: absent.Listener.Addr().String()}))(t)
	t.Cleanup(workflows.Close)

	settings := config.Default()
	settings.Trials.Control = 0
	all := features.New(&settings, testdb.Open(t), embedding.Lexical{}, workflows)
	f := testcore.Fixture{Core: all.Core, Project: all.Pool.Project("test")}
	f.Capture(t, testcore.Stumbles(6)...)
	f.Sleep(t, all.Dreams.REMDream)

	server := httptest.NewServer(httpapi.Handler(all, token))
	t.Cleanup(server.Close)
	api := client.New(server.URL, "test")
	api.Token = token
	return api
}
