package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/runner"
)

// Ref identifies one that is listed already.
type Ref struct {
	Project string `json:"project"`
	ID      string `json:"id"`
	// IsNightly is set if no person asked for it.
	IsNightly bool `json:"nightly,omitempty"`
}

// Stage is what a rehearsal's workflow needs to know of it.
type Stage struct {
	// Search is set while the rehearsal has no scenarios yet.
	Search *ScenarioSearch `json:"search,omitempty"`
	// Limit is on the activities of one run.
	Limit time.Duration `json:"limit"`
}

// BeginRehearsal fixes what is tried, and how. A rehearsal that resumes keeps its script, unless the advice or the agent has changed.
func (wk *Worker) BeginRehearsal(ctx context.Context, r Ref) (stage Stage, err error) {
	project := wk.Pool.Project(r.Project)
	listed, err := load(ctx, project, r.ID)
	if err != nil {
		return stage, err
	}

	earlier, err := loadScript(ctx, project, r.ID)
	if err != nil {
		return stage, err
	}

	var script Script
	script.On = cmp.Or(listed.Request.On, earlier.On, wk.defaultSource(ctx, r.Project))
	if script.On == wire.FromSandbox {
		stage.Limit, err = wk.draftForSandbox(ctx, project, listed.Request, &script)
	} else {
		stage.Limit, err = wk.draftForHistory(ctx, project, listed.Request, &script)
	}
	if err != nil {
		return stage, err
	}

	if script.Key == earlier.Key && len(earlier.Scenarios) > 0 {
		return stage, nil
	}
	if len(script.Scenarios) == 0 {
		stage.Search = &ScenarioSearch{Project: r.Project, Skip: script.Taught}
	}
	return stage, saveScript(ctx, project, r.ID, script)
}

// CastRehearsal gives a rehearsal the scenarios that a search kept.
func (wk *Worker) CastRehearsal(ctx context.Context, r Ref, commits []string) (err error) {
	project := wk.Pool.Project(r.Project)
	script, err := loadScript(ctx, project, r.ID)
	if err != nil {
		return err
	}

	if len(commits) == 0 && len(script.Taught) > 0 {
		return model.Errorf(model.ErrConflict, "no scenario is left to judge it, apart from the %s that it was learned from", model.Count(len(script.Taught), "commit"))
	}
	if len(commits) == 0 {
		return model.Errorf(model.ErrConflict, "no commit makes a scenario; `nightlearn rehearse scenarios` says why")
	}
	if r.IsNightly && len(commits) < minScenarios {
		return model.Errorf(model.ErrConflict, "a verdict needs %d scenarios, and history gives %d, so the night spent no tokens on it; `nightlearn rehearse scenarios` says why",
			minScenarios, len(commits))
	}

	script.Scenarios = commits
	return saveScript(ctx, project, r.ID, script)
}

// NextPairs weighs the pairs so far, of which some are fresh since the rehearsal last began, and says what to do next.
func (wk *Worker) NextPairs(ctx context.Context, r Ref, fresh int) (turn Turn, err error) {
	project := wk.Pool.Project(r.Project)
	listed, err := wk.weighRehearsal(ctx, project, r.ID)
	if err != nil {
		return turn, err
	}

	script, err := loadScript(ctx, project, r.ID)
	if err != nil {
		return turn, err
	}

	settings := wk.Settings.Rehearsal
	return script.Next(r.ID, listed.Results, fresh, Limits{
		MaxPairs: min(settings.MaxPairs, cmp.Or(listed.Request.MaxPairs, settings.MaxPairs)),
		Repeats:  settings.Repeats, AtOnce: wk.Settings.Runner.AtOnce, Margin: settings.Margin,
	}), nil
}

func (wk *Worker) weighRehearsal(ctx context.Context, project *db.Project, id string) (wire.Rehearsal, error) {
	listed, err := load(ctx, project, id)
	if err != nil {
		return listed, err
	}
	spent, err := runner.LoadSpending(ctx, project, id)
	if err != nil {
		return listed, err
	}

	// The runs of an unfinished pair, and those that a crash cut off, were paid for too.
	listed.RehearsalResult = weigh(listed.Results, wk.Settings.Rehearsal.Margin)
	listed.Tokens = max(listed.Tokens, spent.Tokens)
	listed.CostUSD = cmp.Or(spent.CostUSD, listed.CostUSD)
	return listed, saveRehearsalResult(ctx, project, id, listed.RehearsalResult)
}

// EndRehearsal records the ending. Only a completed rehearsal adds to its lesson's evidence.
func (wk *Worker) EndRehearsal(ctx context.Context, r Ref, status wire.RehearsalStatus, reason string) error {
	return wk.Pool.Project(r.Project).Locked(ctx, func(tx *db.Project, _ *db.Progress) error {
		listed, err := wk.weighRehearsal(ctx, tx, r.ID)
		if err != nil {
			return err
		}
		wasRunning, err := end(ctx, tx, r.ID, status, capture.Clean(reason))
		if err != nil {
			return err
		}

		if !wasRunning || status != wire.RehearsalCompleted || listed.Request.PatternID == "" || listed.Pairs == 0 {
			return nil
		}
		return wk.countRehearsal(ctx, tx, listed)
	})
}

func (wk *Worker) countRehearsal(ctx context.Context, tx *db.Project, listed wire.Rehearsal) error {
	script, err := loadScript(ctx, tx, listed.ID)
	if err != nil {
		return err
	}
	ledger, err := wk.Lessons.OpenLedger(ctx, tx)
	if err != nil {
		return err
	}

	// What was rehearsed says nothing of a lesson that has since been edited.
	l, err := ledger.Find(listed.Request.PatternID)
	if errors.Is(err, model.ErrNotFound) || err == nil && identity(l) != script.Advice.Identity {
		return nil
	}
	if err != nil {
		return err
	}

	ledger.CountRehearsal(l, wire.Rehearsed{RehearsalID: listed.ID, RehearsalResult: listed.RehearsalResult})
	return lesson.Save(ctx, tx, ledger.Changed(), ledger.Versions)
}

func (wk *Worker) requireRunningRehearsal(ctx context.Context, r Ref) error {
	if !wk.NeedsPermits {
		return nil
	}

	listed, err := load(ctx, wk.Pool.Project(r.Project), r.ID)
	if err == nil && listed.Status != wire.RehearsalRunning {
		return access.ErrNotPermitted
	}
	return err
}

// requireSearch accepts a search for scenarios that a person asked for, or that a running rehearsal needs.
func (wk *Worker) requireSearch(ctx context.Context, project string) error {
	running, err := runningRehearsals(ctx, wk.Pool.Project(project), 0)
	if err != nil || len(running) > 0 {
		return err
	}
	return wk.RequirePermit(ctx, access.SearchPermit(project))
}
