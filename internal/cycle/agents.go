package cycle

import (
	"cmp"
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// Register adds an agent, or replaces its profile.
func Register(ctx context.Context, p *db.Project, id string, profile wire.Profile) (wire.Agent, error) {
	return saveAgent(ctx, p, capture.CleanID(id), wire.Profile{
		AgentType: capture.CleanID(profile.AgentType), Capabilities: capture.CleanList(profile.Capabilities),
		Frameworks: capture.CleanList(profile.Frameworks), TaskTypes: capture.CleanList(profile.TaskTypes),
	})
}

// MarkBusy marks an agent as working, which wakes idle cycles and holds off new ones.
func (s *Service) MarkBusy(ctx context.Context, p *db.Project, id string, busy wire.Busy) (wire.Agent, error) {
	lasts := s.Settings.Idle.BusyFor
	if busy.Seconds > 0 {
		lasts = time.Duration(busy.Seconds) * time.Second
	}

	agent, err := saveBusy(ctx, p, capture.CleanID(id), capture.CleanID(cmp.Or(busy.AgentType, id)), lasts)
	if err == nil {
		s.WakeNaps(ctx, wire.Wake{AgentID: agent.ID, Reason: "it began a task"})
	}
	return agent, err
}

// MarkIdle takes an agent's busy mark away.
func MarkIdle(ctx context.Context, p *db.Project, id string) (wire.Agent, error) {
	return saveBusy(ctx, p, capture.CleanID(id), capture.CleanID(id), 0)
}
