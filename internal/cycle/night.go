package cycle

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/sys/calendar"
)

// NightClaim says whether a firing of the nightly schedule goes ahead.
type NightClaim struct {
	Granted bool `json:"granted"`
	// ByHand marks a trigger from a person, which takes no date and ignores the minimum interval.
	ByHand bool   `json:"byHand"`
	Date   string `json:"date"`
}

// ClaimNight grants each local date to one firing. The date is today's and not the scheduled one,
// so that nights missed while the machine was off are caught up once.
func (wk *Worker) ClaimNight(ctx context.Context, scheduled time.Time, workflowID string) (NightClaim, error) {
	nights, err := calendar.New(wk.Settings.Schedule)
	if err != nil {
		return NightClaim{}, err
	}

	claim := NightClaim{Granted: true, ByHand: !nights.IsStart(scheduled), Date: nights.Date(time.Now())}
	if !claim.ByHand {
		claim.Granted, err = ClaimNight(ctx, wk.Pool, claim.Date, workflowID)
	}
	if err != nil || !claim.Granted {
		return claim, err
	}

	for _, chore := range wk.OnNight {
		if err := chore(ctx, wk.Pool); err != nil {
			return claim, err
		}
	}

	// Anyone who can use Temporal can claim a night. So its goals are permitted only when the schedule was really due.
	isDue := !claim.ByHand && wk.Settings.Schedule.Mode != "idle" && scheduled.Before(time.Now()) && nights.Date(scheduled) == claim.Date
	if isDue {
		err = access.Grant(ctx, wk.Pool, access.NightPermit, wk.Settings.Schedule.MaxDuration)
	}
	return claim, err
}

// DueRequest asks for the next projects, by name, that have something to do.
type DueRequest struct {
	Idle   bool   `json:"idle,omitempty"`
	ByHand bool   `json:"byHand,omitempty"`
	After  string `json:"after,omitempty"`
	Limit  int    `json:"limit"`
}

// DueProjects lists them.
func (wk *Worker) DueProjects(ctx context.Context, r DueRequest) ([]string, error) {
	query := DueQuery{Idle: r.Idle, After: r.After, Limit: r.Limit, RunDays: wk.Settings.Retention.RunDays}
	if !r.Idle {
		for _, projects := range wk.NightlyProjects {
			query.Always = append(query.Always, projects()...)
		}
	}
	if !r.ByHand {
		query.MinInterval = wk.Settings.Schedule.MinInterval
	}
	return Due(ctx, wk.Pool, query)
}

// OperateSchedule pauses, resumes or triggers a schedule.
func (s *Service) OperateSchedule(ctx context.Context, name, operation string) (schedule wire.Schedule, err error) {
	if operation == "trigger" && name == string(wire.Nightly) {
		if err := access.Grant(ctx, s.Pool, access.NightPermit, s.Settings.Schedule.MaxDuration); err != nil {
			return schedule, err
		}
	}

	if operation == "trigger" {
		err = s.Workflows.Trigger(ctx, name)
	} else {
		err = s.Workflows.Pause(ctx, name, operation == "pause")
	}
	if err != nil {
		return schedule, err
	}
	return s.Workflows.Schedule(ctx, name)
}
