package activities

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
)

// shelfLife is how long a pursuit's copy waits for its next activity, which may well go to another worker.
const shelfLife = 30 * time.Second

// site is where commands and agents work: the operator's own folder, or a copy of its repository.
type site struct {
	*workspace.Workspace
	// These two are nil in the operator's own folder.
	folder *scratch.Folder
	copy   *gitcopy.Copy

	// patch is the changes that a pursuit's copy has.
	patch []byte
	// spoilt marks a copy that has more in it than that patch, and must not be measured.
	spoilt bool
}

func newSite(ctx context.Context, settings config.Runner, w *workspace.Workspace, repository *gitcopy.Repository, commit string, patch []byte) (*site, error) {
	folder, err := scratch.New(ctx, settings.Dir)
	if err != nil {
		return nil, err
	}
	folder.Wrapper = settings.Wrapper

	copied, err := repository.Copy(ctx, folder, commit, patch)
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return &site{Workspace: w.In(folder, copied.Dir), folder: folder, copy: copied, patch: patch}, nil
}

func (s *site) close() error {
	if s == nil {
		return nil
	}
	return s.folder.Close()
}

// atSite lends the place where a pursuit works. A copy is made from the pursuit's first commit and a patch,
// both of which are stored, so any worker can go on with it and a dead one leaves nothing that is needed.
func (a *Activities) atSite(ctx context.Context, w world, patch []byte, use func(*site) error) error {
	if !w.inCopy() {
		return use(&site{Workspace: w.Workspace})
	}

	s, err := a.copyFor(ctx, w, patch)
	if err != nil {
		return err
	}

	if err := use(s); err != nil || s.spoilt {
		return errors.Join(err, s.close())
	}
	return a.copies.put(w.pursuit.ID, s)
}

func (a *Activities) copyFor(ctx context.Context, w world, patch []byte) (*site, error) {
	shelved := a.copies.take(w.pursuit.ID)
	if shelved != nil && string(shelved.patch) == string(patch) {
		// The operator's file may have been edited.
		shelved.Workspace = w.In(shelved.folder, shelved.copy.Dir)
		return shelved, nil
	}
	if err := shelved.close(); err != nil {
		return nil, err
	}

	repository, err := gitcopy.Open(ctx, w.Dir)
	if err != nil {
		return nil, err
	}
	s, err := newSite(ctx, a.Settings.Runner, w.Workspace, repository, w.work.Base, patch)
	if err != nil {
		return nil, err
	}

	if err := s.setUp(ctx); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *site) setUp(ctx context.Context) error {
	if err := s.copy.ShareGit(ctx); err != nil {
		return err
	}

	failure, err := s.Prepare(ctx)
	if failure != "" {
		return model.Errorf(model.ErrConflict, "%s", failure)
	}
	return err
}

// shelf keeps each pursuit's copy between its activities, which saves setting it up again, and keeps what its commands built.
type shelf struct {
	mu     sync.Mutex
	copies map[string]shelved
}

type shelved struct {
	site   *site
	expiry *time.Timer
}

// take returns nil if the pursuit has no copy here.
func (s *shelf) take(pursuitID string) *site {
	s.mu.Lock()
	defer s.mu.Unlock()

	found, isHere := s.copies[pursuitID]
	if isHere {
		found.expiry.Stop()
		delete(s.copies, pursuitID)
	}
	return found.site
}

func (s *shelf) put(pursuitID string, copied *site) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	if _, isHere := s.copies[pursuitID]; isHere {
		return copied.close()
	}
	if s.copies == nil {
		s.copies = map[string]shelved{}
	}

	s.copies[pursuitID] = shelved{site: copied, expiry: time.AfterFunc(shelfLife, func() {
		if err := s.take(pursuitID).close(); err != nil {
			slog.Error("could not remove a pursuit's copy", "error", err)
		}
	})}
	return nil
}
