package runner

import (
	"log/slog"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
)

// Workspace reads the operator's file anew each time, so that an edit needs no restart.
func (r *Runner) Workspace(project string) (*workspace.Workspace, error) {
	all, err := workspace.Load(r.Settings.Plans.FileToRead())
	if w := all[project]; w != nil {
		return w, nil
	}
	return &workspace.Workspace{}, err
}

// ErrNoWorkspace says that the worker's file has no entry for a project.
func ErrNoWorkspace(project string) error {
	return model.Errorf(model.ErrInvalid, "the worker does not know where project %s is; run `nightlearn plan setup` in its repository", project)
}

// Projects only logs a broken file, which must not cost every project its night.
func (r *Runner) Projects() []string {
	all, err := workspace.Load(r.Settings.Plans.FileToRead())
	if err != nil {
		slog.Error("tonight's goals and rehearsals are left out", "error", err)
	}
	return model.SortedKeys(all)
}
