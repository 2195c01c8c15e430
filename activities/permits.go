package activities

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
)

// Whoever can use Temporal can have any activity called with any arguments. Where other accounts can, an activity that runs
// a command or an agent first looks in the database, which they cannot reach, for Nightlearn's own request.

var errNotPermitted = model.Errorf(model.ErrInvalid, "other accounts can use this Temporal, so work that runs commands must be started through nightlearn")

func (a *Activities) requirePermit(ctx context.Context, permit access.Permit) error {
	if !a.NeedsPermits {
		return nil
	}

	isGranted, err := access.IsGranted(ctx, a.Store, permit)
	if err == nil && !isGranted {
		return errNotPermitted
	}
	return err
}

// requireOpenPursuit accepts a pursuit that is listed with the same goal and has not ended, or one of the night's goals.
func (a *Activities) requireOpenPursuit(ctx context.Context, p Pursuit) error {
	if !a.NeedsPermits {
		return nil
	}

	listed, err := planning.LoadPursuit(ctx, a.Store.Project(p.Project), p.ID)
	if errors.Is(err, model.ErrNotFound) {
		if len(p.Goal) > 0 || !slices.Contains(a.Settings.Plans.NightlyGoals, p.GoalName) {
			return errNotPermitted
		}
		return a.requirePermit(ctx, access.NightPermit)
	}

	asked := listed.Request
	if err == nil && (listed.Ended() || asked.GoalName != p.GoalName || asked.DryRun != p.DryRun || !reflect.DeepEqual(asked.Goal, p.Goal)) {
		return errNotPermitted
	}
	return err
}

func (a *Activities) requireRunningRehearsal(ctx context.Context, r Rehearsal) error {
	if !a.NeedsPermits {
		return nil
	}

	listed, err := rehearsal.Load(ctx, a.Store.Project(r.Project), r.ID)
	if err == nil && listed.Status != wire.RehearsalRunning {
		return errNotPermitted
	}
	return err
}

// requireSearch accepts a search for scenarios that a person asked for, or that a running rehearsal needs.
func (a *Activities) requireSearch(ctx context.Context, project string) error {
	running, err := rehearsal.RunningRehearsals(ctx, a.Store.Project(project), 0)
	if err != nil || len(running) > 0 {
		return err
	}
	return a.requirePermit(ctx, access.SearchPermit(project))
}
