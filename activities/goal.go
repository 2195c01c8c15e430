package activities

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"go.temporal.io/sdk/activity"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
)

// maxFindingsBytes bounds the failing output that an agent is shown.
const maxFindingsBytes = 8000

// Pursuit identifies an attempt at a goal.
type Pursuit struct {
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
func (a *Activities) BeginPursuit(ctx context.Context, p Pursuit) (outset Outset, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()

	w, err := a.listPursuit(ctx, p)
	if err != nil {
		return outset, err
	}

	if a.worksInCopy(w.Workspace) {
		outset.InCopy = true
		w.work.Base, outset.MetBy, err = startingPoint(ctx, w)
	} else {
		outset.WaitsFor, err = takeFolder(ctx, w)
	}
	if err != nil || outset.WaitsFor != "" || outset.MetBy != "" {
		return outset, err
	}

	outset.MaxReplans = a.Settings.Plans.MaxReplans
	outset.State, err = a.measureFirst(ctx, w)
	return outset, err
}

// listPursuit also stores the workspace's own actions and goals.
func (a *Activities) listPursuit(ctx context.Context, p Pursuit) (world, error) {
	if err := a.requireOpenPursuit(ctx, p); err != nil {
		return world{}, err
	}

	project := a.Store.Project(p.Project)
	if err := planning.InsertPursuit(ctx, project, p.ID, p.PursuitRequest); err != nil {
		return world{}, err
	}
	if err := planning.SetPursuitWorkflow(ctx, project, p.ID, activity.GetInfo(ctx).WorkflowExecution.ID); err != nil {
		return world{}, err
	}

	w, err := a.workspace(p.Project)
	if err != nil {
		return world{}, err
	}
	if _, err := planning.SaveLibrary(ctx, project, w.Library, true); err != nil {
		return world{}, err
	}
	return a.world(ctx, p)
}

// worksInCopy holds while the runner is on, unless the operator's own agents or the operator want the folder itself.
func (a *Activities) worksInCopy(w *workspace.Workspace) bool {
	return a.Settings.Runner.IsOn() && w.Dir != "" && len(w.Agents) == 0 && !w.InPlace && gitcopy.RootOf(w.Dir) != ""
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

	branches, err := planning.BranchesFrom(ctx, w.project, commit, w.goalLabel())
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
	return planning.ClaimFolder(ctx, w.project, w.pursuit.ID, folder)
}

func (a *Activities) measureFirst(ctx context.Context, w world) (wire.Facts, error) {
	var first measured
	err := a.atSite(ctx, w, nil, func(s *site) (err error) {
		first, err = s.measure(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}

	w.work.First = first.facts
	w.work.Census = first.census
	w.work.Findings = first.findings
	w.work.Abilities = &planning.Abilities{Actions: w.runnable(), Facts: w.Measured(first.facts), Assumed: w.Assumed(first.facts)}
	if err := planning.SaveWork(ctx, w.project, w.pursuit.ID, w.work); err != nil {
		return nil, err
	}
	return first.facts, planning.SaveState(ctx, w.project, w.pursuit.ID, first.facts)
}

// measured is a site as its sensors and the guard see it.
type measured struct {
	facts    wire.Facts
	findings string
	// census is nil where the tests are not guarded.
	census *guard.Census
}

func (s *site) measure(ctx context.Context) (m measured, err error) {
	reading, err := s.Sense(ctx)
	if err != nil {
		return m, err
	}
	m.facts = capture.CleanObject(reading.Facts)
	m.findings = model.Shorten(capture.Clean(strings.Join(reading.Findings, "\n\n")), maxFindingsBytes)
	m.census, err = s.Census()
	return m, err
}

// EndPursuit removes the pursuit's copy, and records the ending.
func (a *Activities) EndPursuit(ctx context.Context, p Pursuit, status, reason string) error {
	project := a.Store.Project(p.Project)
	return classify(ctx, errors.Join(
		a.copies.take(p.ID).close(),
		planning.DropPatches(ctx, project, p.ID),
		planning.SetPursuitStatus(ctx, project, p.ID, status, capture.Clean(reason)),
	))
}
