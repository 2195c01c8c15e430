package rehearsal

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

func (wk *Worker) requireRunningRehearsal(ctx context.Context, r Ref) error {
	if !wk.NeedsPermits {
		return nil
	}

	listed, err := load(ctx, wk.Pool.Project(r.Project), r.ID)
	if err == nil && listed.Status != wire.RehearsalRunning {
		return access.ErrNotPermitted
	}
	return err
}

// requireSearch accepts a search for scenarios that a person asked for, or that a running rehearsal needs.
func (wk *Worker) requireSearch(ctx context.Context, project string) error {
	running, err := runningRehearsals(ctx, wk.Pool.Project(project), 0)
	if err != nil || len(running) > 0 {
		return err
	}
	return wk.RequirePermit(ctx, access.SearchPermit(project))
}
