package intake

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/otlp"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
	"github.com/nightlearn/nightlearn/internal/run"
)

// TraceReceipt counts runs, and also the spans that were not stored, as OTLP asks.
type TraceReceipt struct {
	wire.Receipt
	RejectedSpans int
}

// CaptureTraces adds spans to their traces, and brings each trace's run up to date. The batch's bad spans are one rejection.
func (s *Service) CaptureTraces(ctx context.Context, p *db.Project, batch *otlp.Batch) (TraceReceipt, error) {
	receipt := TraceReceipt{Receipt: wire.Receipt{Rejected: []wire.Rejection{}}, RejectedSpans: batch.BadSpans}
	if batch.BadSpans > 0 {
		receipt.Rejected = append(receipt.Rejected, wire.Rejection{Line: 1, Error: batch.Fault()})
	}

	forgotten, err := tombstone.Load(ctx, p)
	if err != nil {
		return receipt, err
	}

	for i, id := range model.SortedKeys(batch.Traces) {
		run, changed, err := s.extendTrace(ctx, p, id, batch.Traces[id], forgotten)
		switch {
		case errors.Is(err, errSkipped):
			receipt.Skipped++
			continue
		case errors.Is(err, model.ErrInvalid):
			receipt.Rejected = append(receipt.Rejected, wire.Rejection{Line: i + 1, Error: err.Error()})
			receipt.RejectedSpans += len(batch.Traces[id])
			continue
		case err != nil:
			return receipt, err
		case run == nil:
			continue
		case changed:
			receipt.Accepted++
		default:
			receipt.Duplicates++
		}

		// A late outcome is applied last, since it overrules the run's own.
		if changed {
			if err := s.announce(ctx, p, &run.Record); err != nil {
				return receipt, err
			}
		}
		if err := s.applyOutcomes(ctx, p, run.ID); err != nil {
			return receipt, err
		}
	}

	return receipt, nil
}

// extendTrace returns the trace's run, which is nil while none of its spans is an agent's.
func (s *Service) extendTrace(ctx context.Context, p *db.Project, id string, spans []model.Span, forgotten tombstone.Set) (parsed *capture.Parsed, changed bool, err error) {
	changed, err = run.ExtendTrace(ctx, p, id, spans, func(all []model.Span) (*run.Row, error) {
		if err := s.checkSpans(p, forgotten, all); err != nil {
			return nil, err
		}

		built := otlp.Run(id, all)
		if built == nil {
			return nil, nil
		}

		record, err := capture.Encode(built)
		if err == nil {
			parsed, err = capture.Parse(record, time.Now())
		}
		if err != nil {
			return nil, model.Errorf(model.ErrInvalid, "trace %s: %w", id, err)
		}

		if s.skips(p, forgotten, parsed) {
			return nil, errSkipped
		}
		return &run.Row{ID: parsed.ID, Agent: parsed.Agent(), Hash: parsed.Hash, Body: parsed.Body}, nil
	})
	if err != nil || parsed == nil {
		return parsed, changed, err
	}

	stored := &arrival{Parsed: parsed}
	err = s.forgetLatecomers(ctx, p, forgotten, stored)
	return parsed, changed, cmp.Or(err, stored.err)
}
