package intake

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

var errSkipped = errors.New("forgotten, or excluded from capture")

// withoutSkipped returns the arrivals that may be stored. The others, which were forgotten or are excluded, get errSkipped.
func (s *Service) withoutSkipped(p *db.Project, forgotten tombstone.Set, arrivals []*arrival) []*arrival {
	var kept []*arrival
	for _, a := range arrivals {
		if s.skips(p, forgotten, a.Parsed) {
			a.err = errSkipped
		} else {
			kept = append(kept, a)
		}
	}
	return kept
}

// forgetLatecomers closes a race with `forget`. A run may pass the check before a forget, and be stored after its search. Such runs are deleted here.
func (s *Service) forgetLatecomers(ctx context.Context, p *db.Project, checked tombstone.Set, stored ...*arrival) error {
	// The runs are committed, so their deletion must outlast a caller who has gone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), groupLimit)
	defer cancel()

	hasMore, err := tombstone.HasForgottenSince(ctx, p, checked)
	if err != nil || !hasMore {
		return err
	}

	forgotten, err := tombstone.Load(ctx, p)
	if err != nil {
		return err
	}

	for _, a := range stored {
		if !forgotten.Covers(a.ID, a.TaskID, a.Body) {
			continue
		}
		if _, err := s.Projects.Erase(ctx, p, wire.ForgetRequest{Run: a.ID, Confirm: true}); err != nil {
			return fmt.Errorf("delete run %q, which was forgotten as it arrived: %w", a.ID, err)
		}
		a.err = errSkipped
	}
	return nil
}

// skips reports whether a run is not to be stored.
func (s *Service) skips(p *db.Project, forgotten tombstone.Set, run *capture.Parsed) bool {
	return s.Settings.Capture.Excludes(p.Name) || s.Settings.Capture.ExcludesFoldersOf(&run.Record) || forgotten.Covers(run.ID, run.TaskID, run.Body)
}

// checkSpans returns errSkipped for a trace that is not to be stored, even before it makes a run.
func (s *Service) checkSpans(p *db.Project, forgotten tombstone.Set, spans []model.Span) error {
	if s.Settings.Capture.Excludes(p.Name) {
		return errSkipped
	}
	if !forgotten.HasTexts() {
		return nil
	}

	encoded, err := capture.Encode(spans)
	if err == nil && forgotten.HasText(encoded) {
		return errSkipped
	}
	return err
}
