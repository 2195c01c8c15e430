// Package activities connects Temporal to the features. Each activity calls one of them, and Attempts decides about all retries.
//
// A workflow that is in flight knows an activity by its method's name, so those names must not change.
package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
)

const (
	// HeartbeatEvery is seldom, since Temporal Cloud bills each heartbeat. A wake does not depend on it.
	HeartbeatEvery = 3 * time.Second
	// maxAttempts is how often an activity is tried if its error is not an outage.
	maxAttempts = 3
	// maxLostAttempts is how many attempts in a row may end without a word, as when the work crashes its worker.
	maxLostAttempts = 5
	// replyTime is the most that is kept back from an attempt's time, so that it can say that it ran out.
	replyTime = 2 * time.Second
)

// heartbeat beats until the function that it returns is called.
// Each beat counts the attempt as lost, which stands unless the attempt takes it back by returning.
func heartbeat(ctx context.Context) (stop func()) {
	lost := lostAttempts(ctx) + 1
	beat := func() { activity.RecordHeartbeat(context.WithoutCancel(ctx), lost) }
	if activity.GetInfo(ctx).Attempt > 1 {
		beat()
	}

	beating, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for tick := time.Tick(HeartbeatEvery); ; {
			select {
			case <-beating.Done():
				return
			case <-tick:
				beat()
			}
		}
	}()

	return func() {
		cancel()
		<-done
	}
}

func lostAttempts(ctx context.Context) (lost int) {
	if !activity.HasHeartbeatDetails(ctx) {
		return 0
	}
	if err := activity.GetHeartbeatDetails(ctx, &lost); err != nil {
		activity.GetLogger(ctx).Warn("the count of lost attempts starts again", "error", err)
	}
	return lost
}

// Attempts is the one place that decides whether a failed activity is tried again. It also sends the heartbeats.
// The workflows' retry policy never gives up, since it must last through an outage of any length.
type Attempts struct {
	interceptor.WorkerInterceptorBase
}

// InterceptActivity implements interceptor.WorkerInterceptor.
func (*Attempts) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &limitedAttempt{interceptor.ActivityInboundInterceptorBase{Next: next}}
}

type limitedAttempt struct {
	interceptor.ActivityInboundInterceptorBase
}

func (l *limitedAttempt) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	info := activity.GetInfo(ctx)
	if lost := lostAttempts(ctx); lost >= maxLostAttempts {
		return nil, final("%d attempts in a row never reported back; the worker may be running out of memory", lost)
	}

	keptBack := min(replyTime, info.StartToCloseTimeout/2)
	limited, cancel := context.WithTimeout(ctx, info.StartToCloseTimeout-keptBack)
	defer cancel()

	stopBeating := func() {}
	if info.HeartbeatTimeout > 0 {
		stopBeating = heartbeat(limited)
	}
	defer stopBeating()

	result, err := l.Next.ExecuteActivity(limited, in)
	if err == nil {
		return result, nil
	}

	// This attempt has reported back, so the count of lost ones starts again.
	if stopBeating(); info.HeartbeatTimeout > 0 && ctx.Err() == nil {
		activity.RecordHeartbeat(ctx, 0)
	}
	return nil, classify(limited, err)
}

// classify has Temporal try again always in an outage, never for bad input, and a few times otherwise.
func classify(ctx context.Context, err error) error {
	info := activity.GetInfo(ctx)
	isLast := info.Attempt >= maxAttempts

	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && isLast:
		return final("it did not finish within %s, in %d attempts", info.StartToCloseTimeout, info.Attempt)
	case ctx.Err() != nil:
		return ctx.Err()
	case db.IsTransient(err):
		return err
	case isLast, errors.Is(err, model.ErrInvalid), errors.Is(err, model.ErrNotFound), errors.Is(err, model.ErrConflict):
		return final("%s", err)
	default:
		return err
	}
}

func final(format string, args ...any) error {
	return temporal.NewNonRetryableApplicationError(fmt.Sprintf(format, args...), "Failed", nil)
}

func execution(ctx context.Context) workflow.Execution {
	return activity.GetInfo(ctx).WorkflowExecution
}
