package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/jsonstream"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

// MaxRecords is the most records in one request.
const MaxRecords = 100_000

// These bound how much of a request is decoded at a time. A larger record is a chunk by itself.
const (
	recordsPerInsert = 1000
	bytesPerInsert   = 512 << 10
)

// Capture stores the records of a body: one experience, an array of them, or JSON Lines. What it counts as accepted is committed.
func (p *Project) Capture(ctx context.Context, body []byte) (wire.Receipt, error) {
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
			if err := p.captureChunk(ctx, chunk, now, &receipt); err != nil {
				return receipt, err
			}
			chunk = nil
			size = 0
		}
		chunk = append(chunk, record)
		size += len(record.Data)
	}

	if err := p.captureChunk(ctx, chunk, now, &receipt); err != nil {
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

func (p *Project) captureChunk(ctx context.Context, records []jsonstream.Record, now time.Time, receipt *wire.Receipt) error {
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
		err = p.singles.store(ctx, p, valid[0])
	} else {
		err = p.storeArrivals(ctx, valid)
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

// Missing lists the ids of the runs that are not stored, or that were never sent with the content asked about.
func (p *Project) Missing(ctx context.Context, r wire.MissingRequest) (wire.Page[string], error) {
	for i, run := range r.Runs {
		if strings.ContainsRune(run.ID+run.Hash, 0) {
			return wire.Page[string]{}, model.Errorf(model.ErrInvalid, "runs[%d]: has a NUL character", i)
		}
	}

	ids, err := run.FindMissing(ctx, p.db, r.Runs)
	return wire.Page[string]{Items: append([]string{}, ids...)}, err
}

// Experience returns a run as stored.
func (p *Project) Experience(ctx context.Context, id string) (json.RawMessage, error) {
	body, err := run.LoadBody(ctx, p.db, id)
	if err != nil {
		return nil, err
	}
	return capture.WithVerdicts(body)
}

// Experiences lists runs as stored, with the failures that their steps' outputs show.
func (p *Project) Experiences(ctx context.Context, w Window, agentType string) (wire.Page[json.RawMessage], error) {
	page, err := run.ListBodies(ctx, p.db, w, agentType)
	for i := 0; i < len(page.Items) && err == nil; i++ {
		page.Items[i], err = capture.WithVerdicts(page.Items[i])
	}
	return page, err
}
