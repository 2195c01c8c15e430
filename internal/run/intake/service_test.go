package intake_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestARunIsStoredOnceAndOnlyALongerOneReplacesIt(t *testing.T) {
	f := testcore.New(t)
	send := func(steps string) wire.Receipt {
		return testdb.Must(f.Intake.Capture(t.Context(), f.Project, []byte(`{"id": "a", "agentType": "coder", "steps": [`+steps+`]}`)))(t)
	}

	assert.Equal(t, 1, send(`{"action": "read"}`).Accepted)
	assert.Equal(t, 1, send(`{"action": "read"}`).Duplicates)
	assert.Equal(t, 1, send(`{"action": "read"}, {"action": "edit"}`).Accepted)
	assert.True(t, send(`{"action": "other"}`).Rejected[0].Conflict)

	stored := testdb.Must(run.Read(t.Context(), f.Project, "a"))(t)
	assert.Len(t, stored.Steps, 2)
}

func TestAnOutcomeMayComeBeforeItsRun(t *testing.T) {
	f := testcore.New(t)
	pending := testdb.Must(f.Intake.SetOutcome(t.Context(), f.Project, "stumble-0", wire.LateOutcome{Success: new(true)}))(t)
	assert.Contains(t, string(pending), `"pending":true`)

	f.Capture(t, testcore.Stumbles(1)...)
	stored := testdb.Must(run.Read(t.Context(), f.Project, "stumble-0"))(t)
	assert.Equal(t, new(true), stored.Execution.Success)
}

func TestATypeKeepsItsFirstSpelling(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, model.Record{ID: "a", AgentType: "Coder"})
	f.Capture(t, model.Record{ID: "b", AgentType: "coder"})

	stored := testdb.Must(run.Read(t.Context(), f.Project, "b"))(t)
	assert.Equal(t, "Coder", stored.AgentType)
}
