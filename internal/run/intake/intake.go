// Package intake takes in runs, traces and late outcomes. It checks and cleans them, and stores each once.
package intake

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/jsonstream"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project"
	"github.com/nightlearn/nightlearn/internal/run"
)

// MaxRecords is the most records in one request.
const MaxRecords = 100_000

// These bound how much of a request is decoded at a time. A larger record is a chunk by itself.
const (
	recordsPerInsert = 1000
	bytesPerInsert   = 512 << 10
)

// Service is safe for concurrent use. It never waits for Temporal.
type Service struct {
	Settings  *config.Config
	Projects  *project.Service
	Spellings *run.Spellings
	// OnStored lets other features see each run as soon as it is stored or gets a late outcome.
	OnStored []func(ctx context.Context, p *db.Project, runs []*model.Record) error

	singles gatherer
	secrets taskSecrets
}

func (s *Service) announce(ctx context.Context, p *db.Project, runs ...*model.Record) error {
	for _, listener := range s.OnStored {
		if err := listener(ctx, p, runs); err != nil {
			return err
		}
	}
	return nil
}

// Capture stores the records of a body: one run, an array of them, or JSON Lines. What it counts as accepted is committed.
func (s *Service) Capture(ctx context.Context, p *db.Project, body []byte) (wire.Receipt, error) {
	receipt := wire.Receipt{Rejected: []wire.Rejection{}}
	if err := checkRecordCount(body); err != nil {
		return receipt, err
	}

	now := time.Now()
	var chunk []jsonstream.Record
	var size int
	for record, err := range jsonstream.Split(bytes.NewReader(body), capture.MaxRecordBytes) {
		if err != nil {
			return receipt, err
		}

		if len(chunk) == recordsPerInsert || size+len(record.Data) > bytesPerInsert {
			if err := s.captureChunk(ctx, p, chunk, now, &receipt); err != nil {
				return receipt, err
			}
			chunk = nil
			size = 0
		}
		chunk = append(chunk, record)
		size += len(record.Data)
	}

	if err := s.captureChunk(ctx, p, chunk, now, &receipt); err != nil {
		return receipt, err
	}

	slices.SortStableFunc(receipt.Rejected, func(a, b wire.Rejection) int { return a.Line - b.Line })
	return receipt, nil
}

// checkRecordCount goes through a body beforehand, so that nothing is stored of one that has too many records.
func checkRecordCount(body []byte) error {
	if len(body) <= MaxRecords {
		return nil
	}

	records := 0
	for _, err := range jsonstream.Split(bytes.NewReader(body), capture.MaxRecordBytes) {
		if err != nil {
			return err
		}

		records++
		if records > MaxRecords {
			return model.Errorf(model.ErrTooLarge, "a request may have at most %d records", MaxRecords)
		}
	}

	return nil
}

func (s *Service) captureChunk(ctx context.Context, p *db.Project, records []jsonstream.Record, now time.Time, receipt *wire.Receipt) error {
	var valid []*arrival
	for _, a := range parse(records, now) {
		if a.err != nil {
			receipt.Rejected = append(receipt.Rejected, wire.Rejection{Line: a.line, Error: a.err.Error()})
			continue
		}
		valid = append(valid, a)
	}

	var err error
	if len(valid) == 1 {
		err = s.singles.store(ctx, s, p, valid[0])
	} else {
		err = s.storeArrivals(ctx, p, valid)
	}
	if err != nil {
		return err
	}

	return countArrivals(valid, receipt)
}

// countArrivals adds what became of each arrival to a receipt, and fails on one that met a fault.
func countArrivals(arrivals []*arrival, receipt *wire.Receipt) error {
	for _, a := range arrivals {
		switch {
		case a.err == nil:
			receipt.Accepted++
		case errors.Is(a.err, errDuplicate):
			receipt.Duplicates++
		case errors.Is(a.err, errSkipped):
			receipt.Skipped++
		case errors.Is(a.err, capture.ErrAnotherTurn):
			receipt.Rejected = append(receipt.Rejected, wire.Rejection{Line: a.line, Error: a.err.Error()})
		case errors.Is(a.err, model.ErrConflict):
			receipt.Rejected = append(receipt.Rejected, wire.Rejection{Line: a.line, Error: a.err.Error(), Conflict: true})
		default:
			return a.err
		}
	}
	return nil
}

// parse uses every core, as checking and cleaning records takes longer than storing them.
func parse(records []jsonstream.Record, now time.Time) []*arrival {
	arrivals := make([]*arrival, len(records))
	lanes := min(len(records), runtime.GOMAXPROCS(0))
	lane := func(first int) {
		for i := first; i < len(records); i += lanes {
			arrivals[i] = &arrival{line: records[i].Line, err: records[i].Err}
			if records[i].Err == nil {
				arrivals[i].Parsed, arrivals[i].err = capture.Parse(records[i].Data, now)
			}
		}
	}

	var others sync.WaitGroup
	for first := 1; first < lanes; first++ {
		others.Go(func() { lane(first) })
	}

	lane(0)
	others.Wait()
	return arrivals
}
