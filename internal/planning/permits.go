package planning

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

// requireOpenPursuit accepts a pursuit that is listed with the same goal and has not ended, or one of the night's goals.
func (wk *Worker) requireOpenPursuit(ctx context.Context, p Goal) error {
	if !wk.NeedsPermits {
		return nil
	}

	listed, err := loadPursuit(ctx, wk.Pool.Project(p.Project), p.ID)
	if errors.Is(err, model.ErrNotFound) {
		if len(p.Goal) > 0 || !slices.Contains(wk.Settings.Plans.NightlyGoals, p.GoalName) {
			return access.ErrNotPermitted
		}
		return wk.RequirePermit(ctx, access.NightPermit)
	}

	asked := listed.Request
	if err == nil && (listed.Ended() || asked.GoalName != p.GoalName || asked.DryRun != p.DryRun || !reflect.DeepEqual(asked.Goal, p.Goal)) {
		return access.ErrNotPermitted
	}
	return err
}
