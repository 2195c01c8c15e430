//go:build long

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestALongNightSurvivesOneProjectsFailure(t *testing.T) {
	s := testenv.Start(t)
	for i := range *projects {
		must(s.In(fmt.Sprintf("p%04d", i)).Record(t.Context(), client.Experience{AgentID: "a"}))(t)
	}

	testdb.Exec(t, s.Settings.Database.URL, `INSERT INTO patterns (project, id, status, revision, lesson) VALUES ('p0002', 'x', 'trial', 0, '7')`)
	ok(t, s.In("p0003"), "learn", "disable")
	ok(t, s.Client, "schedule", "trigger")
	night := nights(t, s, 1+*projects/101)[0].Execution.WorkflowID
	assert.Contains(t, temporal(t, s, "workflow", "result", "--workflow-id", night), fmt.Sprintf(`"completed":%d,`, *projects-2))
	assert.Equal(t, client.Failed, testenv.Cycles(t, s.In("p0002"))[0].Status)
	assert.Empty(t, testenv.Cycles(t, s.In("p0003")))
}
