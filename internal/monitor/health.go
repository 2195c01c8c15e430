package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/cycle"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/health"
)

const (
	// askLimit is short, so that a page still loads while Temporal is down.
	askLimit = 2 * time.Second
	// scheduleLimit is for a Temporal that has just answered. It asks a workflow for each schedule, which is slow on a busy machine.
	scheduleLimit = 10 * time.Second
)

const findOutage = "Start the service that does not answer, or restart `nightlearn up`. `nightlearn doctor` checks each one."

// LoopHealth checks each link of the loop.
func (s *Service) LoopHealth(ctx context.Context, p *db.Project) (wire.LoopHealth, error) {
	brief, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()

	// With a full disk the other links are not checked, because checking them writes alerts.
	errReady := s.Ready(brief)
	if errors.Is(errReady, model.ErrNoRoom) {
		disk := wire.Link{Name: "disk", State: health.Broken, Detail: "Nothing can be stored: " + errReady.Error() + ".", Remedy: health.MakeRoom}
		return wire.LoopHealth{Links: []wire.Link{disk}}, nil
	}

	forSchedules := brief
	if errReady == nil || errors.Is(errReady, cycle.ErrNoWorker) {
		forSchedules, cancel = context.WithTimeout(ctx, scheduleLimit)
		defer cancel()
	}
	schedules := s.scheduleLink(forSchedules)

	alerts, vitals, err := syncAlerts(ctx, p)
	if err != nil {
		return wire.LoopHealth{}, err
	}

	loop := health.Loop{Now: time.Now(), Vitals: vitals, Alerts: alerts, DreamsOff: s.Settings.Dream.Proposer == "off"}
	links := append(loop.Links(), s.workerLink(errReady), schedules)
	closing := !slices.ContainsFunc(links, func(l wire.Link) bool { return l.State == health.Broken })
	result := wire.LoopHealth{Closing: closing, Links: links}
	for _, add := range s.OnHealth {
		err = errors.Join(err, add(ctx, p, &result))
	}
	return result, err
}

// WorkerLink says whether cycles and goals can go on and, if not, which part is missing.
func (s *Service) WorkerLink(ctx context.Context) wire.Link {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	return s.workerLink(s.Ready(ctx))
}

// workerLink puts into words what Ready has returned.
func (s *Service) workerLink(err error) wire.Link {
	link := wire.Link{Name: "worker", State: health.Broken}
	switch {
	case err == nil:
		link.State, link.Detail = health.OK, "A worker is polling task queue "+s.Settings.Temporal.TaskQueue+"."
	case errors.Is(err, cycle.ErrNoWorker):
		link.Detail, link.Remedy = "No cycle or goal can go on: "+err.Error()+".", "Start `nightlearn worker`, or restart `nightlearn up`."
	case errors.Is(err, model.ErrNoRoom):
		link.Detail, link.Remedy = "No cycle or goal can go on: "+err.Error()+".", health.MakeRoom
	default:
		link.Detail, link.Remedy = "No cycle or goal can go on: "+err.Error()+".", findOutage
	}
	return link
}

func (s *Service) scheduleLink(ctx context.Context) wire.Link {
	link := wire.Link{Name: "schedules", State: health.Broken}
	if s.Unscheduled {
		link.State = health.Off
		link.Detail = "The demo starts its cycles by hand."
		return link
	}

	var on []string
	for _, name := range model.Without([]string{"nightly", "idle"}, map[string]string{"time": "idle", "idle": "nightly"}[s.Settings.Schedule.Mode]) {
		schedule, err := s.Cycles.Workflows.Schedule(ctx, name)
		if err != nil {
			link.Detail = "They cannot be read: " + err.Error() + "."
			link.Remedy = findOutage
			return link
		} else if !schedule.Paused {
			on = append(on, name+" "+schedule.When)
		}
	}

	if len(on) == 0 {
		link.Detail = "They are paused."
		link.Remedy = "Run `nightlearn schedule resume`."
	} else {
		link.State = health.OK
		link.Detail = "On: " + strings.Join(on, "; ") + "."
	}
	return link
}

// Ready returns nil once a cycle could run.
func (s *Service) Ready(ctx context.Context) error {
	if err := s.checkRoom(ctx); err != nil {
		return model.Errorf(model.ErrUnavailable, "%w", err)
	}

	attended, err := s.Pool.Attended(ctx, s.Settings.Temporal.TaskQueue)
	if err != nil {
		return model.Errorf(model.ErrUnavailable, "PostgreSQL does not answer: %w", err)
	}
	return s.Cycles.Workflows.CheckWorker(ctx, attended)
}

func (s *Service) checkRoom(ctx context.Context) error {
	if s.CheckDisk != nil {
		if err := s.CheckDisk(); err != nil {
			return err
		}
	}

	err := s.Pool.CheckRoom(ctx)
	if err != nil && !errors.Is(err, model.ErrNoRoom) {
		return fmt.Errorf("PostgreSQL does not answer: %w", err)
	}
	return err
}
