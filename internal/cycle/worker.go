package cycle

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/nightlearn/nightlearn/internal/run/trail"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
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
	// Ended is set for a cycle that was taken out of the queue.
	Ended *Ending `json:"ended,omitempty"`
}

// BeginCycle lists the cycle, and fixes which runs it covers.
func (wk *Worker) BeginCycle(ctx context.Context, c Request, workflowRun string) (Opening, error) {
	opening := Opening{Budget: wk.Settings.Schedule.MaxDuration, SearchAttributes: wk.SearchAttributes}
	project := wk.Pool.Project(c.Project)
	if err := queue(ctx, project, c.ID, c.Trigger, capture.CleanID(c.AgentType)); err != nil {
		return opening, err
	}
	if listed, err := Load(ctx, project, c.ID); err != nil || listed.Status == wire.Woken {
		opening.Ended = &Ending{Status: listed.Status, WokenBy: listed.WokenBy}
		return opening, err
	}

	if c.Trigger == wire.Nightly && wk.GoalsOf != nil {
		opening.Goals = wk.GoalsOf(c.Project)
	}

	wokenIn, err := begin(ctx, project, c.ID, workflowRun)
	// An idle cycle goes on with the phase that was interrupted. If each began with N1, short ones might never reach the later phases.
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

// Extensions are the places where other features join in a cycle. They add themselves when the process starts.
type Extensions struct {
	// OnDerive runs in N1, for new runs and for those that are derived again.
	OnDerive []func(batch []Derived) Saving
	// OnDigest runs in N1, in the transaction that takes some runs in.
	OnDigest []func(ctx context.Context, tx *db.Project, runs []*model.Run) error
	// BeforeReplay runs in N2, and may mark which runs are surprising. It gets Runs.
	BeforeReplay []Extension
	// AfterReplay runs in N2. It gets Runs, Replayed and Random.
	AfterReplay []Extension
	// AfterMining runs at the end of N2. It gets Runs, Topics and Ledger.
	AfterMining []Extension
	// AfterAdmitting runs in N3. It gets the Ledger.
	AfterAdmitting []Extension
	// AfterConsolidating runs in N3, each in checkpoints of its own, and so may take long. It gets the Ledger and the Trigger.
	AfterConsolidating []Extension

	// OnNight runs once a night, before any project's cycle.
	OnNight []func(ctx context.Context, pool *db.Pool) error
	// NightlyProjects name the projects that have work at night even without new runs.
	NightlyProjects []func() []string
	// GoalsOf returns the goals that a project's nightly cycle pursues after its phases.
	GoalsOf func(project string) []string
}

// Derived is what N1 makes of a stored run.
type Derived struct {
	Record *model.Record
	// Revision is the record's, or 0 if it is being derived again.
	Revision int
	Run      *model.Run
	Trail    *trail.Trail
}

// Saving stores what a feature has worked out, in the checkpoint's transaction.
type Saving func(ctx context.Context, tx *db.Project) error

// Extension is another feature's part of a checkpoint.
type Extension func(ctx context.Context, cp *Checkpoint, m Material) error

// Material is what a phase has at hand when it calls an extension.
type Material struct {
	// Runs are the new runs, with the history behind them. Replayed are those picked for replay.
	Runs, Replayed []*model.Run
	Topics         []model.Topic
	Ledger         *lifecycle.Ledger
	Trigger        wire.Trigger
	// Random is seeded by the project's progress, so that a retry draws the same.
	Random *rand.Rand
}

func extend(ctx context.Context, cp *Checkpoint, extensions []Extension, m Material) error {
	for _, extension := range extensions {
		if err := extension(ctx, cp, m); err != nil {
			return err
		}
	}
	return nil
}
