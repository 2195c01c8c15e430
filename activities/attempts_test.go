package activities_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/activities"
	"github.com/nightlearn/nightlearn/internal/model"
)

func limited() worker.Options {
	return worker.Options{Interceptors: []interceptor.WorkerInterceptor{&activities.Attempts{}}}
}

// retry runs work as an activity whose retry policy would go on for a hundred attempts.
func retry(work func(context.Context) error) error {
	env := new(testsuite.WorkflowTestSuite).NewTestWorkflowEnvironment()
	env.SetWorkerOptions(limited())
	env.RegisterActivityWithOptions(work, activity.RegisterOptions{Name: "work"})

	env.ExecuteWorkflow(func(ctx workflow.Context) error {
		policy := &temporal.RetryPolicy{MaximumAttempts: 100, BackoffCoefficient: 1}
		ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Second, RetryPolicy: policy})
		return workflow.ExecuteActivity(ctx, "work").Get(ctx, nil)
	})
	return env.GetWorkflowError()
}

func TestAnActivityThatKeepsRunningOutOfTimeFails(t *testing.T) {
	err := retry(func(ctx context.Context) error {
		// The test environment times all attempts together, so only the third waits.
		if activity.GetInfo(ctx).Attempt < 3 {
			return context.DeadlineExceeded
		}

		<-ctx.Done()
		return ctx.Err()
	})
	require.ErrorContains(t, err, "it did not finish within 1s")
}

func TestAnOutageIsRetriedToItsEnd(t *testing.T) {
	err := retry(func(ctx context.Context) error {
		if activity.GetInfo(ctx).Attempt < 20 {
			return fmt.Errorf("read the lessons: %w", io.ErrUnexpectedEOF)
		}
		return nil
	})
	require.NoError(t, err)
}

func TestAnActivityThatKeepsTakingItsWorkerDownFails(t *testing.T) {
	after := func(lost int) error {
		env := new(testsuite.WorkflowTestSuite).NewTestActivityEnvironment()
		env.SetWorkerOptions(limited())
		env.SetHeartbeatDetails(lost)
		env.RegisterActivityWithOptions(func(context.Context) error { return nil }, activity.RegisterOptions{Name: "work"})

		_, err := env.ExecuteActivity("work")
		return err
	}
	require.NoError(t, after(4))
	assert.ErrorContains(t, after(5), "5 attempts in a row never reported back")
}

func TestOtherErrorsAreTriedThreeTimesAndBadInputOnce(t *testing.T) {
	for cause, wanted := range map[error]int32{errors.New("a bug"): 3, model.ErrInvalid: 1, model.ErrNotFound: 1, model.ErrConflict: 1} {
		var attempts int32
		err := retry(func(ctx context.Context) error {
			attempts = activity.GetInfo(ctx).Attempt
			return fmt.Errorf("plan: %w", cause)
		})

		require.ErrorContains(t, err, "plan: "+cause.Error())
		assert.Equal(t, wanted, attempts, cause)
	}
}
