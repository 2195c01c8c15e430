package rehearsal

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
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
	Items []CandidateCommit `json:"items"`
	// Recipe is the key that what they show is stored under.
	Recipe string `json:"recipe"`
	// Commits counts all that were read.
	Commits int `json:"commits"`

	Wanted int           `json:"wanted"`
	AtOnce int           `json:"atOnce"`
	Limit  time.Duration `json:"limit"`
}

// CandidateCommit is a commit, with what an earlier search found out about it.
type CandidateCommit struct {
	Commit string `json:"commit"`
	// Place counts the commits up to and including this one.
	Place int  `json:"place"`
	Tried bool `json:"tried,omitempty"`
	Kept  bool `json:"kept,omitempty"`
}

// ListCandidates reads the history.
func (wk *Worker) ListCandidates(ctx context.Context, search ScenarioSearch) (list Candidates, err error) {
	h, err := wk.history(ctx, search.Project)
	if err != nil {
		return list, err
	}

	commits, err := h.repository.Log(ctx, "HEAD", wk.Settings.Rehearsal.Commits)
	if err != nil {
		return list, err
	}

	known, err := Scenarios(ctx, wk.Pool.Project(search.Project), h.recipe())
	if err != nil {
		return list, err
	}

	list = Candidates{
		Recipe: h.recipe(), Commits: len(commits),
		Wanted: wk.Settings.Rehearsal.Scenarios, AtOnce: wk.Settings.Runner.AtOnce, Limit: 2 * h.judgingTime(),
	}

	for i, commit := range commits {
		if _, fits := h.candidate(commit); !fits || slices.Contains(search.Skip, commit.Hash) {
			continue
		}

		earlier, tried := known[commit.Hash]
		list.Items = append(list.Items, CandidateCommit{Commit: commit.Hash, Place: i + 1, Tried: earlier.Kept || tried && !search.Recheck, Kept: earlier.Kept})
	}
	return list, nil
}

// TryCommit runs a commit's tests with its code and without it, and reports whether it makes a scenario.
func (wk *Worker) TryCommit(ctx context.Context, project, commit string) (kept bool, err error) {
	if err := wk.requireSearch(ctx, project); err != nil {
		return false, err
	}

	h, err := wk.history(ctx, project)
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
	return scenario.Kept, saveScenario(ctx, wk.Pool.Project(project), h.recipe(), scenario)
}

// history is a project's repository, with the commands that test it.
type history struct {
	workspace  *workspace.Workspace
	repository *gitcopy.Repository
	settings   config.Runner
}

func (wk *Worker) history(ctx context.Context, project string) (*history, error) {
	w, err := wk.runner.Workspace(project)
	if err != nil {
		return nil, err
	}
	if w.Dir == "" {
		return nil, runner.ErrNoWorkspace(project)
	}
	if _, known := w.TestCommand(); !known {
		return nil, model.Errorf(model.ErrInvalid, "the entry of project %s in %s needs `tests`, the command that runs its tests", project, wk.Settings.Plans.File)
	}

	repository, err := gitcopy.Open(ctx, w.Dir)
	return &history{workspace: w, repository: repository, settings: wk.Settings.Runner}, err
}

func (h *history) recipe() string { return h.workspace.Recipe(h.settings.Wrapper) }

// judgingTime bounds making a copy, setting it up and testing it.
func (h *history) judgingTime() time.Duration {
	tests, _ := h.workspace.TestCommand()
	return runner.CopyTime + h.workspace.Setup.Timeout() + tests.Timeout()
}

func (h *history) judges(file string) bool {
	return h.workspace.Judges(strings.TrimPrefix(file, h.repository.Prefix))
}

func (h *history) candidate(commit gitcopy.Commit) (wire.Scenario, bool) {
	scenario, fits := Candidate(commit.Hash, commit.Message, commit.Time, commit.Files, h.judges)
	return scenario, fits && commit.Parent != ""
}

// ScenariosFound is the result of FindScenarios. What each commit showed is stored under the recipe.
type ScenariosFound struct {
	Recipe string `json:"recipe"`
	// Commits counts those that were read before there were enough scenarios.
	Commits int      `json:"commits"`
	Tried   []string `json:"tried"`
	Kept    []string `json:"kept"`
}

// Add counts commits that have been tried.
func (f *ScenariosFound) Add(batch []CandidateCommit) {
	for _, candidate := range batch {
		f.Tried = append(f.Tried, candidate.Commit)
		if candidate.Kept {
			f.Kept = append(f.Kept, candidate.Commit)
		}
	}
}
