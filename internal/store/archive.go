package store

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/nightlearn/nightlearn/internal/model"
)

// projectTables is every table with a project's rows, each after those that it refers to.
var projectTables = []string{
	"projects", "experiences", "runs", "texts", "cycles", "phases", "topics", "patterns", "pattern_versions",
	"agents", "disabled_agents", "recalls", "observations", "feedback", "concepts", "concept_edges", "dreams", "insights",
	"spans", "memories", "library", "plans", "pursuits", "plan_steps", "q_values", "step_networks", "routes", "rankings",
	"tallies", "snapshots", "alerts", "reports", "near_misses", "late_outcomes", "spellings",
	"agent_runs", "scenarios", "rehearsals",
	"run_outlines", "run_errors", "dismissals", "swept_runs",
}

const (
	restoreRows  = 500
	restoreBytes = 8 << 20
)

// Row is one row of a project, without the project's name or the database's own numbering.
type Row struct {
	Table string          `json:"table"`
	Row   json.RawMessage `json:"row"`
}

// columns returns a table's portable columns, and what orders its rows.
func (p *Project) columns(ctx context.Context, table string) (names []string, order string, err error) {
	err = p.db.QueryRow(ctx, `
		SELECT array_agg(attname::text ORDER BY attnum) FILTER (WHERE attname NOT IN ('project', 'seq')),
			CASE WHEN bool_or(attname = 'seq') THEN 'seq' ELSE 't::text' END
		FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped`, table).Scan(&names, &order)
	return names, order, err
}

// Export hands every row of a project to write, from one snapshot.
func (s *Store) Export(ctx context.Context, project string, write func(Row) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, s.pool, options, func(tx pgx.Tx) error {
		p := &Project{Name: project, db: tx}
		for _, table := range projectTables {
			names, order, err := p.columns(ctx, table)
			if err != nil {
				return err
			}

			rows, err := tx.Query(ctx, `
				SELECT (SELECT to_json(r) FROM (SELECT t.`+strings.Join(names, ", t.")+`) r) FROM `+table+` t WHERE project = $1 ORDER BY `+order, project)
			if err != nil {
				return err
			}

			var row json.RawMessage
			if _, err := pgx.ForEachRow(rows, []any{&row}, func() error { return write(Row{table, row}) }); err != nil {
				return err
			}
		}

		return nil
	})
}

// Restore adds exported rows, all or none, to a project that is empty or is a copy of the exported one.
func (p *Project) Restore(ctx context.Context, rows iter.Seq2[Row, error]) (added, known int, err error) {
	err = p.transact(ctx, func(tx *Project) error {
		var batch []Row
		size := 0
		flush := func() error {
			n, err := tx.restore(ctx, batch)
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
			if len(batch) > 0 && (row.Table != batch[0].Table || len(batch) == restoreRows || size > restoreBytes) {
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
		return tx.endCycles(ctx, `id <> $2 AND xmin = pg_current_xact_id()::xid`, "", "failed", nil, "it was running when the export was made")
	})

	// Data exceptions and broken constraints are the file's fault.
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && (pgErr.Code[:2] == "22" || pgErr.Code[:2] == "23") {
		err = model.Errorf(model.ErrInvalid, "the export is damaged: %s", pgErr.Message)
	}
	return added, known, err
}

func (p *Project) restore(ctx context.Context, batch []Row) (int, error) {
	if len(batch) == 0 {
		return 0, nil
	}
	table := batch[0].Table
	if !slices.Contains(projectTables, table) {
		return 0, model.Errorf(model.ErrInvalid, "the export has rows of %q, which this version does not know", table)
	}
	if table == "projects" {
		if err := p.makeWay(ctx, batch[0].Row); err != nil {
			return 0, err
		}
	}

	names, _, err := p.columns(ctx, table)
	if err != nil {
		return 0, err
	}

	// Columns that an older export lacks take their defaults.
	var first map[string]json.RawMessage
	if err := json.Unmarshal(batch[0].Row, &first); err != nil {
		return 0, model.Errorf(model.ErrInvalid, "a row of %s is not an object: %w", table, err)
	}

	list := strings.Join(model.Filter(names, func(name string) bool { return first[name] != nil }), ", ")
	if list == "" {
		return 0, model.Errorf(model.ErrInvalid, "a row of %s has none of its columns", table)
	}

	// Joined as they are: encoding them again would respell the stored records.
	rows := "[" + strings.Join(column(batch, func(r Row) string { return string(r.Row) }), ",") + "]"
	return p.affect(ctx, `
		INSERT INTO `+table+` (project, `+list+`) SELECT $1, `+list+` FROM json_populate_recordset(NULL::`+table+`, $2) ON CONFLICT DO NOTHING`, rows)
}

// makeWay refuses to mix two histories, whose counters and trials would collide.
func (p *Project) makeWay(ctx context.Context, exported json.RawMessage) error {
	var same, used bool
	err := p.row(ctx, `
		SELECT EXISTS (SELECT FROM projects WHERE project = $1 AND lineage::text = $2::json->>'lineage' AND revision >= ($2::json->>'revision')::bigint
				AND digested >= ($2::json->>'digested')::bigint FOR UPDATE),
			EXISTS (SELECT FROM experiences WHERE project = $1) OR EXISTS (SELECT FROM patterns WHERE project = $1)`, exported).Scan(&same, &used)

	switch {
	case err != nil || same:
		return err
	case used:
		return model.Errorf(model.ErrConflict, "project %s has other data; import into a new --project, or run `learn reset` first", p.Name)
	default:
		return p.exec(ctx, `DELETE FROM projects WHERE project = $1`)
	}
}
