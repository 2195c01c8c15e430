// Package cycle runs and records sleep cycles. Its Service answers requests about them, and its Worker does their phases.
package cycle

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// Workflows starts and steers the workflows of cycles, and their schedules.
type Workflows interface {
	Sleep(ctx context.Context, c Request) error
	Wake(ctx context.Context, project string, wake wire.Wake) (wasAsleep bool, err error)
	Asleep(ctx context.Context, project string) (bool, error)
	CyclePath(project string) string

	Schedules(ctx context.Context) ([]wire.Schedule, error)
	Schedule(ctx context.Context, name string) (wire.Schedule, error)
	Trigger(ctx context.Context, name string) error
	Pause(ctx context.Context, name string, paused bool) error
	CheckWorker(ctx context.Context, attended bool) error
}

// ErrNoWorker is wrapped by CheckWorker when Temporal answers, and only the worker is missing.
var ErrNoWorker = errors.New("no worker is polling")

// Service is safe for concurrent use.
type Service struct {
	Settings  *config.Config
	Pool      *db.Pool
	Embedder  embedding.Embedder
	Workflows Workflows
	// OnWake lets other features stop their work when the project is woken. Each counts what it stopped.
	OnWake []func(ctx context.Context, p *db.Project, reason string) (stopped int, err error)

	// waking is held while WakeNaps is at work.
	waking sync.Mutex
}

const pollFirst, pollAtMost = 20 * time.Millisecond, 200 * time.Millisecond

// Start starts a cycle by hand, or queues it behind the running one.
func (s *Service) Start(ctx context.Context, p *db.Project, r wire.CycleRequest) (wire.Cycle, error) {
	cycle, err := s.startCycle(ctx, p, capture.CleanID(r.AgentType), nil)
	for pause := pollFirst; r.Wait && err == nil && cycle.Status == wire.Running; pause = min(pause+pause/8, pollAtMost) {
		err = throttle.Sleep(ctx, pause)
		if err == nil {
			cycle, err = s.Show(ctx, p, cycle.ID)
		}
	}
	return cycle, err
}

// Dream starts a cycle whose REM phase runs even without new runs.
func (s *Service) Dream(ctx context.Context, p *db.Project, r wire.DreamRequest) (wire.Cycle, error) {
	r.About = capture.Clean(r.About)
	return s.startCycle(ctx, p, "", &r)
}

// startCycle tells Temporal before it lists the cycle, so that a crash between the two leaves no cycle that nothing runs.
func (s *Service) startCycle(ctx context.Context, p *db.Project, agentType string, dream *wire.DreamRequest) (wire.Cycle, error) {
	id := uuid.Must(uuid.NewV7()).String()
	if err := s.Workflows.Sleep(ctx, Request{Project: p.Name, ID: id, AgentType: agentType, Trigger: wire.Manual, Dream: dream}); err != nil {
		return wire.Cycle{}, err
	}
	if err := queue(ctx, p, id, wire.Manual, agentType); err != nil {
		return wire.Cycle{}, err
	}
	return Load(ctx, p, id)
}

// Show returns a cycle. One whose workflow was terminated is marked as failed here, since nothing else would.
func (s *Service) Show(ctx context.Context, p *db.Project, id string) (wire.Cycle, error) {
	listed, err := Load(ctx, p, id)
	if err != nil || listed.Status != wire.Running || time.Since(listed.CreatedAt) < OrphanAge {
		return listed, err
	}

	if err := s.EndOrphans(ctx, p, OrphanAge); err != nil {
		return listed, err
	}
	return Load(ctx, p, id)
}

// Cancel takes a cycle out of the queue. Doing so twice is no error.
func (s *Service) Cancel(ctx context.Context, p *db.Project, id string) (wire.Cycle, error) {
	if err := endQueued(ctx, p, id); err != nil {
		return wire.Cycle{}, err
	}

	listed, err := Load(ctx, p, id)
	if err == nil && listed.WorkflowRun != "" {
		return listed, model.Errorf(model.ErrConflict, "cycle %s has begun, so it is no longer in the queue; a wake ends a running cycle", id)
	}
	return listed, err
}

// List lists cycles.
func (s *Service) List(ctx context.Context, p *db.Project, w db.Window, agentType string) (wire.Page[wire.Cycle], error) {
	if err := s.EndOrphans(ctx, p, OrphanAge); err != nil {
		return wire.Page[wire.Cycle]{}, err
	}
	return list(ctx, p, w, agentType)
}

// WorkflowURL opens a cycle in Temporal's Web UI, when its WorkflowRun is added. It is empty if no UI is known.
func (s *Service) WorkflowURL(p *db.Project) string {
	if s.Settings.Temporal.UI == "" {
		return ""
	}
	return strings.TrimSuffix(s.Settings.Temporal.UI, "/") + s.Workflows.CyclePath(p.Name)
}

// Wake ends the running cycle, if there is one, and the runner's work.
func (s *Service) Wake(ctx context.Context, p *db.Project, wake wire.Wake) (wire.WakeResult, error) {
	capture.CleanAll(&wake.AgentID, &wake.Reason)
	wasAsleep, err := s.Workflows.Wake(ctx, p.Name, wake)
	if err == nil && !wasAsleep {
		err = s.EndOrphans(ctx, p, 0)
	}
	if err != nil {
		return wire.WakeResult{}, err
	}

	result := wire.WakeResult{WasAsleep: wasAsleep}
	for _, stop := range s.OnWake {
		stopped, errStop := stop(ctx, p, wokenBy(ctx, wake))
		result.Stopped += stopped
		err = errors.Join(err, errStop)
	}
	return result, err
}

// wokenBy says who woke the project: the caller's token, and whatever the caller says of itself.
func wokenBy(ctx context.Context, wake wire.Wake) string {
	caller, _ := access.CallerOf(ctx)
	return "woken by " + strings.Join(model.Without([]string{caller.Name, wake.AgentID, wake.Reason}, ""), ", ") + "; `plan resume` goes on with it"
}

// WakeNaps ends the idle cycles of all projects, because an agent has begun to work. It returns at once, and wakes them in the background.
func (s *Service) WakeNaps(ctx context.Context, wake wire.Wake) {
	if !s.waking.TryLock() {
		return
	}
	ctx = context.WithoutCancel(ctx)
	go func() {
		defer s.waking.Unlock()
		projects, err := napping(ctx, s.Pool)
		for _, project := range projects {
			_, errWake := s.Workflows.Wake(ctx, project, wake)
			err = errors.Join(err, errWake)
		}

		if err != nil {
			slog.Warn("could not wake an idle cycle", "error", err)
		}
	}()
}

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

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "cycles", Forgotten: table.HasText, Working: `status = 'running'`, Expires: table.Expiry{After: table.MetricDays, Since: "ended_at"}},
	{Name: "phases", Forgotten: table.HasText},
	{Name: "agents", Forgotten: table.HasText, Expires: table.Expiry{After: table.RunDays, Since: "seen_at", Only: `NOT profile ? 'capabilities'`}},
	{Name: "disabled_agents", Forgotten: table.HasText},
}
