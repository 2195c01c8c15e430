package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
)

// codeChanges returns what an agent changed, less its changes to the files that judge, which it lists.
func (t *task) codeChanges(ctx context.Context, s *runner.Site) (patch []byte, ignored []string, err error) {
	const mostListed = 20

	if err := s.Copy.KeepAll(ctx); err != nil {
		return nil, nil, err
	}
	changed, err := s.Copy.Changed(ctx)
	if err != nil {
		return nil, nil, err
	}

	ignored = model.Filter(changed, t.judges)
	if err := s.Copy.Drop(ctx, ignored); err != nil {
		return nil, nil, err
	}
	patch, err = s.Copy.Patch(ctx)
	return patch, capture.CleanList(ignored[:min(len(ignored), mostListed)]), err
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
func (t *task) atStart(ctx context.Context, use func(*runner.Site) error) (err error) {
	s, err := runner.NewSite(ctx, t.settings, t.workspace, t.repository, t.parent, t.tests)
	if err != nil {
		return fmt.Errorf("copy the repository: %w", err)
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	if t.rules != "" {
		if err := emptyFile(s.Folder, t.rules); err != nil {
			return err
		}
	}
	if err := s.Copy.Commit(ctx, "Add the tests for the next change"); err != nil {
		return err
	}
	if err := s.Copy.ShareGit(ctx); err != nil {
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
	err = t.atStart(ctx, func(s *runner.Site) error {
		if err := s.Copy.Apply(ctx, patch); err != nil {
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
