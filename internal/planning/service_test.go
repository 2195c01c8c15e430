package planning_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestAPlanUsesTheProjectsOwnActionsAndIsReused(t *testing.T) {
	f := testcore.New(t)
	added := testdb.Must(planning.ExtendLibrary(t.Context(), f.Project, wire.Library{Actions: []wire.Action{{ID: "brew", Effects: wire.Facts{"tea": true}}}}))(t)
	assert.Equal(t, 1, added.Accepted)

	for _, isReused := range []bool{false, true} {
		plan := testdb.Must(planning.Plan(t.Context(), f.Project, wire.Problem{Goal: wire.Facts{"tea": true}}))(t)
		assert.Equal(t, []any{[]string{"brew"}, isReused}, []any{plan.Actions, plan.Reused})
	}
}

func TestAStepForAnAgentMayTakeAsLongAsTheSettingsSay(t *testing.T) {
	file := filepath.Join(t.TempDir(), "plans.yaml")
	entry := "test: {dir: ., agents: [brew], actions: [{id: brew, effects: {tea: true}}]}"
	require.NoError(t, os.WriteFile(file, []byte(entry), 0o600))
	f := testcore.New(t, func(c *config.Config) { c.Plans.File, c.Plans.AgentTimeout = file, 7*time.Minute })
	worker := planning.Register(f.Core, nil).Worker

	goal := planning.Goal{Project: "test", ID: "g", PursuitRequest: wire.PursuitRequest{Goal: wire.Facts{"tea": true}}}
	outset := testdb.Must(worker.BeginPursuit(t.Context(), goal, ""))(t)
	course := testdb.Must(worker.PlanCourse(t.Context(), goal, 0, outset.State))(t)
	require.Len(t, course.Steps, 1, course.Why)
	assert.Equal(t, []any{planning.ByAgent, 7 * time.Minute}, []any{course.Steps[0].Executor, course.Steps[0].Limit})
}
