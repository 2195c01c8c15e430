package gitcopy

import (
	"context"
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
)

const (
	// depth is how much history a copy has, for an agent that wants to read it.
	depth = "20"
	// MaxPatchBytes bounds the changes that are kept of a copy.
	MaxPatchBytes = 16 << 20
	// caches are made by running tests, and some repositories forget to ignore them.
	caches = "__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\nnode_modules/\n.coverage\n"
)

// Copy is one commit of a repository, checked out in a scratch folder.
//
// Its own git folder lies outside the files. The .git that commands see is a duplicate which is never read again,
// so that nothing an agent writes there can hide a change or get a program run.
type Copy struct {
	// Dir is the folder in the copy that matches the one which was opened.
	Dir string

	folder *scratch.Folder
	git    git
	// litter lists the files that were there before the work, and are not part of the repository.
	litter []string
}

// Copy checks a commit out in a folder, and applies a patch to it, which may be empty.
func (r *Repository) Copy(ctx context.Context, folder *scratch.Folder, commit string, patch []byte) (*Copy, error) {
	gitDir := filepath.Join(folder.Root, "git")
	c := &Copy{
		Dir:    filepath.Join(folder.Work, r.Prefix),
		folder: folder,
		git:    git{dir: folder.Work, variables: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + folder.Work}, hold: folder.Hold()},
	}

	format, err := r.git.line(ctx, nil, "rev-parse", "--show-object-format")
	if err != nil {
		return nil, err
	}

	for _, args := range [][]string{
		{"init", "--quiet", "--template=", "--initial-branch=work", "--object-format=" + format},
		{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow", "--depth=" + depth, r.Root, commit},
		{"reset", "--quiet", "--hard", commit},
	} {
		if err := c.git.do(ctx, args...); err != nil {
			return nil, err
		}
	}

	if err := os.MkdirAll(filepath.Join(gitDir, "info"), 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(gitDir, "info", "exclude"), []byte(caches), 0o644); err != nil {
		return nil, err
	}
	return c, c.Apply(ctx, patch)
}

// Apply adds a patch to the files, and to the changes that are kept.
func (c *Copy) Apply(ctx context.Context, patch []byte) error {
	if len(patch) == 0 {
		return nil
	}
	_, err := c.git.run(ctx, patch, "apply", "--index")
	return err
}

// Commit makes the files as they are now the start that changes are measured from.
func (c *Copy) Commit(ctx context.Context, message string) error {
	return c.git.do(ctx, "commit", "--quiet", "--all", "--allow-empty", "--message", message)
}

// ShareGit gives the commands that run in the copy a .git of their own.
func (c *Copy) ShareGit(ctx context.Context) error {
	shared := filepath.Join(c.folder.Work, ".git")
	if err := os.CopyFS(shared, os.DirFS(filepath.Join(c.folder.Root, "git"))); err != nil {
		return err
	}

	// A wrapper may mount the files elsewhere, so their path must not be written down.
	return git{dir: c.folder.Root}.do(ctx, "config", "--file", filepath.Join(shared, "config"), "--unset", "core.worktree")
}

// BeginWork sets aside what commands have left since changes were last kept, so that it is not taken for work.
func (c *Copy) BeginWork(ctx context.Context) (err error) {
	if err := c.git.do(ctx, "checkout-index", "--all", "--force", "--index"); err != nil {
		return err
	}
	c.litter, err = c.git.paths(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	return err
}

// KeepEdits keeps what has changed in the files that git knows.
func (c *Copy) KeepEdits(ctx context.Context) error { return c.git.do(ctx, "add", "--update") }

// KeepAll also keeps the files that are new since BeginWork, unless git ignores them.
func (c *Copy) KeepAll(ctx context.Context) error {
	if err := c.git.do(ctx, "add", "--all"); err != nil || len(c.litter) == 0 {
		return err
	}
	_, err := c.git.run(ctx, joinPaths(c.litter), "update-index", "--force-remove", "-z", "--stdin")
	return err
}

// Changed lists the files whose changes are kept.
func (c *Copy) Changed(ctx context.Context) ([]string, error) {
	return c.git.paths(ctx, "diff-index", "--cached", "--name-only", "-z", "--no-renames", "HEAD")
}

// Drop takes some files' changes out of those that are kept.
func (c *Copy) Drop(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := c.git.run(ctx, joinPaths(paths), "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD")
	return err
}

// Patch returns the changes that are kept.
func (c *Copy) Patch(ctx context.Context) ([]byte, error) {
	patch, err := c.git.run(ctx, nil, "diff-index", "--cached", "--patch", "--binary", "--no-renames", "HEAD")
	if len(patch) > MaxPatchBytes {
		return nil, model.Errorf(model.ErrTooLarge, "the changes come to more than %d MiB; have git ignore what is built", MaxPatchBytes>>20)
	}
	return patch, err
}
