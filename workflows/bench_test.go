package workflows_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/activities"
	"github.com/nightlearn/nightlearn/workflows"
)

// bench runs the real workflows on a clock that skips ahead, with functions of the test's in place of the activities.
type bench struct {
	*testsuite.TestWorkflowEnvironment
	t     *testing.T
	began time.Time
}

func newBench(t *testing.T) *bench {
	t.Helper()

	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))

	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	env.RegisterActivity(new(activities.Cycles))
	env.RegisterActivity(new(activities.Planning))
	env.RegisterActivity(new(activities.Rehearsals))
	workflows.Register(env)
	return &bench{TestWorkflowEnvironment: env, t: t, began: env.Now()}
}

// fake puts a function in an activity's place. It has the given number of arguments after its context.
func (b *bench) fake(activity string, arguments int, function any) *testsuite.MockCallWrapper {
	anything := []any{mock.Anything}
	for range arguments {
		anything = append(anything, mock.Anything)
	}
	return b.OnActivity(activity, anything...).Return(function)
}

// replace puts a function in a child workflow's place. Unlike a mock, it receives signals. It must come before any fake.
func (b *bench) replace(child string, function any) {
	b.RegisterWorkflowWithOptions(function, workflow.RegisterOptions{Name: child, DisableAlreadyRegisteredCheck: true})
}

// at does something when that much time has passed on the workflow's clock.
func (b *bench) at(elapsed time.Duration, do func()) { b.RegisterDelayedCallback(do, elapsed) }

func (b *bench) elapsed() time.Duration { return b.Now().Sub(b.began) }

// resultOf runs a workflow that must complete.
func resultOf[T any](b *bench, function any, arguments ...any) (result T) {
	b.t.Helper()

	b.ExecuteWorkflow(function, arguments...)
	require.NoError(b.t, b.GetWorkflowError())
	require.NoError(b.t, b.GetWorkflowResult(&result))
	return result
}

// continuationOf runs a workflow that must continue as new, and returns the next run's argument.
func continuationOf[T any](b *bench, function any, argument T) (next T) {
	b.t.Helper()

	b.ExecuteWorkflow(function, argument)

	var continued *workflow.ContinueAsNewError
	require.ErrorAs(b.t, b.GetWorkflowError(), &continued)
	require.NoError(b.t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	return next
}

// finalError is one that an activity has marked as not worth another attempt.
func finalError(message string) error {
	return temporal.NewNonRetryableApplicationError(message, "Failed", nil)
}
