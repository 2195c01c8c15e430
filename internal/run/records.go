package run

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Missing lists the ids of the runs that are not stored, or that were never sent with the content asked about.
func Missing(ctx context.Context, p *db.Project, r wire.MissingRequest) (wire.Page[string], error) {
	for i, run := range r.Runs {
		if strings.ContainsRune(run.ID+run.Hash, 0) {
			return wire.Page[string]{}, model.Errorf(model.ErrInvalid, "runs[%d]: has a NUL character", i)
		}
	}

	ids, err := findMissing(ctx, p, r.Runs)
	return wire.Page[string]{Items: append([]string{}, ids...)}, err
}

// Show returns a run as stored.
func Show(ctx context.Context, p *db.Project, id string) (json.RawMessage, error) {
	body, err := LoadBody(ctx, p, id)
	if err != nil {
		return nil, err
	}
	return capture.WithVerdicts(body)
}

// ShowAll lists runs as stored, with the failures that their steps' outputs show.
func ShowAll(ctx context.Context, p *db.Project, w db.Window, agentType string) (wire.Page[json.RawMessage], error) {
	page, err := listBodies(ctx, p, w, agentType)
	for i := 0; i < len(page.Items) && err == nil; i++ {
		page.Items[i], err = capture.WithVerdicts(page.Items[i])
	}
	return page, err
}

// Read returns a stored run, decoded.
func Read(ctx context.Context, p *db.Project, id string) (model.Record, error) {
	body, err := LoadBody(ctx, p, id)
	if err != nil {
		return model.Record{}, err
	}

	record, err := capture.Read(body)
	if err != nil {
		return model.Record{}, fmt.Errorf("read run %q: %w", id, err)
	}
	record.ID = id
	return record, nil
}
