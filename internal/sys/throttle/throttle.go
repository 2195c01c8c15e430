// Package throttle lets long computations stop when woken, and rest when they may use only a share of the CPU.
package throttle

import (
	"context"
	"sync"
	"syscall"
	"time"
)

// One rest is capped, so that other work in the process cannot starve a paced computation.
const (
	shortestRest = 20 * time.Millisecond
	longestRest  = 2 * time.Second
)

type key struct{}

type limiter struct {
	share float64
	mu    sync.Mutex
	since time.Time
	used  time.Duration
}

// Limit returns a context under which Breathe keeps the process near a share of one core.
func Limit(ctx context.Context, share float64) context.Context {
	return context.WithValue(ctx, key{}, &limiter{share: share, since: time.Now(), used: cpuTime()})
}

// Breathe returns the context's error, after resting as long as its limit asks. Call it between short units of work.
func Breathe(ctx context.Context) error {
	l, limited := ctx.Value(key{}).(*limiter)
	if !limited {
		return ctx.Err()
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	rest := time.Duration(float64(cpuTime()-l.used)/l.share) - time.Since(l.since)
	if rest < shortestRest {
		return ctx.Err()
	}

	err := Sleep(ctx, min(rest, longestRest))
	l.since = time.Now()
	l.used = cpuTime()
	return err
}

// Sleep waits for the duration, or until the context ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err) // It fails only on a bad argument.
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
