package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/workflows"
)

func TestACycleThatAnotherVersionLeftInFlightStartsAgain(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), stumbles(0, 6, "just test")...))(t)

	// The other version's cycle begins with a timer, which this one's does not.
	target := s.Target
	target.TaskQueue = "upgraded"
	start := testenv.Dial(t, target)
	other := worker.New(start.Client, target.TaskQueue, worker.Options{})
	other.RegisterWorkflowWithOptions(func(ctx workflow.Context, _ workflows.SleepInput) error { return workflow.Sleep(ctx, time.Hour) },
		workflow.RegisterOptions{Name: "SleepCycle"})
	require.NoError(t, other.Start())
	require.NoError(t, start.Sleep(t.Context(), cycle.Request{Project: s.Project, ID: "in-flight"}))

	testenv.Eventually(t, "the other version's first step", func() bool {
		listed := must(start.Client.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'"}))(t)
		described := must(start.Client.DescribeWorkflow(t.Context(), workflows.SleepID(s.Project), ""))(t)
		return len(listed.GetExecutions()) > 0 && described.RawResponse.GetWorkflowExecutionInfo().GetHistoryLength() > 4
	})
	other.Stop()

	s.Restart(t, func(c *config.Config) { c.Temporal.TaskQueue = target.TaskQueue })
	testenv.Eventually(t, "the cycle to be listed", func() bool { return len(testenv.Cycles(t, s.Client)) > 0 })
	assert.Equal(t, client.Completed, awaitCycle(t, s.Client, "in-flight", ended).Status)
	assert.NotEmpty(t, recoveries(t, s.Client))
	assert.Len(t, testenv.Cycles(t, s.Client), 1)
}
