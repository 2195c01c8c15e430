package cycle

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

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
