package cycle

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
)

// Worker does the work of cycles. Its exported methods are what the activities call.
type Worker struct {
	Settings *config.Config
	Pool     *db.Pool
	Embedder embedding.Embedder
	Lessons  *lesson.Service
	// Tables are swept in N3.
	Tables *table.Set
	// SearchAttributes says whether Temporal's namespace has Nightlearn's search attributes.
	SearchAttributes bool

	Extensions
}

// Request identifies a cycle and says what was asked of it.
type Request struct {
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
func (wk *Worker) BeginCycle(ctx context.Context, c Request, workflowRun string) (Opening, error) {
	opening := Opening{Budget: wk.Settings.Schedule.MaxDuration, SearchAttributes: wk.SearchAttributes}
	project := wk.Pool.Project(c.Project)
	if err := queue(ctx, project, c.ID, c.Trigger, capture.CleanID(c.AgentType)); err != nil {
		return opening, err
	}
	if c.Trigger == wire.Nightly && wk.GoalsOf != nil {
		opening.Goals = wk.GoalsOf(c.Project)
	}

	wokenIn, err := begin(ctx, project, c.ID, workflowRun)
	// Short naps that always began with the newest runs might never reach the later phases.
	if c.Trigger == wire.Idle {
		opening.From = wokenIn
	}
	return opening, err
}

// Ending is how a cycle ended.
type Ending struct {
	Status  wire.CycleStatus `json:"status"`
	WokenBy *wire.Wake       `json:"wokenBy,omitempty"`
	Error   string           `json:"error,omitempty"`
}

// EndCycle records the ending.
func (wk *Worker) EndCycle(ctx context.Context, c Request, end Ending) error {
	const most = 2000
	if w := end.WokenBy; w != nil {
		w.AgentID = model.Shorten(capture.CleanID(w.AgentID), most)
		w.Reason = model.Shorten(capture.Clean(w.Reason), most)
	}
	return End(ctx, wk.Pool.Project(c.Project), c.ID, end.Status, end.WokenBy, capture.Clean(end.Error))
}
