package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
)

const maxRulesBytes = 1 << 20

func (wk *Worker) defaultSource(ctx context.Context, project string) wire.ScenarioSource {
	if len(wk.Settings.Sandbox.Command) == 0 {
		return wire.FromHistory
	}
	if _, err := wk.history(ctx, project); err == nil && wk.Settings.Runner.IsOn() {
		return wire.FromHistory
	}
	return wire.FromSandbox
}

func (wk *Worker) draftForHistory(ctx context.Context, project *db.Project, r wire.RehearsalRequest, script *Script) (time.Duration, error) {
	agent, err := wk.runner.Agent()
	if err != nil {
		return 0, err
	}

	h, err := wk.history(ctx, project.Name)
	if err != nil {
		return 0, err
	}

	commits, err := h.repository.Log(ctx, "HEAD", wk.Settings.Rehearsal.Commits)
	if err != nil {
		return 0, err
	}

	var scenarios []wire.Scenario
	for _, commit := range commits {
		if scenario, fits := h.candidate(commit); fits {
			scenarios = append(scenarios, scenario)
		}
	}

	err = wk.draft(ctx, project, r, script, agent, scenarios)
	script.Key = model.Hash(script.Key, h.recipe())
	return agent.Timeout + h.judgingTime(), err
}

func (wk *Worker) draftForSandbox(ctx context.Context, project *db.Project, r wire.RehearsalRequest, script *Script) (time.Duration, error) {
	names, err := wk.sandboxScenarios()
	if err != nil {
		return 0, err
	}

	var scenarios []wire.Scenario
	for _, name := range names {
		scenarios = append(scenarios, wire.Scenario{Commit: name})
	}
	if err := wk.draft(ctx, project, r, script, wk.harness(), scenarios); err != nil {
		return 0, err
	}

	script.Scenarios = model.Without(names, script.Taught...)
	if len(script.Scenarios) == 0 {
		return 0, model.Errorf(model.ErrConflict, "the lesson was learned from every one of the sandbox's scenarios, so none can judge it")
	}
	return wk.Settings.Sandbox.Timeout + runner.CopyTime, nil
}

// draft fills in the advice, and which of some scenarios taught it.
func (wk *Worker) draft(ctx context.Context, project *db.Project, r wire.RehearsalRequest, script *Script, agent headless.Agent, scenarios []wire.Scenario) error {
	lesson, advice, err := wk.subject(ctx, project, r, script.On)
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
		tasks = append(tasks, scenario.Commit, taskID(scenario.Commit))
		files = slices.Concat(files, scenario.Tests, scenario.Code)
	}
	runs, err := runsNear(ctx, project, lesson.SupportingExperiences, tasks, model.Set(files...))

	teachers := Teachers(lesson, runs)
	for _, scenario := range scenarios {
		if taught(teachers, scenario) {
			script.Taught = append(script.Taught, scenario.Commit)
		}
	}
	return err
}

// subject returns what is rehearsed. The lesson is nil for a whole file.
func (wk *Worker) subject(ctx context.Context, project *db.Project, r wire.RehearsalRequest, on wire.ScenarioSource) (*model.Lesson, Advice, error) {
	if r.File != "" {
		content, err := wk.readRules(project.Name, r.File)
		return nil, ofFile(r.File, content), err
	}

	lesson, err := safeLesson(ctx, project, r.PatternID)
	if err != nil {
		return nil, Advice{}, err
	}
	if standsInFile := lesson.File != nil && !lesson.File.Moved; !standsInFile || on == wire.FromSandbox {
		return lesson, ofLesson(lesson), nil
	}

	content, err := wk.readRules(project.Name, lesson.File.Path)
	if err != nil {
		return nil, Advice{}, err
	}
	advice, err := ofRule(lesson, content)
	return lesson, advice, err
}

// readRules reads a file from the project's own repository, and from nowhere else.
func (wk *Worker) readRules(project, name string) (string, error) {
	w, err := wk.runner.Workspace(project)
	if err != nil {
		return "", err
	}
	if w.Dir == "" {
		return "", runner.ErrNoWorkspace(project)
	}
	if err := checkFileName(name); err != nil {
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
	return capture.Clean(text.Decode(content)), err
}
