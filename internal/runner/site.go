package runner

import (
	"context"
	"errors"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
)

// Site is where commands and agents work: the operator's own folder, or a copy of its repository.
type Site struct {
	*workspace.Workspace
	// These two are nil in the operator's own folder.
	Folder *scratch.Folder
	Copy   *gitcopy.Copy

	// Patch is the changes that a pursuit's copy has.
	Patch []byte
	// IsSpoilt marks a copy that has more in it than that patch, and must not be measured.
	IsSpoilt bool
}

// NewSite copies a repository as of a commit, with a patch applied.
func NewSite(ctx context.Context, settings config.Runner, w *workspace.Workspace, repository *gitcopy.Repository, commit string, patch []byte) (*Site, error) {
	folder, err := scratch.New(ctx, settings.Dir)
	if err != nil {
		return nil, err
	}
	folder.Wrapper = settings.Wrapper

	copied, err := repository.Copy(ctx, folder, commit, patch)
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return &Site{Workspace: w.In(folder, copied.Dir), Folder: folder, Copy: copied, Patch: patch}, nil
}

// Close deletes the copy. A nil site has none.
func (s *Site) Close() error {
	if s == nil {
		return nil
	}
	return s.Folder.Close()
}

// SetUp runs the workspace's setup command in the copy.
func (s *Site) SetUp(ctx context.Context) error {
	if err := s.Copy.ShareGit(ctx); err != nil {
		return err
	}

	failure, err := s.Prepare(ctx)
	if failure != "" {
		return model.Errorf(model.ErrConflict, "%s", failure)
	}
	return err
}
