package worker

import (
	"context"
	"log/slog"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/sys/idle"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// watchIdleness triggers the idle schedule whenever the machine is idle and a project has work, until the context ends.
func (c Config) watchIdleness(ctx context.Context) {
	detector := &idle.Detector{Settings: c.Settings.Idle}
	for throttle.Sleep(ctx, c.Settings.Idle.CheckEvery) == nil {
		if err := c.napIfIdle(ctx, detector); err != nil && ctx.Err() == nil {
			slog.Warn("could not check for idleness", "error", err)
		}
	}
}

func (c Config) napIfIdle(ctx context.Context, detector *idle.Detector) error {
	sample, err := idle.Measure(ctx)
	if err != nil {
		return err
	}

	activity, err := cycle.LoadActivity(ctx, c.Pool, c.Settings.Schedule.MaxDuration, c.Settings.Idle.CheckEvery)
	if err != nil {
		return err
	}

	sample.AgentBusy = activity.AgentBusy
	sample.CycleRan = activity.CycleRan
	if !detector.Observe(sample, time.Now()) {
		return nil
	}

	due, err := cycle.Due(ctx, c.Pool, cycle.DueQuery{Idle: true, MinInterval: c.Settings.Schedule.MinInterval, Limit: 1})
	if err != nil || len(due) == 0 {
		return err
	}

	// A trigger would fire a paused schedule too.
	if schedule, err := c.Starter.Schedule(ctx, string(wire.Idle)); err != nil || schedule.Paused {
		return err
	}
	return c.Starter.Trigger(ctx, string(wire.Idle))
}
