package lesson

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// replayNights is how many nights a replay spreads over a history.
const replayNights = 20

// Replay says how many of the mistakes that came round again would have had a lesson by then. It changes nothing.
func (s *Service) Replay(ctx context.Context, p *db.Project) (wire.Replay, error) {
	conversations, err := s.latestConversations(ctx, p, s.Settings.Learning.HistoryRuns)
	if err != nil {
		return wire.Replay{}, err
	}
	return recovery.Replay(ctx, conversations, replayNights, s.Settings.Learning.MinSupport)
}

// latestConversations reads the latest runs of each task type that a cycle has taken in.
func (s *Service) latestConversations(ctx context.Context, p *db.Project, runsPerType int) ([]*mining.Conversation, error) {
	last, err := run.LastOrdinal(ctx, p)
	if err != nil {
		return nil, err
	}

	runs, err := run.History(ctx, p, last, last, runsPerType)
	return mining.NewHistory(runs).Conversations(), err
}
