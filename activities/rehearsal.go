package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/learn/lifecycle"
	"github.com/nightlearn/nightlearn/internal/learn/rehearsal"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
	"github.com/nightlearn/nightlearn/internal/sys/runner"
)

const (
	maxRulesBytes = 1 << 20
	// retryAfter is how long the nights pass over a lesson whose rehearsal ended without evidence.
	retryAfter = 7 * 24 * time.Hour
)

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
	listed, err := project.Rehearsal(ctx, r.ID)
	if err != nil {
		return stage, err
	}

	earlier, err := project.Script(ctx, r.ID)
	if err != nil {
		return stage, err
	}

	var script rehearsal.Script
	script.On = cmp.Or(listed.Request.On, earlier.On, a.defaultSource(ctx, r.Project))
	if script.On == client.FromSandbox {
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
	return stage, project.SaveScript(ctx, r.ID, script)
}

func (a *Activities) defaultSource(ctx context.Context, project string) client.ScenarioSource {
	if len(a.Settings.Sandbox.Command) == 0 {
		return client.FromHistory
	}
	if _, err := a.history(ctx, project); err == nil && a.Settings.Runner.IsOn() {
		return client.FromHistory
	}
	return client.FromSandbox
}

func (a *Activities) draftForHistory(ctx context.Context, project *store.Project, r client.RehearsalRequest, script *rehearsal.Script) (time.Duration, error) {
	agent, err := a.runner()
	if err != nil {
		return 0, err
	}

	h, err := a.history(ctx, project.Name)
	if err != nil {
		return 0, err
	}

	commits, err := h.repository.Log(ctx, "HEAD", a.Settings.Rehearsal.Commits)
	if err != nil {
		return 0, err
	}

	var scenarios []client.Scenario
	for _, commit := range commits {
		if scenario, fits := h.candidate(commit); fits {
			scenarios = append(scenarios, scenario)
		}
	}

	err = a.draft(ctx, project, r, script, agent, scenarios)
	script.Key = model.Hash(script.Key, h.recipe())
	return agent.Timeout + h.judgingTime(), err
}

func (a *Activities) draftForSandbox(ctx context.Context, project *store.Project, r client.RehearsalRequest, script *rehearsal.Script) (time.Duration, error) {
	names, err := a.sandboxScenarios()
	if err != nil {
		return 0, err
	}

	var scenarios []client.Scenario
	for _, name := range names {
		scenarios = append(scenarios, client.Scenario{Commit: name})
	}
	if err := a.draft(ctx, project, r, script, a.harness(), scenarios); err != nil {
		return 0, err
	}

	script.Scenarios = model.Without(names, script.Taught...)
	if len(script.Scenarios) == 0 {
		return 0, model.Errorf(model.ErrConflict, "the lesson was learned from every one of the sandbox's scenarios, so none can judge it")
	}
	return a.Settings.Sandbox.Timeout + copyTime, nil
}

// draft fills in the advice, and which of some scenarios taught it.
func (a *Activities) draft(ctx context.Context, project *store.Project, r client.RehearsalRequest, script *rehearsal.Script, agent runner.Agent, scenarios []client.Scenario) error {
	lesson, advice, err := a.subject(ctx, project, r, script.On)
	if err != nil {
		return err
	}

	script.Advice = advice
	script.Agent = agent.Type
	script.Key = model.Hash(string(script.On), advice.Identity, fmt.Sprintf("%q", agent.Argv))
	if lesson == nil || len(lesson.SupportingExperiences) == 0 {
		return nil
	}

	var tasks, files []string
	for _, scenario := range scenarios {
		tasks = append(tasks, scenario.Commit, rehearsal.TaskID(scenario.Commit))
		files = slices.Concat(files, scenario.Tests, scenario.Code)
	}
	runs, err := project.RunsNear(ctx, lesson.SupportingExperiences, tasks, model.Set(files...))

	teachers := rehearsal.Teachers(lesson, runs)
	for _, scenario := range scenarios {
		if rehearsal.Taught(teachers, scenario) {
			script.Taught = append(script.Taught, scenario.Commit)
		}
	}
	return err
}

// subject returns what is rehearsed. The lesson is nil for a whole file.
func (a *Activities) subject(ctx context.Context, project *store.Project, r client.RehearsalRequest, on client.ScenarioSource) (*model.Lesson, rehearsal.Advice, error) {
	if r.File != "" {
		content, err := a.readRules(project.Name, r.File)
		return nil, rehearsal.OfFile(r.File, content), err
	}

	lesson, err := safeLesson(ctx, project, r.PatternID)
	if err != nil {
		return nil, rehearsal.Advice{}, err
	}
	if standsInFile := lesson.File != nil && !lesson.File.Moved; !standsInFile || on == client.FromSandbox {
		return lesson, rehearsal.OfLesson(lesson), nil
	}

	content, err := a.readRules(project.Name, lesson.File.Path)
	if err != nil {
		return nil, rehearsal.Advice{}, err
	}
	advice, err := rehearsal.OfRule(lesson, content)
	return lesson, advice, err
}

// readRules reads a file from the project's own repository, and from nowhere else.
func (a *Activities) readRules(project, name string) (string, error) {
	w, err := a.workspace(project)
	if err != nil {
		return "", err
	}
	if w.Dir == "" {
		return "", errNoWorkspace(project)
	}
	if err := rehearsal.CheckFileName(name); err != nil {
		return "", err
	}

	file, err := os.OpenInRoot(cmp.Or(gitcopy.RootOf(w.Dir), w.Dir), name)
	if err != nil {
		return "", model.Errorf(model.ErrInvalid, "read the rules in %s: %w", w.Dir, err)
	}
	defer file.Close()

	content, err := io.ReadAll(io.LimitReader(file, maxRulesBytes+1))
	if len(content) > maxRulesBytes {
		return "", model.Errorf(model.ErrInvalid, "%s has more than %d MiB", name, maxRulesBytes>>20)
	}
	return capture.Clean(strings.TrimPrefix(string(content), "\ufeff")), err
}

// CastRehearsal gives a rehearsal the scenarios that a search kept.
func (a *Activities) CastRehearsal(ctx context.Context, r Rehearsal, commits []string) (err error) {
	defer func() { err = classify(ctx, err) }()

	project := a.Store.Project(r.Project)
	script, err := project.Script(ctx, r.ID)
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
	return project.SaveScript(ctx, r.ID, script)
}

// NextPairs weighs the pairs so far, of which some are fresh since the rehearsal last began, and says what to do next.
func (a *Activities) NextPairs(ctx context.Context, r Rehearsal, fresh int) (turn rehearsal.Turn, err error) {
	defer func() { err = classify(ctx, err) }()

	project := a.Store.Project(r.Project)
	listed, err := a.weighRehearsal(ctx, project, r.ID)
	if err != nil {
		return turn, err
	}

	script, err := project.Script(ctx, r.ID)
	if err != nil {
		return turn, err
	}

	settings := a.Settings.Rehearsal
	return script.Next(r.ID, listed.Results, fresh, rehearsal.Limits{
		MaxPairs: min(settings.MaxPairs, cmp.Or(listed.Request.MaxPairs, settings.MaxPairs)),
		Repeats:  settings.Repeats, AtOnce: a.Settings.Runner.AtOnce, Margin: settings.Margin,
	}), nil
}

func (a *Activities) weighRehearsal(ctx context.Context, project *store.Project, id string) (client.Rehearsal, error) {
	listed, err := project.Rehearsal(ctx, id)
	if err != nil {
		return listed, err
	}
	spent, err := project.Spending(ctx, id)
	if err != nil {
		return listed, err
	}

	// The runs of an unfinished pair, and those that a crash cut off, were paid for too.
	listed.RehearsalResult = rehearsal.Weigh(listed.Results, a.Settings.Rehearsal.Margin)
	listed.Tokens = max(listed.Tokens, spent.Tokens)
	listed.CostUSD = cmp.Or(spent.CostUSD, listed.CostUSD)
	return listed, project.SaveRehearsalResult(ctx, id, listed.RehearsalResult)
}

// EndRehearsal records the ending. Only a completed rehearsal adds to its lesson's evidence.
func (a *Activities) EndRehearsal(ctx context.Context, r Rehearsal, status client.RehearsalStatus, reason string) error {
	return classify(ctx, a.Store.Project(r.Project).Locked(ctx, func(tx *store.Project, _ *store.Progress) error {
		listed, err := a.weighRehearsal(ctx, tx, r.ID)
		if err != nil {
			return err
		}
		wasRunning, err := tx.EndRehearsal(ctx, r.ID, status, capture.Clean(reason))
		if err != nil {
			return err
		}

		if !wasRunning || status != client.RehearsalCompleted || listed.Request.PatternID == "" || listed.Pairs == 0 {
			return nil
		}
		return a.countRehearsal(ctx, tx, listed)
	}))
}

func (a *Activities) countRehearsal(ctx context.Context, tx *store.Project, listed client.Rehearsal) error {
	script, err := tx.Script(ctx, listed.ID)
	if err != nil {
		return err
	}
	ledger, err := a.openLedger(ctx, tx)
	if err != nil {
		return err
	}

	// What was rehearsed says nothing of a lesson that has since been edited.
	lesson, err := ledger.Find(listed.Request.PatternID)
	if errors.Is(err, model.ErrNotFound) || err == nil && rehearsal.Identity(lesson) != script.Advice.Identity {
		return nil
	}
	if err != nil {
		return err
	}

	ledger.CountRehearsal(lesson, client.Rehearsed{RehearsalID: listed.ID, RehearsalResult: listed.RehearsalResult})
	return tx.SaveLessons(ctx, ledger.Changed(), ledger.Versions)
}

// OpenNightlyRehearsal lists the next rehearsal of a night that has had some already, and returns its id. That is empty if there is none to do.
func (a *Activities) OpenNightlyRehearsal(ctx context.Context, projectName string, done int) (id string, err error) {
	defer func() { err = classify(ctx, err) }()

	if done >= a.Settings.Rehearsal.Nightly || !slices.Contains(a.projectsToRehearse(ctx), projectName) {
		return "", nil
	}

	project := a.Store.Project(projectName)
	lessons, err := project.Lessons(ctx, client.Trial)
	if err != nil {
		return "", err
	}

	latest, err := project.LatestRehearsals(ctx, time.Now().Add(-retryAfter))
	if err != nil {
		return "", err
	}

	// One that was begun comes first, since it is partly paid for.
	lessons = rehearsal.MostValuable(lifecycle.WithoutHazards(lessons), runner.New(a.Settings.Runner).Type)
	begun := model.Filter(lessons, func(l *model.Lesson) bool { return latest[l.ID] == client.RehearsalStopped })
	untried := model.Filter(lessons, func(l *model.Lesson) bool { return latest[l.ID] == "" })

	for _, lesson := range slices.Concat(begun, untried) {
		id, opened, err := project.OpenRehearsal(ctx, uuid.Must(uuid.NewV7()).String(), client.RehearsalRequest{PatternID: lesson.ID}, lesson.Description)
		if err != nil || opened {
			return id, err
		}
	}
	return "", nil
}
