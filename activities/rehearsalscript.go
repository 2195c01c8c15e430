package activities

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
)

const maxRulesBytes = 1 << 20

func (a *Activities) defaultSource(ctx context.Context, project string) wire.ScenarioSource {
	if len(a.Settings.Sandbox.Command) == 0 {
		return wire.FromHistory
	}
	if _, err := a.history(ctx, project); err == nil && a.Settings.Runner.IsOn() {
		return wire.FromHistory
	}
	return wire.FromSandbox
}

func (a *Activities) draftForHistory(ctx context.Context, project *db.Project, r wire.RehearsalRequest, script *rehearsal.Script) (time.Duration, error) {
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

	var scenarios []wire.Scenario
	for _, commit := range commits {
		if scenario, fits := h.candidate(commit); fits {
			scenarios = append(scenarios, scenario)
		}
	}

	err = a.draft(ctx, project, r, script, agent, scenarios)
	script.Key = model.Hash(script.Key, h.recipe())
	return agent.Timeout + h.judgingTime(), err
}

func (a *Activities) draftForSandbox(ctx context.Context, project *db.Project, r wire.RehearsalRequest, script *rehearsal.Script) (time.Duration, error) {
	names, err := a.sandboxScenarios()
	if err != nil {
		return 0, err
	}

	var scenarios []wire.Scenario
	for _, name := range names {
		scenarios = append(scenarios, wire.Scenario{Commit: name})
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
func (a *Activities) draft(ctx context.Context, project *db.Project, r wire.RehearsalRequest, script *rehearsal.Script, agent headless.Agent, scenarios []wire.Scenario) error {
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
	runs, err := rehearsal.RunsNear(ctx, project, lesson.SupportingExperiences, tasks, model.Set(files...))

	teachers := rehearsal.Teachers(lesson, runs)
	for _, scenario := range scenarios {
		if rehearsal.Taught(teachers, scenario) {
			script.Taught = append(script.Taught, scenario.Commit)
		}
	}
	return err
}

// subject returns what is rehearsed. The lesson is nil for a whole file.
func (a *Activities) subject(ctx context.Context, project *db.Project, r wire.RehearsalRequest, on wire.ScenarioSource) (*model.Lesson, rehearsal.Advice, error) {
	if r.File != "" {
		content, err := a.readRules(project.Name, r.File)
		return nil, rehearsal.OfFile(r.File, content), err
	}

	lesson, err := safeLesson(ctx, project, r.PatternID)
	if err != nil {
		return nil, rehearsal.Advice{}, err
	}
	if standsInFile := lesson.File != nil && !lesson.File.Moved; !standsInFile || on == wire.FromSandbox {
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
