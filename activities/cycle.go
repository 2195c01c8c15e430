package activities

import (
	"context"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Cycle identifies a cycle and says what was asked of it.
type Cycle struct {
	Project   string       `json:"project,omitempty"`
	AgentType string       `json:"agentType,omitempty"`
	ID        string       `json:"cycleId,omitempty"`
	Trigger   wire.Trigger `json:"trigger,omitempty"`
	// Dream is set when a person asked for a dream, which then happens even without new runs.
	Dream *wire.DreamRequest `json:"dream,omitempty"`
}

// Opening carries the settings that the workflow needs, since it may not read them itself.
type Opening struct {
	Budget time.Duration `json:"budget"`
	// From is the phase to begin with, if not the first.
	From             wire.PhaseName `json:"from,omitempty"`
	SearchAttributes bool           `json:"searchAttributes"`
	// Goals are pursued after the phases.
	Goals []string `json:"goals,omitempty"`
}

// BeginCycle lists the cycle, and fixes which runs it covers.
func (a *Activities) BeginCycle(ctx context.Context, c Cycle) (Opening, error) {
	opening := Opening{Budget: a.Settings.Schedule.MaxDuration, SearchAttributes: a.SearchAttributes}
	project := a.Store.Project(c.Project)
	if err := cycle.Queue(ctx, project, c.ID, c.Trigger, capture.CleanID(c.AgentType)); err != nil {
		return opening, classify(ctx, err)
	}
	if c.Trigger == wire.Nightly && slices.Contains(a.projectsWithGoals(ctx), c.Project) {
		opening.Goals = a.Settings.Plans.NightlyGoals
	}

	wokenIn, err := cycle.Begin(ctx, project, c.ID, activity.GetInfo(ctx).WorkflowExecution.RunID)
	// Short naps that always began with the newest runs might never reach the later phases.
	if c.Trigger == wire.Idle {
		opening.From = wokenIn
	}
	return opening, classify(ctx, err)
}

// Ending is how a cycle ended.
type Ending struct {
	Status  wire.CycleStatus `json:"status"`
	WokenBy *wire.Wake       `json:"wokenBy,omitempty"`
	Error   string           `json:"error,omitempty"`
}

// EndCycle records the ending.
func (a *Activities) EndCycle(ctx context.Context, c Cycle, end Ending) error {
	const most = 2000
	if w := end.WokenBy; w != nil {
		w.AgentID = model.Shorten(capture.CleanID(w.AgentID), most)
		w.Reason = model.Shorten(capture.Clean(w.Reason), most)
	}
	return classify(ctx, cycle.End(ctx, a.Store.Project(c.Project), c.ID, end.Status, end.WokenBy, capture.Clean(end.Error)))
}
