package activities

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
)

// ScenarioSearch asks for scenarios from a project's git history.
type ScenarioSearch struct {
	Project string `json:"project"`
	// Skip lists commits that are not wanted.
	Skip []string `json:"skip,omitempty"`
	// Recheck tries again the commits that were turned down before, since the machine may have changed.
	Recheck bool `json:"recheck,omitempty"`
}

// Candidates are the commits that changed code and tests, newest first.
type Candidates struct {
	Items []Candidate `json:"items"`
	// Recipe is the key that what they show is stored under.
	Recipe string `json:"recipe"`
	// Commits counts all that were read.
	Commits int `json:"commits"`

	Wanted int           `json:"wanted"`
	AtOnce int           `json:"atOnce"`
	Limit  time.Duration `json:"limit"`
}

// Candidate is a commit, with what an earlier search found out about it.
type Candidate struct {
	Commit string `json:"commit"`
	// Place counts the commits up to and including this one.
	Place int  `json:"place"`
	Tried bool `json:"tried,omitempty"`
	Kept  bool `json:"kept,omitempty"`
}

// ListCandidates reads the history.
func (a *Activities) ListCandidates(ctx context.Context, search ScenarioSearch) (list Candidates, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()

	h, err := a.history(ctx, search.Project)
	if err != nil {
		return list, err
	}

	commits, err := h.repository.Log(ctx, "HEAD", a.Settings.Rehearsal.Commits)
	if err != nil {
		return list, err
	}

	known, err := rehearsal.Scenarios(ctx, a.Store.Project(search.Project), h.recipe())
	if err != nil {
		return list, err
	}

	list = Candidates{
		Recipe: h.recipe(), Commits: len(commits),
		Wanted: a.Settings.Rehearsal.Scenarios, AtOnce: a.Settings.Runner.AtOnce, Limit: 2 * h.judgingTime(),
	}

	for i, commit := range commits {
		if _, fits := h.candidate(commit); !fits || slices.Contains(search.Skip, commit.Hash) {
			continue
		}

		earlier, tried := known[commit.Hash]
		list.Items = append(list.Items, Candidate{Commit: commit.Hash, Place: i + 1, Tried: earlier.Kept || tried && !search.Recheck, Kept: earlier.Kept})
	}
	return list, nil
}

// TryCommit runs a commit's tests with its code and without it, and reports whether it makes a scenario.
func (a *Activities) TryCommit(ctx context.Context, project, commit string) (kept bool, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()

	if err := a.requireSearch(ctx, project); err != nil {
		return false, err
	}

	h, err := a.history(ctx, project)
	if err != nil {
		return false, err
	}

	t, err := h.task(ctx, commit, "")
	if err != nil {
		return false, err
	}

	flaw, err := t.flaw(ctx)
	if err != nil {
		return false, err
	}

	scenario := t.Scenario
	scenario.Kept = flaw == ""
	scenario.Reason = capture.Clean(flaw)
	scenario.Task = capture.Clean(scenario.Task)
	return scenario.Kept, rehearsal.SaveScenario(ctx, a.Store.Project(project), h.recipe(), scenario)
}

// history is a project's repository, with the commands that test it.
type history struct {
	workspace  *workspace.Workspace
	repository *gitcopy.Repository
	settings   config.Runner
}

func (a *Activities) history(ctx context.Context, project string) (*history, error) {
	w, err := a.workspace(project)
	if err != nil {
		return nil, err
	}
	if w.Dir == "" {
		return nil, errNoWorkspace(project)
	}
	if _, known := w.TestCommand(); !known {
		return nil, model.Errorf(model.ErrInvalid, "the entry of project %s in %s needs `tests`, the command that runs its tests", project, a.Settings.Plans.File)
	}

	repository, err := gitcopy.Open(ctx, w.Dir)
	return &history{workspace: w, repository: repository, settings: a.Settings.Runner}, err
}

func (h *history) recipe() string { return h.workspace.Recipe(h.settings.Wrapper) }

// judgingTime bounds making a copy, setting it up and testing it.
func (h *history) judgingTime() time.Duration {
	tests, _ := h.workspace.TestCommand()
	return copyTime + h.workspace.Setup.Timeout() + tests.Timeout()
}

func (h *history) judges(file string) bool {
	return h.workspace.Judges(strings.TrimPrefix(file, h.repository.Prefix))
}

func (h *history) candidate(commit gitcopy.Commit) (wire.Scenario, bool) {
	scenario, fits := rehearsal.Candidate(commit.Hash, commit.Message, commit.Time, commit.Files, h.judges)
	return scenario, fits && commit.Parent != ""
}

// task is a scenario that is ready to be copied.
type task struct {
	*history
	wire.Scenario
	parent string
	// tests is what the commit changed in the files that judge. The start is its parent with that applied.
	tests []byte
	// rules names a file that is empty at the start.
	rules string
}

func (h *history) task(ctx context.Context, hash, rules string) (*task, error) {
	commits, err := h.repository.Log(ctx, hash, 1)
	if err != nil {
		return nil, err
	}
	if len(commits) == 0 || commits[0].Hash != hash {
		return nil, model.Errorf(model.ErrConflict, "commit %s is no longer part of %s", hash, h.workspace.Dir)
	}

	scenario, _ := h.candidate(commits[0])
	tests, err := h.repository.Diff(ctx, hash, scenario.Tests)
	return &task{history: h, Scenario: scenario, parent: commits[0].Parent, tests: tests, rules: rules}, err
}

// atStart lends a fresh copy of the task's start.
func (t *task) atStart(ctx context.Context, use func(*site) error) (err error) {
	s, err := newSite(ctx, t.settings, t.workspace, t.repository, t.parent, t.tests)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()

	if t.rules != "" {
		if err := emptyFile(s.folder, t.rules); err != nil {
			return err
		}
	}
	if err := s.copy.Commit(ctx, "Add the tests for the next change"); err != nil {
		return err
	}
	if err := s.copy.ShareGit(ctx); err != nil {
		return err
	}
	return use(s)
}

// emptyFile follows a link, as from CLAUDE.md to AGENTS.md, but never out of the copy. An old commit may not have the file.
func emptyFile(folder *scratch.Folder, name string) error {
	root, err := os.OpenRoot(folder.Work)
	if err != nil {
		return err
	}
	defer root.Close()

	if _, err := root.Stat(name); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return root.WriteFile(name, nil, 0o644)
}

// judgement is how a task's tests went.
type judgement struct {
	// failure is empty if they passed.
	failure string
	// unfinished marks tests that gave no answer, since the setup failed or they timed out.
	unfinished bool
}

// judge runs the tests in a fresh copy with a patch, so that nothing else which an agent did can sway them.
func (t *task) judge(ctx context.Context, patch []byte) (j judgement, err error) {
	err = t.atStart(ctx, func(s *site) error {
		if err := s.copy.Apply(ctx, patch); err != nil {
			return err
		}

		j.failure, err = s.Prepare(ctx)
		j.unfinished = j.failure != ""
		if err != nil || j.unfinished {
			return err
		}

		var files []string
		for _, file := range t.Tests {
			files = append(files, strings.TrimPrefix(file, t.repository.Prefix))
		}

		command := s.TestsOf(files)
		result, err := s.Run(ctx, command)
		if !result.OK() {
			j = judgement{failure: workspace.Describe(command, result), unfinished: result.TimedOut}
		}
		return err
	})
	return j, err
}

// flaw says why the commit makes no scenario, or returns "".
func (t *task) flaw(ctx context.Context) (string, error) {
	answer, err := t.repository.Diff(ctx, t.Commit, t.Code)
	if err != nil {
		return "", err
	}

	after, err := t.judge(ctx, answer)
	if err != nil || after.failure != "" {
		return "its tests do not pass after it: " + after.failure, err
	}

	switch before, err := t.judge(ctx, nil); {
	case before.unfinished:
		return "its tests give no answer before it: " + before.failure, err
	case before.failure == "":
		return "its tests pass without its code", err
	default:
		return "", err
	}
}
