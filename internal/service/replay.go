package service

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// replayNights is how many nights a replay spreads over a history.
const replayNights = 20

// Replay says how many of the mistakes that came round again would have had a lesson by then. It changes nothing.
func (p *Project) Replay(ctx context.Context) (wire.Replay, error) {
	conversations, err := p.latestConversations(ctx, p.settings.Learning.HistoryRuns)
	if err != nil {
		return wire.Replay{}, err
	}
	return recovery.Replay(ctx, conversations, replayNights, p.settings.Learning.MinSupport)
}

// latestConversations reads the latest runs of each task type that a cycle has taken in.
func (p *Project) latestConversations(ctx context.Context, runsPerType int) ([]*mining.Conversation, error) {
	last, err := run.LastOrdinal(ctx, p.db)
	if err != nil {
		return nil, err
	}

	runs, err := run.History(ctx, p.db, last, last, runsPerType)
	return mining.NewHistory(runs).Conversations(), err
}
