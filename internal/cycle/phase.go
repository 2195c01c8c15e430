package cycle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// endCheckEvery bounds how long a phase works on after a wake.
	endCheckEvery = 100 * time.Millisecond
	endCheckLimit = 3 * time.Second
)

// Phase is one attempt at one phase of a cycle.
type Phase struct {
	*Worker
	Cycle     Request
	Project   *db.Project
	summarize func(counts map[string]int) string
	// report is what has been committed.
	report wire.Phase
}

// RunPhase repeats work until it has committed a last checkpoint. A phase that is still running when its time is nearly up
// is reported as such, and the workflow calls it again. One that an earlier attempt completed is only reported.
func (wk *Worker) RunPhase(ctx context.Context, c Request, name wire.PhaseName,
	summarize func(map[string]int) string, work func(*Phase, context.Context) error,
) (wire.Phase, error) {
	if c.Trigger == wire.Idle {
		ctx = throttle.Limit(ctx, wk.Settings.Idle.CPUShare)
	}

	p := &Phase{Worker: wk, Cycle: c, Project: wk.Pool.Project(c.Project), summarize: summarize}

	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go p.watchForEnd(working, stop)

	report, err := interruptible(working, func() (wire.Phase, error) {
		err := p.repeat(working, name, work)
		return p.report, err
	})

	// The cycle was woken, so its workflow no longer waits for this result.
	if errors.Is(context.Cause(working), errCycleEnded) {
		return wire.Phase{Name: name, Status: wire.Woken}, nil
	}
	return report, err
}

var errCycleEnded = errors.New("the cycle has ended")

// watchForEnd stops the work when the database shows the cycle as ended. Temporal could say so only in reply to a heartbeat.
func (p *Phase) watchForEnd(ctx context.Context, stop context.CancelCauseFunc) {
	for throttle.Sleep(ctx, endCheckEvery) == nil {
		// A query that is cancelled costs its connection. One that fails is asked again, and the work reports the outage.
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), endCheckLimit)
		listed, err := Load(brief, p.Project, p.Cycle.ID)
		cancel()

		if err == nil && listed.Status != wire.Running {
			stop(errCycleEnded)
		}
	}
}

func (p *Phase) repeat(ctx context.Context, name wire.PhaseName, work func(*Phase, context.Context) error) (err error) {
	if err := beginPhase(ctx, p.Project, p.Cycle.ID, name); err != nil {
		return err
	}
	p.report, _, err = loadPhase(ctx, p.Project, p.Cycle.ID, name)
	if err != nil {
		return err
	}

	handBack := time.Now().Add(TimeLeft(ctx) / 2)
	for p.report.Status == wire.Running && time.Now().Before(handBack) {
		if err := throttle.Breathe(ctx); err != nil {
			return err
		}
		if err := work(p, ctx); err != nil && !errors.Is(err, errOvertaken) {
			return err
		}
	}

	if p.report.Status != wire.Running && p.report.Status != wire.Completed {
		return model.Errorf(model.ErrConflict, "the cycle has already ended as %s", p.report.Status)
	}
	return nil
}

// interruptible returns as soon as the context ends, even if work is in a loop that has yet to notice.
// Such work can store nothing any more. A panic becomes an error.
func interruptible[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)

	go func() {
		var o outcome
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("a phase panicked", "stack", string(debug.Stack()))
				o.err = fmt.Errorf("internal error: %v", cause)
			}
			done <- o
		}()
		o.value, o.err = work()
	}()

	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// TimeLeft returns how long the attempt at a phase may still take.
func TimeLeft(ctx context.Context) time.Duration {
	if deadline, isSet := ctx.Deadline(); isSet {
		return time.Until(deadline)
	}
	return 24 * time.Hour
}
