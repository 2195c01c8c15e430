package service

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
)

const (
	// orphanAge is how long a cycle runs before a look at it also asks Temporal whether its workflow is still there.
	orphanAge = 10 * time.Second
	// askLimit is brief. While Temporal does not answer, things are as the database has them.
	askLimit = time.Second

	orphaned = "its workflow ended without a result"
)

// endOrphanedCycles marks as failed the cycles of at least some age whose workflow is gone, as when it was terminated.
func (p *Project) endOrphanedCycles(ctx context.Context, age time.Duration) error {
	ids, err := p.db.RunningCycles(ctx, age)
	if err != nil || len(ids) == 0 {
		return err
	}

	brief, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	asleep, errAsk := p.starter.Asleep(brief, p.db.Name)
	if gone := errAsk == nil && !asleep; !gone {
		return nil
	}

	for _, id := range ids {
		if err := p.db.EndCycle(ctx, id, wire.Failed, nil, orphaned); err != nil {
			return err
		}
	}
	return nil
}

// endOrphanedPursuits does the same for pursuits, and withdraws their open steps.
func (p *Project) endOrphanedPursuits(ctx context.Context) error {
	open, err := p.db.OpenPursuits(ctx)
	if err != nil {
		return err
	}

	brief, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()

	for id, workflowID := range open {
		running, errAsk := p.starter.Pursuing(brief, id, workflowID)
		if gone := errAsk == nil && !running; !gone {
			continue
		}
		if err := p.db.SetPursuitStatus(ctx, id, "failed", orphaned); err != nil {
			return err
		}
	}

	return nil
}
