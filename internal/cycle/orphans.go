package cycle

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

// An orphan is work that the database lists as running although its workflow is gone, as after a termination.
const (
	// OrphanAge is how long work runs before a look at it also asks Temporal whether its workflow is still there.
	OrphanAge = 10 * time.Second
	// Orphaned is the reason that is recorded for an orphan.
	Orphaned = "its workflow ended without a result"
	// AskLimit is for asking Temporal. While it does not answer, the database is believed.
	AskLimit = time.Second
)

// EndOrphans marks as failed the cycles of at least some age whose workflow is gone.
func (s *Service) EndOrphans(ctx context.Context, p *db.Project, age time.Duration) error {
	ids, err := runningCycles(ctx, p, age)
	if err != nil || len(ids) == 0 {
		return err
	}

	brief, cancel := context.WithTimeout(ctx, AskLimit)
	defer cancel()
	asleep, errAsk := s.Workflows.Asleep(brief, p.Name)
	if gone := errAsk == nil && !asleep; !gone {
		return nil
	}

	for _, id := range ids {
		if err := End(ctx, p, id, wire.Failed, nil, Orphaned); err != nil {
			return err
		}
	}
	return nil
}
