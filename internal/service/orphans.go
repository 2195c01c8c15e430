package service

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/planning"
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
	ids, err := cycle.RunningCycles(ctx, p.db, age)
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
		if err := cycle.End(ctx, p.db, id, wire.Failed, nil, orphaned); err != nil {
			return err
		}
	}
	return nil
}

// endOrphanedPursuits does the same for pursuits, and withdraws their open steps.
func (p *Project) endOrphanedPursuits(ctx context.Context) error {
	open, err := planning.OpenPursuits(ctx, p.db)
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
		if err := planning.SetPursuitStatus(ctx, p.db, id, "failed", orphaned); err != nil {
			return err
		}
	}

	return nil
}
