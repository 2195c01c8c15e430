package service

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
	"github.com/nightlearn/nightlearn/starter"
)

const pollFirst, pollAtMost = 20 * time.Millisecond, 200 * time.Millisecond

// Sleep starts a cycle by hand, or queues it behind the running one.
func (p *Project) Sleep(ctx context.Context, r wire.CycleRequest) (wire.Cycle, error) {
	cycle, err := p.startCycle(ctx, capture.CleanID(r.AgentType), nil)
	for pause := pollFirst; r.Wait && err == nil && cycle.Status == wire.Running; pause = min(pause+pause/8, pollAtMost) {
		err = throttle.Sleep(ctx, pause)
		if err == nil {
			cycle, err = p.Cycle(ctx, cycle.ID)
		}
	}
	return cycle, err
}

// Dream starts a cycle whose REM phase runs even without new runs.
func (p *Project) Dream(ctx context.Context, r wire.DreamRequest) (wire.Cycle, error) {
	r.About = capture.Clean(r.About)
	return p.startCycle(ctx, "", &r)
}

// startCycle tells Temporal before it lists the cycle, so that a crash between the two leaves no cycle that nothing runs.
func (p *Project) startCycle(ctx context.Context, agentType string, dream *wire.DreamRequest) (wire.Cycle, error) {
	id := uuid.Must(uuid.NewV7()).String()
	if err := p.starter.Sleep(ctx, p.db.Name, id, agentType, dream); err != nil {
		return wire.Cycle{}, err
	}
	if err := cycle.Queue(ctx, p.db, id, wire.Manual, agentType); err != nil {
		return wire.Cycle{}, err
	}
	return cycle.Load(ctx, p.db, id)
}

// Cycle returns a cycle. One whose workflow was terminated is marked as failed here, since nothing else would.
func (p *Project) Cycle(ctx context.Context, id string) (wire.Cycle, error) {
	listed, err := cycle.Load(ctx, p.db, id)
	if err != nil || listed.Status != wire.Running || time.Since(listed.CreatedAt) < orphanAge {
		return listed, err
	}

	if err := p.endOrphanedCycles(ctx, orphanAge); err != nil {
		return listed, err
	}
	return cycle.Load(ctx, p.db, id)
}

// Cycles lists cycles.
func (p *Project) Cycles(ctx context.Context, w Window, agentType string) (wire.Page[wire.Cycle], error) {
	if err := p.endOrphanedCycles(ctx, orphanAge); err != nil {
		return wire.Page[wire.Cycle]{}, err
	}
	return cycle.List(ctx, p.db, w, agentType)
}

// WorkflowURL opens a cycle in Temporal's Web UI, when its WorkflowRun is added. It is empty if no UI is known.
func (p *Project) WorkflowURL() string {
	if p.settings.Temporal.UI == "" {
		return ""
	}
	return strings.TrimSuffix(p.settings.Temporal.UI, "/") + p.starter.CyclePath(p.db.Name)
}

// Wake ends the running cycle, if there is one, and the runner's work.
func (p *Project) Wake(ctx context.Context, wake wire.Wake) (wire.WakeResult, error) {
	capture.CleanAll(&wake.AgentID, &wake.Reason)
	wasAsleep, err := p.starter.Wake(ctx, p.db.Name, wake)
	if err == nil && !wasAsleep {
		err = p.endOrphanedCycles(ctx, 0)
	}
	if err != nil {
		return wire.WakeResult{}, err
	}

	stopped, err := p.stopRunner(ctx, wokenBy(ctx, wake))
	return wire.WakeResult{WasAsleep: wasAsleep, Stopped: stopped}, err
}

// wokenBy says who woke the project: the caller's token, and whatever the caller says of itself.
func wokenBy(ctx context.Context, wake wire.Wake) string {
	caller, _ := CallerOf(ctx)
	return "woken by " + strings.Join(model.Without([]string{caller.Name, wake.AgentID, wake.Reason}, ""), ", ") + "; `plan resume` goes on with it"
}

// wakeNaps ends every idle cycle, since the machine is needed. It does not hold up the task that needs it.
func (s *Service) wakeNaps(ctx context.Context, wake wire.Wake) {
	if !s.waking.TryLock() {
		return
	}
	ctx = context.WithoutCancel(ctx)
	go func() {
		defer s.waking.Unlock()
		projects, err := cycle.Napping(ctx, s.store)
		for _, project := range projects {
			_, errWake := s.starter.Wake(ctx, project, wake)
			err = errors.Join(err, errWake)
		}

		if err != nil {
			slog.Warn("could not wake an idle cycle", "error", err)
		}
	}()
}

// Schedules describes the schedules.
func (s *Service) Schedules(ctx context.Context) (wire.Page[wire.Schedule], error) {
	var all []wire.Schedule
	for _, name := range starter.ScheduleNames() {
		schedule, err := s.starter.Schedule(ctx, name)
		if err != nil {
			return wire.Page[wire.Schedule]{}, err
		}
		all = append(all, schedule)
	}
	return whole(all, nil)
}

// OperateSchedule pauses, resumes or triggers a schedule.
func (s *Service) OperateSchedule(ctx context.Context, name, operation string) (schedule wire.Schedule, err error) {
	if operation == "trigger" && name == string(wire.Nightly) {
		if err := access.Grant(ctx, s.store, access.NightPermit, s.settings.Schedule.MaxDuration); err != nil {
			return schedule, err
		}
	}

	if operation == "trigger" {
		err = s.starter.Trigger(ctx, name)
	} else {
		err = s.starter.Pause(ctx, name, operation == "pause")
	}
	if err != nil {
		return schedule, err
	}
	return s.starter.Schedule(ctx, name)
}
