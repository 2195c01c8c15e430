package planning

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
)

// shelfLife is how long a pursuit's copy waits for its next activity, which may well go to another worker.
const shelfLife = 30 * time.Second

// atSite lends the place where a pursuit works. A copy is made from the pursuit's first commit and a patch,
// both of which are stored, so any worker can go on with it and a dead one leaves nothing that is needed.
func (wk *Worker) atSite(ctx context.Context, w world, patch []byte, use func(*runner.Site) error) error {
	if !w.inCopy() {
		return use(&runner.Site{Workspace: w.Workspace})
	}

	s, err := wk.copyFor(ctx, w, patch)
	if err != nil {
		return err
	}

	if err := use(s); err != nil || s.IsSpoilt {
		return errors.Join(err, s.Close())
	}
	return wk.copies.put(w.pursuit.ID, s)
}

func (wk *Worker) copyFor(ctx context.Context, w world, patch []byte) (*runner.Site, error) {
	shelved := wk.copies.take(w.pursuit.ID)
	if shelved != nil && string(shelved.Patch) == string(patch) {
		// The operator's file may have been edited.
		shelved.Workspace = w.In(shelved.Folder, shelved.Copy.Dir)
		return shelved, nil
	}
	if err := shelved.Close(); err != nil {
		return nil, err
	}

	repository, err := gitcopy.Open(ctx, w.Dir)
	if err != nil {
		return nil, err
	}
	s, err := runner.NewSite(ctx, wk.Settings.Runner, w.Workspace, repository, w.work.Base, patch)
	if err != nil {
		return nil, fmt.Errorf("copy the repository: %w", err)
	}

	if err := s.SetUp(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// shelf keeps each pursuit's copy between its activities, which saves setting it up again, and keeps what its commands built.
type shelf struct {
	mu     sync.Mutex
	copies map[string]shelved
}

type shelved struct {
	site   *runner.Site
	expiry *time.Timer
}

// take returns nil if the pursuit has no copy here.
func (s *shelf) take(pursuitID string) *runner.Site {
	s.mu.Lock()
	defer s.mu.Unlock()

	found, isHere := s.copies[pursuitID]
	if isHere {
		found.expiry.Stop()
		delete(s.copies, pursuitID)
	}
	return found.site
}

func (s *shelf) put(pursuitID string, copied *runner.Site) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	if _, isHere := s.copies[pursuitID]; isHere {
		return copied.Close()
	}
	if s.copies == nil {
		s.copies = map[string]shelved{}
	}

	s.copies[pursuitID] = shelved{site: copied, expiry: time.AfterFunc(shelfLife, func() {
		if err := s.take(pursuitID).Close(); err != nil {
			slog.Error("could not remove a pursuit's copy", "error", err)
		}
	})}
	return nil
}
