package activities

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// retryAfter is how long the nights pass over a lesson whose rehearsal ended without evidence.
const retryAfter = 7 * 24 * time.Hour

// Rehearsal identifies one that is listed already.
type Rehearsal struct {
	Project string `json:"project"`
	ID      string `json:"id"`
}

// Stage is what a rehearsal's workflow needs to know of it.
type Stage struct {
	// Search is set while the rehearsal has no scenarios yet.
	Search *ScenarioSearch `json:"search,omitempty"`
	// Limit is on the activities of one run.
	Limit time.Duration `json:"limit"`
}

// BeginRehearsal fixes what is tried, and how. A rehearsal that resumes keeps its script, unless the advice or the agent has changed.
func (a *Activities) BeginRehearsal(ctx context.Context, r Rehearsal) (stage Stage, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()

	project := a.Store.Project(r.Project)
	listed, err := rehearsal.Load(ctx, project, r.ID)
	if err != nil {
		return stage, err
	}

	earlier, err := rehearsal.LoadScript(ctx, project, r.ID)
	if err != nil {
		return stage, err
	}

	var script rehearsal.Script
	script.On = cmp.Or(listed.Request.On, earlier.On, a.defaultSource(ctx, r.Project))
	if script.On == wire.FromSandbox {
		stage.Limit, err = a.draftForSandbox(ctx, project, listed.Request, &script)
	} else {
		stage.Limit, err = a.draftForHistory(ctx, project, listed.Request, &script)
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
	return stage, rehearsal.SaveScript(ctx, project, r.ID, script)
}

// CastRehearsal gives a rehearsal the scenarios that a search kept.
func (a *Activities) CastRehearsal(ctx context.Context, r Rehearsal, commits []string) (err error) {
	defer func() { err = classify(ctx, err) }()

	project := a.Store.Project(r.Project)
	script, err := rehearsal.LoadScript(ctx, project, r.ID)
	if err != nil {
		return err
	}

	if len(commits) == 0 && len(script.Taught) > 0 {
		return model.Errorf(model.ErrConflict, "no scenario is left to judge it, apart from the %s that it was learned from", model.Count(len(script.Taught), "commit"))
	}
	if len(commits) == 0 {
		return model.Errorf(model.ErrConflict, "no commit makes a scenario; `nightlearn rehearse scenarios` says why")
	}

	script.Scenarios = commits
	return rehearsal.SaveScript(ctx, project, r.ID, script)
}

// NextPairs weighs the pairs so far, of which some are fresh since the rehearsal last began, and says what to do next.
func (a *Activities) NextPairs(ctx context.Context, r Rehearsal, fresh int) (turn rehearsal.Turn, err error) {
	defer func() { err = classify(ctx, err) }()

	project := a.Store.Project(r.Project)
	listed, err := a.weighRehearsal(ctx, project, r.ID)
	if err != nil {
		return turn, err
	}

	script, err := rehearsal.LoadScript(ctx, project, r.ID)
	if err != nil {
		return turn, err
	}

	settings := a.Settings.Rehearsal
	return script.Next(r.ID, listed.Results, fresh, rehearsal.Limits{
		MaxPairs: min(settings.MaxPairs, cmp.Or(listed.Request.MaxPairs, settings.MaxPairs)),
		Repeats:  settings.Repeats, AtOnce: a.Settings.Runner.AtOnce, Margin: settings.Margin,
	}), nil
}

func (a *Activities) weighRehearsal(ctx context.Context, project *db.Project, id string) (wire.Rehearsal, error) {
	listed, err := rehearsal.Load(ctx, project, id)
	if err != nil {
		return listed, err
	}
	spent, err := runner.LoadSpending(ctx, project, id)
	if err != nil {
		return listed, err
	}

	// The runs of an unfinished pair, and those that a crash cut off, were paid for too.
	listed.RehearsalResult = rehearsal.Weigh(listed.Results, a.Settings.Rehearsal.Margin)
	listed.Tokens = max(listed.Tokens, spent.Tokens)
	listed.CostUSD = cmp.Or(spent.CostUSD, listed.CostUSD)
	return listed, rehearsal.SaveRehearsalResult(ctx, project, id, listed.RehearsalResult)
}

// EndRehearsal records the ending. Only a completed rehearsal adds to its lesson's evidence.
func (a *Activities) EndRehearsal(ctx context.Context, r Rehearsal, status wire.RehearsalStatus, reason string) error {
	return classify(ctx, a.Store.Project(r.Project).Locked(ctx, func(tx *db.Project, _ *db.Progress) error {
		listed, err := a.weighRehearsal(ctx, tx, r.ID)
		if err != nil {
			return err
		}
		wasRunning, err := rehearsal.End(ctx, tx, r.ID, status, capture.Clean(reason))
		if err != nil {
			return err
		}

		if !wasRunning || status != wire.RehearsalCompleted || listed.Request.PatternID == "" || listed.Pairs == 0 {
			return nil
		}
		return a.countRehearsal(ctx, tx, listed)
	}))
}

func (a *Activities) countRehearsal(ctx context.Context, tx *db.Project, listed wire.Rehearsal) error {
	script, err := rehearsal.LoadScript(ctx, tx, listed.ID)
	if err != nil {
		return err
	}
	ledger, err := a.openLedger(ctx, tx)
	if err != nil {
		return err
	}

	// What was rehearsed says nothing of a lesson that has since been edited.
	l, err := ledger.Find(listed.Request.PatternID)
	if errors.Is(err, model.ErrNotFound) || err == nil && rehearsal.Identity(l) != script.Advice.Identity {
		return nil
	}
	if err != nil {
		return err
	}

	ledger.CountRehearsal(l, wire.Rehearsed{RehearsalID: listed.ID, RehearsalResult: listed.RehearsalResult})
	return lesson.Save(ctx, tx, ledger.Changed(), ledger.Versions)
}

// OpenNightlyRehearsal lists the next rehearsal of a night that has had some already, and returns its id. That is empty if there is none to do.
func (a *Activities) OpenNightlyRehearsal(ctx context.Context, projectName string, done int) (id string, err error) {
	defer func() { err = classify(ctx, err) }()

	if done >= a.Settings.Rehearsal.Nightly || !slices.Contains(a.projectsToRehearse(ctx), projectName) {
		return "", nil
	}

	if err := a.requirePermit(ctx, access.NightPermit); err != nil {
		return "", err
	}

	project := a.Store.Project(projectName)
	lessons, err := lesson.All(ctx, project, wire.Trial)
	if err != nil {
		return "", err
	}

	latest, err := rehearsal.LatestRehearsals(ctx, project, time.Now().Add(-retryAfter))
	if err != nil {
		return "", err
	}

	// One that was begun comes first, since it is partly paid for.
	lessons = rehearsal.MostValuable(lifecycle.WithoutHazards(lessons), headless.New(a.Settings.Runner).Type)
	begun := model.Filter(lessons, func(l *model.Lesson) bool { return latest[l.ID] == wire.RehearsalStopped })
	untried := model.Filter(lessons, func(l *model.Lesson) bool { return latest[l.ID] == "" })

	for _, lesson := range slices.Concat(begun, untried) {
		id, opened, err := rehearsal.Open(ctx, project, uuid.Must(uuid.NewV7()).String(), wire.RehearsalRequest{PatternID: lesson.ID}, lesson.Description)
		if err != nil || opened {
			return id, err
		}
	}
	return "", nil
}
