package intake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

// SetOutcome adds a late result to a run, and returns the run. The next cycle takes it in again.
// If the run has yet to arrive, the result waits for it, and the reply has only that and "pending".
func (s *Service) SetOutcome(ctx context.Context, p *db.Project, id string, late wire.LateOutcome) (json.RawMessage, error) {
	if late == (wire.LateOutcome{}) {
		return nil, model.Errorf(model.ErrInvalid, "an outcome needs success, quality_score or user_feedback")
	}

	if err := run.SaveOutcome(ctx, p, id, late); err != nil {
		return nil, err
	}
	if err := s.applyOutcomes(ctx, p, id); err != nil {
		return nil, err
	}

	body, err := run.LoadBody(ctx, p, id)
	if !errors.Is(err, model.ErrNotFound) {
		return body, err
	}

	pending, err := capture.Encode(map[string]any{"id": id, "pending": true})
	if err != nil {
		return nil, err
	}
	return capture.WithOutcome(pending, late)
}

// applyOutcomes writes late outcomes into the runs that lack them. Whoever stores a run or an outcome calls it after
// the commit and before the reply. So the later of the two finds the other, and a retry mends a crash in between.
func (s *Service) applyOutcomes(ctx context.Context, p *db.Project, ids ...string) error {
	if len(ids) == 0 {
		return nil
	}

	unapplied, err := run.UnappliedOutcomes(ctx, p, ids)
	if err != nil {
		return err
	}

	for _, id := range unapplied {
		body, err := run.ApplyOutcome(ctx, p, id, capture.WithOutcome)
		if err != nil {
			return err
		}
		amended, err := capture.Read(body)
		if err != nil {
			return fmt.Errorf("read run %q: %w", id, err)
		}
		if err := s.announce(ctx, p, &amended); err != nil {
			return err
		}
	}

	return nil
}
