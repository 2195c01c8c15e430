package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
)

const (
	// HeartbeatEvery is seldom, since Temporal Cloud bills each heartbeat. A wake does not depend on it.
	HeartbeatEvery = 3 * time.Second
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

// LimitAttempts ends the retries of an activity that keeps running out of time, or keeps taking its worker down.
// A retry policy cannot, since it must go on through an outage of any length.
type LimitAttempts struct {
	interceptor.WorkerInterceptorBase
}

// InterceptActivity implements interceptor.WorkerInterceptor.
func (*LimitAttempts) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &limitedAttempt{interceptor.ActivityInboundInterceptorBase{Next: next}}
}

type limitedAttempt struct {
	interceptor.ActivityInboundInterceptorBase
}

func (l *limitedAttempt) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	info := activity.GetInfo(ctx)
	if lost := lostAttempts(ctx); lost >= maxLostAttempts {
		message := fmt.Sprintf("%d attempts in a row never reported back; the worker may be running out of memory", lost)
		return nil, temporal.NewNonRetryableApplicationError(message, "Failed", nil)
	}

	keptBack := min(replyTime, info.StartToCloseTimeout/2)
	limited, cancel := context.WithTimeout(ctx, info.StartToCloseTimeout-keptBack)
	defer cancel()

	result, err := l.Next.ExecuteActivity(limited, in)
	if err == nil {
		return result, nil
	}

	if info.HeartbeatTimeout > 0 && ctx.Err() == nil {
		activity.RecordHeartbeat(ctx, 0)
	}

	ranOut := errors.Is(limited.Err(), context.DeadlineExceeded)
	if ranOut && info.Attempt >= maxAttempts {
		message := fmt.Sprintf("it did not finish within %s, in %d attempts", info.StartToCloseTimeout, info.Attempt)
		return nil, temporal.NewNonRetryableApplicationError(message, "Failed", nil)
	}
	return result, err
}
