package service

import (
	"context"
	"errors"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/lesson/snapshot"
	"github.com/nightlearn/nightlearn/internal/lesson/trial"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// ImportPatterns adds another tool's advice as candidates.
func (p *Project) ImportPatterns(ctx context.Context, patterns []wire.ImportedPattern) (wire.Receipt, error) {
	receipt := wire.Receipt{Rejected: []wire.Rejection{}}
	forgotten, err := tombstone.Load(ctx, p.db)
	if err != nil {
		return receipt, err
	}

	err = p.edit(ctx, func(e editing) error {
		for i, imported := range patterns {
			encoded, err := capture.Encode(imported)
			if err != nil {
				return err
			}
			if forgotten.HasText(encoded) {
				receipt.Skipped++
				continue
			}

			l, err := draft(imported.NewPattern)
			if err == nil {
				err = e.Import(l, imported.SourceID)
			}

			switch {
			case err == nil:
				receipt.Accepted++
			case errors.Is(err, model.ErrConflict):
				receipt.Duplicates++
			default:
				receipt.Rejected = append(receipt.Rejected, wire.Rejection{Line: i + 1, Error: err.Error()})
			}
		}
		return nil
	})
	return receipt, err
}

// Snapshot returns the served lessons, for hooks to fall back on.
func (p *Project) Snapshot(ctx context.Context) ([]byte, error) {
	lessons, err := lesson.All(ctx, p.db, wire.Trial, wire.Proven)
	if err != nil {
		return nil, err
	}

	lessons = lifecycle.WithoutHazards(lessons)
	for _, l := range lessons {
		l.Serving = &model.Serving{Chance: trial.Chance(l, p.settings.Trials), ChanceOfAdvice: trial.ChanceOfAdvice(p.settings.Trials), Project: p.db.Name}
	}
	return snapshot.Encode(lessons)
}
