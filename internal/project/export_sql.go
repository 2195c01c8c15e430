package project

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	rowsPerBatch  = 500
	bytesPerBatch = 8 << 20
)

// Row is one row of a project, without the project's name or the database's own numbering.
type Row struct {
	Table string          `json:"table"`
	Row   json.RawMessage `json:"row"`
}

// portableColumns returns a table's portable columns, and what orders its rows.
func portableColumns(ctx context.Context, p *db.Project, table string) (names []string, order string, err error) {
	err = p.Global().Row(ctx, "list the columns of "+table, `
		SELECT array_agg(attname::text ORDER BY attnum) FILTER (WHERE attname NOT IN ('project', 'seq')),
			CASE WHEN bool_or(attname = 'seq') THEN 'seq' ELSE 't::text' END
		FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped`, table).Scan(&names, &order)
	return names, order, err
}

// exportRows hands every row of a project to write, from one snapshot.
func (s *Service) exportRows(ctx context.Context, project string, write func(Row) error) error {
	return s.Pool.Snapshot(ctx, project, func(p *db.Project) error {
		for _, t := range s.Tables {
			table := t.Name
			names, order, err := portableColumns(ctx, p, table)
			if err != nil {
				return err
			}

			var row json.RawMessage
			query := `SELECT (SELECT to_json(r) FROM (SELECT t.` + strings.Join(names, ", t.") + `) r) FROM ` + table + ` t WHERE project = $1 ORDER BY ` + order
			if err := p.ForEach(ctx, "export "+table, query, &row, func() error { return write(Row{table, row}) }); err != nil {
				return err
			}
		}

		return nil
	})
}

// restoreRows adds exported rows, all or none, to a project that is empty or is a copy of the exported one.
func (s *Service) restoreRows(ctx context.Context, p *db.Project, rows iter.Seq2[Row, error]) (added, known int, err error) {
	err = p.Transact(ctx, func(tx *db.Project) error {
		var batch []Row
		size := 0
		flush := func() error {
			n, err := s.restoreBatch(ctx, tx, batch)
			added += n
			known += len(batch) - n
			batch = nil
			size = 0
			return err
		}

		for row, err := range rows {
			if err != nil {
				return err
			}
			if len(batch) > 0 && (row.Table != batch[0].Table || len(batch) == rowsPerBatch || size > bytesPerBatch) {
				if err := flush(); err != nil {
					return err
				}
			}
			batch = append(batch, row)
			size += len(row.Row)
		}

		if err := flush(); err != nil {
			return err
		}
		if err := tx.Exec(ctx, "bring the restored lessons up to date", `SELECT convert_lessons($1)`); err != nil {
			return err
		}
		return cycle.EndRestored(ctx, tx)
	})

	// Data exceptions and broken constraints are the file's fault.
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && (pgErr.Code[:2] == "22" || pgErr.Code[:2] == "23") {
		err = model.Errorf(model.ErrInvalid, "the export is damaged: %s", pgErr.Message)
	}
	return added, known, err
}

func (s *Service) restoreBatch(ctx context.Context, p *db.Project, batch []Row) (int, error) {
	if len(batch) == 0 {
		return 0, nil
	}
	table := batch[0].Table
	if !s.Tables.Has(table) {
		return 0, model.Errorf(model.ErrInvalid, "the export has rows of %q, which this version does not know", table)
	}
	if table == "projects" {
		if err := makeWay(ctx, p, batch[0].Row); err != nil {
			return 0, err
		}
	}

	names, _, err := portableColumns(ctx, p, table)
	if err != nil {
		return 0, err
	}

	// Columns that the export lacks take their defaults.
	var first map[string]json.RawMessage
	if err := json.Unmarshal(batch[0].Row, &first); err != nil {
		return 0, model.Errorf(model.ErrInvalid, "a row of %s is not an object: %w", table, err)
	}

	list := strings.Join(model.Filter(names, func(name string) bool { return first[name] != nil }), ", ")
	if list == "" {
		return 0, model.Errorf(model.ErrInvalid, "a row of %s has none of its columns", table)
	}

	// The rows are joined as text. Encoding them again could change the bytes of the stored records.
	rows := "[" + strings.Join(db.Column(batch, func(r Row) string { return string(r.Row) }), ",") + "]"
	return p.Affect(ctx, "restore the rows", `
		INSERT INTO `+table+` (project, `+list+`) SELECT $1, `+list+` FROM json_populate_recordset(NULL::`+table+`, $2) ON CONFLICT DO NOTHING`, rows)
}

// makeWay checks that the project is empty, or is a copy of the exported one. Two different histories cannot be mixed: their counters would collide.
func makeWay(ctx context.Context, p *db.Project, exported json.RawMessage) error {
	var same, used bool
	err := p.Row(ctx, "make way for the export", `
		SELECT EXISTS (SELECT FROM projects WHERE project = $1 AND lineage::text = $2::json->>'lineage' AND revision >= ($2::json->>'revision')::bigint
				AND digested >= ($2::json->>'digested')::bigint FOR UPDATE),
			EXISTS (SELECT FROM experiences WHERE project = $1) OR EXISTS (SELECT FROM patterns WHERE project = $1)`, exported).Scan(&same, &used)

	switch {
	case err != nil || same:
		return err
	case used:
		return model.Errorf(model.ErrConflict, "project %s has other data; import into a new --project, or run `learn reset` first", p.Name)
	default:
		return p.Exec(ctx, "make way for the export", `DELETE FROM projects WHERE project = $1`)
	}
}
