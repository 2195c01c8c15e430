package rehearsal

import (
	"context"
	"errors"
	"path"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/core"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/runner"
)

// Workflows starts and steers the feature's workflows.
type Workflows interface {
	Rehearse(ctx context.Context, project, id string) error
	Rehearsing(ctx context.Context, id string) (bool, error)
	CancelRehearsal(ctx context.Context, id string) error
	FindScenarios(ctx context.Context, project string) (ScenariosFound, error)
	Validate(ctx context.Context, project, lessonID string, wait bool) (wire.SandboxRun, error)
}

// Service answers requests about rehearsals and sandbox validations.
type Service struct {
	*core.Core
	Workflows Workflows
	Worker    *Worker
}

// Worker finds scenarios, and runs agents on them. Its exported methods are what the activities call.
type Worker struct {
	*core.Core
	runner *runner.Runner
}

// Register adds the feature to the core.
func Register(c *core.Core, workflows Workflows) *Service {
	s := &Service{Core: c, Workflows: workflows, Worker: &Worker{Core: c, runner: &runner.Runner{Settings: c.Settings}}}

	c.AddTables(Tables, runner.Tables)
	c.Phases.NightlyProjects = append(c.Phases.NightlyProjects, s.Worker.projectsToRehearse)
	c.Cycles.OnWake = append(c.Cycles.OnWake, s.cancelAll)
	c.Monitor.OnReport = append(c.Monitor.OnReport, func(ctx context.Context, p *db.Project, report *wire.Summary) (err error) {
		report.Rehearsals, err = rehearsalsEndedSince(ctx, p, report.Metrics.From, monitor.Listed)
		return err
	})
	return s
}

// Validate starts a lesson's sandbox validation.
func (s *Service) Validate(ctx context.Context, p *db.Project, id string, wait bool) (run wire.SandboxRun, err error) {
	if _, err := lesson.Show(ctx, p, id); err != nil {
		return run, err
	}
	if err := access.Grant(ctx, s.Pool, access.ValidationPermit(p.Name, id), access.PermitLife); err != nil {
		return run, err
	}
	if run, err = s.Workflows.Validate(ctx, p.Name, id, wait); err != nil {
		return run, err
	}
	run.Pattern, err = lesson.Show(ctx, p, id)
	return run, err
}

// Start starts a rehearsal, goes on with an unfinished one of the same subject, or returns the one that is running.
func (s *Service) Start(ctx context.Context, p *db.Project, r wire.RehearsalRequest) (wire.Rehearsal, error) {
	capture.CleanIDs(&r.PatternID, &r.File)
	subject, err := nameSubject(ctx, p, &r)
	if err != nil {
		return wire.Rehearsal{}, err
	}
	if err := s.endOrphanedRehearsals(ctx, p); err != nil {
		return wire.Rehearsal{}, err
	}

	id, opened, err := open(ctx, p, uuid.Must(uuid.NewV7()).String(), r, subject)
	if err != nil {
		return wire.Rehearsal{}, err
	}
	if opened {
		// If this fails, the rehearsal is soon found to have no workflow.
		if err := s.Workflows.Rehearse(ctx, p.Name, id); err != nil {
			return wire.Rehearsal{}, err
		}
	}
	return load(ctx, p, id)
}

// nameSubject checks what a request names, spells it as it is stored, and returns its description.
func nameSubject(ctx context.Context, p *db.Project, r *wire.RehearsalRequest) (string, error) {
	if (r.PatternID == "") == (r.File == "") {
		return "", model.Errorf(model.ErrInvalid, "give either a lesson's id or a file")
	}
	if r.File != "" {
		r.File = path.Clean(r.File)
		return r.File, checkFileName(r.File)
	}

	pattern, err := lesson.Show(ctx, p, r.PatternID)
	r.PatternID = pattern.ID
	return pattern.Description, err
}

// Show returns a rehearsal with its pairs.
func (s *Service) Show(ctx context.Context, p *db.Project, id string) (wire.Rehearsal, error) {
	if err := s.endOrphanedRehearsals(ctx, p); err != nil {
		return wire.Rehearsal{}, err
	}
	return load(ctx, p, id)
}

// List lists the rehearsals of one lesson or, given "", all of them.
func (s *Service) List(ctx context.Context, p *db.Project, w db.Window, lessonID string) (wire.Page[wire.Rehearsal], error) {
	if err := s.endOrphanedRehearsals(ctx, p); err != nil {
		return wire.Page[wire.Rehearsal]{}, err
	}
	return List(ctx, p, w, capture.CleanID(lessonID))
}

// Cancel stops a rehearsal and its agents.
func (s *Service) Cancel(ctx context.Context, p *db.Project, id string) (wire.Rehearsal, error) {
	listed, err := s.Show(ctx, p, id)
	if err != nil {
		return listed, err
	}
	if listed.Status != wire.RehearsalRunning {
		return listed, model.Errorf(model.ErrConflict, "rehearsal %s is not running: it is %s", id, listed.Status)
	}
	return listed, s.Workflows.CancelRehearsal(ctx, id)
}

// FindScenarios has the worker make scenarios from the project's history, and waits for them.
func (s *Service) FindScenarios(ctx context.Context, p *db.Project) (wire.ScenarioYield, error) {
	permit := access.SearchPermit(p.Name)
	if err := access.Grant(ctx, s.Pool, permit, access.PermitLife); err != nil {
		return wire.ScenarioYield{}, err
	}

	found, err := s.Workflows.FindScenarios(ctx, p.Name)
	if err := errors.Join(err, access.Grant(ctx, s.Pool, permit, 0)); err != nil {
		return wire.ScenarioYield{}, err
	}
	stored, err := Scenarios(ctx, p, found.Recipe)

	yield := wire.ScenarioYield{Commits: found.Commits, Tried: len(found.Tried), Kept: len(found.Kept), Scenarios: []wire.Scenario{}}
	for _, commit := range found.Tried {
		if scenario, isStored := stored[commit]; isStored {
			yield.Scenarios = append(yield.Scenarios, scenario)
		}
	}
	return yield, err
}

// endOrphanedRehearsals marks as stopped the rehearsals whose workflow is gone, so that they can be resumed.
func (s *Service) endOrphanedRehearsals(ctx context.Context, p *db.Project) error {
	ids, err := runningRehearsals(ctx, p, cycle.OrphanAge)
	if err != nil {
		return err
	}

	brief, cancel := context.WithTimeout(ctx, cycle.AskLimit)
	defer cancel()

	for _, id := range ids {
		running, errAsk := s.Workflows.Rehearsing(brief, id)
		if gone := errAsk == nil && !running; !gone {
			continue
		}
		if _, err := end(ctx, p, id, wire.RehearsalStopped, cycle.Orphaned); err != nil {
			return err
		}
	}

	return nil
}

// cancelAll stops the project's running rehearsals. They can be resumed.
func (s *Service) cancelAll(ctx context.Context, p *db.Project, _ string) (stopped int, err error) {
	ids, err := runningRehearsals(ctx, p, 0)
	for _, id := range ids {
		// A rehearsal that has just ended by itself is not found.
		if errCancel := s.Workflows.CancelRehearsal(ctx, id); errCancel == nil {
			stopped++
		} else if !errors.Is(errCancel, model.ErrNotFound) {
			err = errors.Join(err, errCancel)
		}
	}
	return stopped, err
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "scenarios", Forgotten: table.HasText, Expires: table.Expiry{After: table.MetricDays, Since: "created_at"}},
	{
		Name: "rehearsals", Forgotten: `t.pattern_id = ANY(f.patterns) OR ` + table.HasText, Working: `status = 'running'`,
		Expires: table.Expiry{After: table.MetricDays, Since: "ended_at"},
	},
}
