package planning

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
)

// maxFindingsBytes bounds the failing output that an agent is shown.
const maxFindingsBytes = 8000

// Goal identifies an attempt at a goal.
type Goal struct {
	Project string `json:"project"`
	ID      string `json:"id"`
	// InCycle marks a nightly goal, which the project's cycle waits for.
	InCycle bool `json:"inCycle,omitempty"`
	wire.PursuitRequest
}

// Outset is the first measurement, and the settings that the workflow needs.
type Outset struct {
	// WaitsFor names a pursuit that works in the same folder. Nothing has been measured then.
	WaitsFor string `json:"waitsFor,omitempty"`
	// MetBy names a branch from an earlier night that meets the goal, and still waits for review.
	MetBy string `json:"metBy,omitempty"`

	State      wire.Facts `json:"state"`
	MaxReplans int        `json:"maxReplans"`
	// InCopy is set if the pursuit works in a copy of the repository, and so ends in a branch.
	InCopy bool `json:"inCopy,omitempty"`
}

// BeginPursuit lists the pursuit, gives it a place to work, and measures the state there.
func (wk *Worker) BeginPursuit(ctx context.Context, p Goal, workflowID string) (outset Outset, err error) {
	w, err := wk.listPursuit(ctx, p, workflowID)
	if err != nil {
		return outset, err
	}

	if wk.worksInCopy(w.Workspace) {
		outset.InCopy = true
		w.work.Base, outset.MetBy, err = startingPoint(ctx, w)
	} else {
		outset.WaitsFor, err = takeFolder(ctx, w)
	}
	if err != nil || outset.WaitsFor != "" || outset.MetBy != "" {
		return outset, err
	}

	outset.MaxReplans = wk.Settings.Plans.MaxReplans
	outset.State, err = wk.measureFirst(ctx, w)
	return outset, err
}

// listPursuit also stores the workspace's own actions and goals.
func (wk *Worker) listPursuit(ctx context.Context, p Goal, workflowID string) (world, error) {
	if err := wk.requireOpenPursuit(ctx, p); err != nil {
		return world{}, err
	}

	project := wk.Pool.Project(p.Project)
	if err := insertPursuit(ctx, project, p.ID, p.PursuitRequest); err != nil {
		return world{}, err
	}
	if err := setPursuitWorkflow(ctx, project, p.ID, workflowID); err != nil {
		return world{}, err
	}

	w, err := wk.runner.Workspace(p.Project)
	if err != nil {
		return world{}, err
	}
	if _, err := saveLibrary(ctx, project, w.Library, true); err != nil {
		return world{}, err
	}
	return wk.world(ctx, p)
}

// worksInCopy holds while the runner is on, unless the operator's own agents or the operator want the folder itself.
func (wk *Worker) worksInCopy(w *workspace.Workspace) bool {
	return wk.Settings.Runner.IsOn() && w.Dir != "" && len(w.Agents) == 0 && !w.InPlace && gitcopy.RootOf(w.Dir) != ""
}

// startingPoint returns the commit that is checked out and, for a nightly goal, any branch that already reaches the goal from there.
func startingPoint(ctx context.Context, w world) (commit, metBy string, err error) {
	repository, err := gitcopy.Open(ctx, w.Dir)
	if err != nil {
		return "", "", err
	}
	commit, err = repository.Head(ctx)
	if err != nil || !w.pursuit.InCycle {
		return commit, "", err
	}

	branches, err := branchesFrom(ctx, w.project, commit, w.goalLabel())
	if err != nil {
		return "", "", err
	}

	for _, name := range branches {
		if exists, err := repository.HasBranch(ctx, name); err != nil || exists {
			return commit, name, err
		}
	}
	return commit, "", nil
}

// takeFolder returns the id of the pursuit that has the folder, if another does. A dry run changes nothing, and need not wait.
func takeFolder(ctx context.Context, w world) (holder string, err error) {
	if w.Dir == "" || w.pursuit.DryRun {
		return "", nil
	}

	folder, err := filepath.Abs(w.Dir)
	if err != nil {
		return "", err
	}

	folder, err = filepath.EvalSymlinks(folder)
	if err != nil {
		return "", model.Errorf(model.ErrInvalid, "the dir of project %s: %w", w.pursuit.Project, err)
	}
	return claimFolder(ctx, w.project, w.pursuit.ID, folder)
}

func (wk *Worker) measureFirst(ctx context.Context, w world) (wire.Facts, error) {
	var first measured
	err := wk.atSite(ctx, w, nil, func(s *runner.Site) (err error) {
		first, err = measure(ctx, s)
		return err
	})
	if err != nil {
		return nil, err
	}

	w.work.First = first.facts
	w.work.Census = first.census
	w.work.Findings = first.findings
	w.work.Abilities = &Abilities{Actions: w.runnable(), Facts: w.Measured(first.facts), Assumed: w.Assumed(first.facts)}
	if err := saveWork(ctx, w.project, w.pursuit.ID, w.work); err != nil {
		return nil, err
	}
	return first.facts, saveState(ctx, w.project, w.pursuit.ID, first.facts)
}

// measured is a site as its sensors and the guard see it.
type measured struct {
	facts    wire.Facts
	findings string
	// census is nil where the tests are not guarded.
	census *guard.Census
}

func measure(ctx context.Context, s *runner.Site) (m measured, err error) {
	reading, err := s.Sense(ctx)
	if err != nil {
		return m, err
	}
	if _, err := goap.Compile(wire.Problem{State: reading.Facts}); err != nil {
		return m, fmt.Errorf("the facts that the sensors reported: %w", err)
	}

	m.facts = capture.CleanObject(reading.Facts)
	m.findings = model.Shorten(capture.Clean(strings.Join(reading.Findings, "\n\n")), maxFindingsBytes)
	m.census, err = s.Census()
	return m, err
}

// EndPursuit removes the pursuit's copy, and records the ending.
func (wk *Worker) EndPursuit(ctx context.Context, p Goal, status, reason string) error {
	project := wk.Pool.Project(p.Project)
	return errors.Join(
		wk.copies.take(p.ID).Close(),
		dropPatches(ctx, project, p.ID),
		setPursuitStatus(ctx, project, p.ID, status, capture.Clean(reason)),
	)
}

// requireOpenPursuit accepts a pursuit that is listed with the same goal and has not ended, or one of the night's goals.
func (wk *Worker) requireOpenPursuit(ctx context.Context, p Goal) error {
	if !wk.NeedsPermits {
		return nil
	}

	listed, err := loadPursuit(ctx, wk.Pool.Project(p.Project), p.ID)
	if errors.Is(err, model.ErrNotFound) {
		if len(p.Goal) > 0 || !slices.Contains(wk.Settings.Plans.NightlyGoals, p.GoalName) {
			return access.ErrNotPermitted
		}
		return wk.RequirePermit(ctx, access.NightPermit)
	}

	asked := listed.Request
	if err == nil && (listed.Ended() || asked.GoalName != p.GoalName || asked.DryRun != p.DryRun || !reflect.DeepEqual(asked.Goal, p.Goal)) {
		return access.ErrNotPermitted
	}
	return err
}
