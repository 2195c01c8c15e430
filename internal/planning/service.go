// Package planning finds GOAP plans for a project's goals and carries them out, measuring the repository after each step.
package planning

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/core"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/runner"
)

// Workflows starts and steers the feature's workflows.
type Workflows interface {
	Pursue(ctx context.Context, project, id string, r wire.PursuitRequest) error
	Pursuing(ctx context.Context, id, workflowID string) (bool, error)
	Steer(ctx context.Context, id string, control wire.Control) error
	Interrupt(ctx context.Context, id string) error
	Reported(ctx context.Context, workflowID string) error
	PursuitPath(id, workflowID string) string
}

// Service answers requests about goals, plans and steps.
type Service struct {
	*core.Core
	Workflows Workflows
	Worker    *Worker
}

// Worker measures, plans and carries out steps. Its exported methods are what the activities call.
type Worker struct {
	*core.Core
	runner *runner.Runner
	copies shelf
}

// Register adds the feature to the core.
func Register(c *core.Core, workflows Workflows) *Service {
	s := &Service{Core: c, Workflows: workflows, Worker: &Worker{Core: c, runner: &runner.Runner{Settings: c.Settings}}}

	c.AddTables(Tables, runner.Tables)
	c.Phases.GoalsOf = s.Worker.nightlyGoals
	c.Phases.NightlyProjects = append(c.Phases.NightlyProjects, s.Worker.projectsWithGoals)
	c.Cycles.OnWake = append(c.Cycles.OnWake, s.pauseRunner)
	c.Monitor.OnWatch = append(c.Monitor.OnWatch, s.endOrphanedPursuits)
	c.Monitor.OnInbox = append(c.Monitor.OnInbox, branchesToReview)
	c.Monitor.OnReport = append(c.Monitor.OnReport, func(ctx context.Context, p *db.Project, report *wire.Summary) (err error) {
		report.Branches, err = branchesSince(ctx, p, report.Metrics.From, monitor.Listed)
		return err
	})
	return s
}

// PursuitURL opens a pursuit in Temporal's Web UI. It is empty if no UI is known.
func (s *Service) PursuitURL(ctx context.Context, p *db.Project, id string) (string, error) {
	if s.Settings.Temporal.UI == "" {
		return "", nil
	}

	workflowID, err := pursuitWorkflow(ctx, p, id)
	return strings.TrimSuffix(s.Settings.Temporal.UI, "/") + s.Workflows.PursuitPath(id, workflowID), err
}

// endOrphanedPursuits does the same for pursuits, and withdraws their open steps.
func (s *Service) endOrphanedPursuits(ctx context.Context, p *db.Project) error {
	open, err := openPursuits(ctx, p)
	if err != nil {
		return err
	}

	brief, cancel := context.WithTimeout(ctx, cycle.AskLimit)
	defer cancel()

	for id, workflowID := range open {
		running, errAsk := s.Workflows.Pursuing(brief, id, workflowID)
		if gone := errAsk == nil && !running; !gone {
			continue
		}
		if err := setPursuitStatus(ctx, p, id, "failed", cycle.Orphaned); err != nil {
			return err
		}
	}

	return nil
}

// Pursue starts on a goal. A name is looked up by the worker, whose own file may define it.
func (s *Service) Pursue(ctx context.Context, p *db.Project, r wire.PursuitRequest) (wire.Pursuit, error) {
	_, err := goap.Compile(wire.Problem{Goal: r.Goal})
	if (r.GoalName == "") == (len(r.Goal) == 0) {
		err = model.Errorf(model.ErrInvalid, "give either a goal's conditions or its name")
	}
	if err := errors.Join(err, scrub(&r)); err != nil {
		return wire.Pursuit{}, err
	}

	id := uuid.Must(uuid.NewV7()).String()
	if err := insertPursuit(ctx, p, id, r); err != nil {
		return wire.Pursuit{}, err
	}
	if err := s.Workflows.Pursue(ctx, p.Name, id, r); err != nil {
		return wire.Pursuit{}, errors.Join(err, setPursuitStatus(ctx, p, id, "failed", "it could not be started"))
	}
	return loadPursuit(ctx, p, id)
}

// Pursuit returns a pursuit.
func (s *Service) Pursuit(ctx context.Context, p *db.Project, id string) (wire.Pursuit, error) {
	if err := s.endOrphanedPursuits(ctx, p); err != nil {
		return wire.Pursuit{}, err
	}

	pursuit, err := loadPursuit(ctx, p, id)
	if err != nil {
		return pursuit, err
	}

	work, errWork := loadWork(ctx, p, id)
	spent, errSpent := runner.LoadSpending(ctx, p, id)
	attempts, errAttempts := runner.LoadAttempts(ctx, p, id)
	pursuit.Findings, pursuit.Tokens, pursuit.CostUSD = work.Findings, spent.Tokens, spent.CostUSD
	for i, step := range pursuit.Steps {
		pursuit.Steps[i].Attempt = attempts[model.OwnRunID(step.ID)]
	}
	return pursuit, errors.Join(errWork, errSpent, errAttempts)
}

// Pursuits lists pursuits.
func (s *Service) Pursuits(ctx context.Context, p *db.Project, w db.Window) (wire.Page[wire.Pursuit], error) {
	if err := s.endOrphanedPursuits(ctx, p); err != nil {
		return wire.Page[wire.Pursuit]{}, err
	}
	return listPursuits(ctx, p, w)
}

// Steer pauses, resumes, steps or cancels a pursuit.
func (s *Service) Steer(ctx context.Context, p *db.Project, id string, control wire.Control) (wire.Pursuit, error) {
	pursuit, err := s.Pursuit(ctx, p, id)
	if err != nil {
		return pursuit, err
	} else if pursuit.Ended() {
		return pursuit, model.Errorf(model.ErrConflict, "pursuit %s has ended as %s", id, pursuit.Status)
	}
	if err := s.Workflows.Steer(ctx, id, control); err != nil {
		return pursuit, err
	}

	if status, changes := map[wire.Control]string{wire.Pause: "paused", wire.Resume: "running"}[control]; changes {
		if err := setPursuitStatus(ctx, p, id, status, ""); err != nil {
			return pursuit, err
		}
	}
	return loadPursuit(ctx, p, id)
}

// interruptPursuit leaves a pursuit that was paused already with the reason that it had.
func (s *Service) interruptPursuit(ctx context.Context, p *db.Project, id, reason string) error {
	pursuit, err := loadPursuit(ctx, p, id)
	if err != nil {
		return err
	}

	if err := s.Workflows.Interrupt(ctx, id); err != nil || pursuit.Status == "paused" {
		return err
	}
	return setPursuitStatus(ctx, p, id, "paused", reason)
}

// World returns the state that was last measured, with the goals that hold in it.
func (s *Service) World(ctx context.Context, p *db.Project) (wire.World, error) {
	if err := s.endOrphanedPursuits(ctx, p); err != nil {
		return wire.World{}, err
	}

	world, errWorld := loadWorld(ctx, p)
	stored, errLibrary := LoadLibrary(ctx, p)
	open, errOpen := openPursuits(ctx, p)
	if err := errors.Join(errWorld, errLibrary, errOpen); err != nil {
		return world, err
	}

	world.OpenPursuits = model.NotNil(model.SortedKeys(open))
	world.GoalsMet = []string{}
	for _, goal := range stored.Goals {
		// To the planner an absent fact is 0, but "no findings" must not pass for met where nothing looked for any.
		isMeasured := true
		for fact := range goal.Conditions {
			isMeasured = isMeasured && world.State[fact] != nil
		}
		if !isMeasured {
			continue
		}

		task, err := goap.Compile(wire.Problem{State: world.State, Goal: goal.Conditions})
		if err != nil {
			return world, err
		}
		if task.Met() {
			world.GoalsMet = append(world.GoalsMet, goal.Name)
		}
	}

	return world, nil
}

// pauseRunner pauses the pursuits that work in a copy of the repository. They can be resumed.
func (s *Service) pauseRunner(ctx context.Context, p *db.Project, reason string) (stopped int, err error) {
	ids, err := pursuitsInCopies(ctx, p)
	for _, id := range ids {
		// A pursuit that has just ended by itself is not found.
		if errPause := s.interruptPursuit(ctx, p, id, reason); errPause == nil {
			stopped++
		} else if !errors.Is(errPause, model.ErrNotFound) {
			err = errors.Join(err, errPause)
		}
	}
	return stopped, err
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "library", Forgotten: table.HasText},
	{Name: "plans", Forgotten: table.HasText, Expires: table.Expiry{After: table.MetricDays, Since: "created_at"}},
	{
		Name: "pursuits", Forgotten: table.HasText, Working: pursuitOpen,
		Expires: table.Expiry{After: table.MetricDays, Since: "created_at", Only: `NOT ` + pursuitOpen},
	},
	{Name: "plan_steps", Forgotten: table.HasText},
}

// projectsWithGoals lists those that pursue the nightly goals.
func (wk *Worker) projectsWithGoals() []string {
	if len(wk.Settings.Plans.NightlyGoals) == 0 {
		return nil
	}
	return wk.runner.Projects()
}

func (wk *Worker) nightlyGoals(project string) []string {
	if !slices.Contains(wk.projectsWithGoals(), project) {
		return nil
	}
	return wk.Settings.Plans.NightlyGoals
}
