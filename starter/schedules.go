package starter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	temporal "go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/calendar"
	"github.com/nightlearn/nightlearn/workflows"
)

const (
	// catchUp covers a weekly schedule. The claim on the date lets only one of several missed nights run.
	catchUp      = 7 * 24 * time.Hour
	standInYears = 10
	// weekly stores the reports on Monday morning.
	weekly, weeklyHour = "weekly-report", 8
)

// Schedules describes all schedules. Those of cycles are named after their triggers.
func (s *Starter) Schedules(ctx context.Context) (all []wire.Schedule, err error) {
	for _, name := range []string{string(wire.Nightly), string(wire.Idle), weekly} {
		schedule, err := s.Schedule(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, schedule)
	}
	return all, nil
}

// Reconcile makes the schedules match the settings. A paused one stays paused.
//
// The idle schedule has no times: a worker triggers it when the machine is idle and there is work,
// so that looking for idleness leaves no workflows behind.
func (s *Starter) Reconcile(ctx context.Context, settings config.Schedule) error {
	nights, err := calendar.New(settings)
	if err != nil {
		return err
	}

	nightly := nightlySpec(nights)
	nightlyWhen := "at " + settings.At + " " + nights.Zone.String()
	idleWhen := "when the machine is idle"
	for _, day := range nights.Days {
		nightlyWhen += " " + time.Weekday(day).String()[:3]
	}

	switch off := "only when triggered by hand (mode " + settings.Mode + ")"; settings.Mode {
	case "idle":
		nightly = temporal.ScheduleSpec{}
		nightlyWhen = off
	case "time":
		idleWhen = off
	}

	mondays := temporal.ScheduleSpec{TimeZoneName: nights.Zone.String(), Calendars: []temporal.ScheduleCalendarSpec{
		{Hour: only(weeklyHour), Minute: only(0), DayOfWeek: only(int(time.Monday))},
	}}
	return errors.Join(
		s.reconcile(ctx, string(wire.Nightly), nightly, nightlyWhen, workflows.NightState{Trigger: wire.Nightly}),
		s.reconcile(ctx, string(wire.Idle), temporal.ScheduleSpec{}, idleWhen, workflows.NightState{Trigger: wire.Idle}),
		s.reconcile(ctx, weekly, mondays, fmt.Sprintf("at %02d:00 %s Mon", weeklyHour, nights.Zone)))
}

func only(values ...int) (ranges []temporal.ScheduleRange) {
	for _, value := range values {
		ranges = append(ranges, temporal.ScheduleRange{Start: value})
	}
	return ranges
}

func nightlySpec(nights calendar.Nights) temporal.ScheduleSpec {
	spec := temporal.ScheduleSpec{TimeZoneName: nights.Zone.String(), Calendars: []temporal.ScheduleCalendarSpec{
		{Hour: only(nights.Hour), Minute: only(nights.Minute), DayOfWeek: only(nights.Days...)},
	}}
	for _, t := range nights.StandIns(time.Now(), standInYears) {
		spec.Calendars = append(spec.Calendars, temporal.ScheduleCalendarSpec{
			Year: only(t.Year()), Month: only(int(t.Month())), DayOfMonth: only(t.Day()), Hour: only(t.Hour()), Minute: only(t.Minute()),
			Comment: "the clock skips the usual time",
		})
	}

	return spec
}

func (s *Starter) reconcile(ctx context.Context, name string, spec temporal.ScheduleSpec, when string, args ...any) error {
	return call(ctx, "set up schedule "+name, func(ctx context.Context) error {
		found, err := s.findSchedule(ctx, name)
		if err != nil {
			return err
		}
		if found.id != name {
			slog.Warn("a schedule's usual id was taken by someone else, so it has another", "schedule", name, "id", found.id)
		}

		schedules := s.Client.ScheduleClient()
		action := &temporal.ScheduleWorkflowAction{ID: found.id, Workflow: workflowOf(name), Args: args, TaskQueue: s.TaskQueue, StaticSummary: when}
		if found.description == nil {
			_, err := schedules.Create(ctx, temporal.ScheduleOptions{ID: found.id, Spec: spec, Action: action, CatchupWindow: catchUp})
			// If someone was quicker, the worker's next try sees whose it is.
			return err
		}

		return schedules.GetHandle(ctx, found.id).Update(ctx, temporal.ScheduleUpdateOptions{
			DoUpdate: func(in temporal.ScheduleUpdateInput) (*temporal.ScheduleUpdate, error) {
				schedule := in.Description.Schedule

				// An update makes Temporal forget the times that it has missed, so one that changes nothing is left out.
				old, ok := schedule.Action.(*temporal.ScheduleWorkflowAction)
				if ok && old.StaticSummary == when && sameTimes(schedule.Spec, &spec) {
					return nil, sdk.ErrSkipScheduleUpdate
				}

				schedule.Spec = &spec
				schedule.Action = action
				schedule.Policy.CatchupWindow = catchUp
				return &temporal.ScheduleUpdate{Schedule: &schedule}, nil
			},
		})
	})
}

// sameTimes compares two specs' regular times and their first stand-in, which is enough to renew the stand-ins once a year.
func sameTimes(a, b *temporal.ScheduleSpec) bool {
	outline := func(spec *temporal.ScheduleSpec) string {
		text := fmt.Sprint(spec.TimeZoneName, len(spec.Intervals), min(2, len(spec.Calendars)))
		for _, c := range spec.Calendars[:min(2, len(spec.Calendars))] {
			for _, field := range [][]temporal.ScheduleRange{c.Year, c.Hour, c.Minute} {
				for _, r := range field {
					text += fmt.Sprint(" ", r.Start)
				}
			}
		}
		return text
	}
	return outline(a) == outline(b)
}

// Schedule describes a schedule.
func (s *Starter) Schedule(ctx context.Context, name string) (wire.Schedule, error) {
	found, err := s.ownSchedule(ctx, name, "read")
	if err != nil {
		return wire.Schedule{Name: name}, err
	}

	description := found.description
	schedule := wire.Schedule{Name: name, ID: found.id, Paused: description.Schedule.State.Paused, Next: model.NotNil(description.Info.NextActionTimes)}
	if action, ok := description.Schedule.Action.(*temporal.ScheduleWorkflowAction); ok {
		schedule.When = action.StaticSummary
	}
	if recent := description.Info.RecentActions; len(recent) > 0 {
		schedule.Last = &recent[len(recent)-1].ActualTime
	}
	return schedule, nil
}

// Pause stops a schedule from firing, or lets it fire again.
func (s *Starter) Pause(ctx context.Context, name string, paused bool) error {
	return s.onSchedule(ctx, name, "change", func(ctx context.Context, handle temporal.ScheduleHandle) error {
		if paused {
			return handle.Pause(ctx, temporal.SchedulePauseOptions{Note: "paused through nightlearn"})
		}
		return handle.Unpause(ctx, temporal.ScheduleUnpauseOptions{Note: "resumed through nightlearn"})
	})
}

// Trigger fires a schedule now, unless its last firing is still running.
func (s *Starter) Trigger(ctx context.Context, name string) error {
	return s.onSchedule(ctx, name, "trigger", func(ctx context.Context, handle temporal.ScheduleHandle) error {
		return handle.Trigger(ctx, temporal.ScheduleTriggerOptions{})
	})
}

func (s *Starter) onSchedule(ctx context.Context, name, verb string, request func(context.Context, temporal.ScheduleHandle) error) error {
	found, err := s.ownSchedule(ctx, name, verb)
	if err != nil {
		return err
	}

	return call(ctx, verb+" schedule "+name, func(ctx context.Context) error {
		return request(ctx, s.Client.ScheduleClient().GetHandle(ctx, found.id))
	})
}
