package routing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/routing"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestARouteIsSettledByTheRunThatQuotesIt(t *testing.T) {
	f := testcore.New(t)
	route := testdb.Must(routing.Register(f.Core).Route(t.Context(), f.Project, wire.RouteRequest{TaskType: "web", Candidates: []string{"coder"}}))(t)

	f.Capture(t, model.Record{AgentType: "coder", TaskType: "web", RouteID: route.RouteID, Execution: wire.Execution{Success: new(true)}})
	routes := testdb.Must(routing.List(t.Context(), f.Project, db.Window{Limit: 10}))(t)
	require.Len(t, routes.Items, 1)
	assert.Equal(t, new(1.0), routes.Items[0].Outcome.Reward)
}
