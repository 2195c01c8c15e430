package cycle

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// Status says where learning stands, for the project or one agent type.
func (s *Service) Status(ctx context.Context, p *db.Project, agentType string) (wire.LearningStatus, error) {
	status, err := loadStatus(ctx, p, agentType)
	if err != nil {
		return status, err
	}

	status.Warnings = []string{}
	if s.Embedder.Name() == (embedding.Lexical{}).Name() {
		status.Warnings = append(status.Warnings, embedding.LexicalWarning)
	}
	if status.Embedder != "" && status.Embedder != s.Embedder.Name() {
		status.Warnings = append(status.Warnings, fmt.Sprintf("the stored vectors are from %s and the API uses %s: "+
			"recall ignores meaning until a worker with the same embedder has run a cycle", status.Embedder, s.Embedder.Name()))
	}

	cycles, err := list(ctx, p, db.Window{Limit: 1}, agentType)
	if len(cycles.Items) > 0 {
		status.LastCycle = &cycles.Items[0]
	}
	return status, err
}

// Switch turns learning on or off. Runs are still captured, and lessons still served.
func (s *Service) Switch(ctx context.Context, p *db.Project, to wire.Switch) (wire.LearningStatus, error) {
	if err := setEnabled(ctx, p, capture.CleanID(to.AgentType), to.Enabled); err != nil {
		return wire.LearningStatus{}, err
	}
	return s.Status(ctx, p, "")
}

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
