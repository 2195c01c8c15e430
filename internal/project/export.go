package project

import (
	"context"
	"encoding/json"
	"io"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/archive"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// checkExported refuses an export that would bring back what was forgotten. Its rows depend on one another, so none can be left out.
func checkExported(forgotten tombstone.Set, row Row) error {
	var run struct {
		ID   string
		Body struct{ TaskID string }
	}

	if row.Table == "experiences" {
		if err := json.Unmarshal(row.Row, &run); err != nil {
			return model.Errorf(model.ErrInvalid, "the export is damaged: a row of experiences: %w", err)
		}
	}

	if forgotten.Covers(run.ID, run.Body.TaskID, row.Row) {
		return model.Errorf(model.ErrConflict, "the export's %s hold something that this project has forgotten; "+
			"import it into a new --project, and run the same `forget` there", row.Table)
	}
	return nil
}

// Export writes the whole project.
func (s *Service) Export(ctx context.Context, p *db.Project, out io.Writer) error {
	w, err := archive.NewWriter(out, p.Name)
	if err != nil {
		return err
	}
	if err := s.exportRows(ctx, p.Name, func(r Row) error { return w.Row(r.Table, r.Row) }); err != nil {
		return err
	}
	return w.Close()
}

// Restore reads an export into the project, all or nothing. The receipt counts rows.
func (s *Service) Restore(ctx context.Context, p *db.Project, export io.Reader) (wire.Receipt, error) {
	forgotten, err := tombstone.Load(ctx, p)
	if err != nil {
		return wire.Receipt{}, err
	}

	added, known, err := s.restoreRows(ctx, p, func(yield func(Row, error) bool) {
		for entry, err := range archive.Read(export) {
			row := Row{Table: entry.Table, Row: entry.Row}
			if err == nil {
				err = checkExported(forgotten, row)
			}
			if (err != nil || entry.Table != "") && !yield(row, err) {
				return
			}
		}
	})
	if err == nil {
		err = s.Lessons.HoldHazards(ctx, p)
	}
	return wire.Receipt{Accepted: added, Duplicates: known, Rejected: []wire.Rejection{}}, err
}
