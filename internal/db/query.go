package db

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pgvector/pgvector-go"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Every statement here takes an operation, such as "save the lessons", which starts the text of its error.

// querier is the pool or a transaction.
type querier interface {
	Begin(ctx context.Context) (pgx.Tx, error)
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// Conn runs statements on the pool or in a transaction.
type Conn struct {
	querier querier
	// leading are passed to every statement before its own arguments.
	leading []any
	// readOnly, if set, is the pool on which each statement gets a read-only transaction.
	readOnly *pgxpool.Pool
}

// Source is a Pool or a Project.
type Source interface{ conn() Conn }

func (c Conn) conn() Conn { return c }

func (c Conn) run(ctx context.Context, operation string, statement func(querier) error) (err error) {
	if c.readOnly == nil {
		err = statement(c.querier)
	} else {
		err = pgx.BeginTxFunc(ctx, c.readOnly, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error { return statement(tx) })
	}

	if err != nil {
		return fmt.Errorf("%s: %w", operation, err)
	}
	return nil
}

// Exec runs a statement that returns nothing.
func (c Conn) Exec(ctx context.Context, operation, sql string, args ...any) error {
	_, err := c.Affect(ctx, operation, sql, args...)
	return err
}

// Affect runs a statement, and counts the rows that it changed.
func (c Conn) Affect(ctx context.Context, operation, sql string, args ...any) (rows int, err error) {
	err = c.run(ctx, operation, func(q querier) error {
		tag, err := q.Exec(ctx, sql, slices.Concat(c.leading, args)...)
		rows = int(tag.RowsAffected())
		return err
	})
	return rows, err
}

// PendingRow is a query for one row, which runs when it is scanned.
type PendingRow func(into ...any) error

// Scan runs the query. Its error wraps pgx.ErrNoRows if there is no row.
func (r PendingRow) Scan(into ...any) error { return r(into...) }

// Row prepares a query for one row.
func (c Conn) Row(ctx context.Context, operation, sql string, args ...any) PendingRow {
	return func(into ...any) error {
		return c.run(ctx, operation, func(q querier) error { return q.QueryRow(ctx, sql, slices.Concat(c.leading, args)...).Scan(into...) })
	}
}

// ForEach scans each row of a query into one value, and then calls visit.
func (c Conn) ForEach(ctx context.Context, operation, sql string, into any, visit func() error) error {
	return c.run(ctx, operation, func(q querier) error {
		rows, err := q.Query(ctx, sql, c.leading...)
		if err == nil {
			_, err = pgx.ForEachRow(rows, []any{into}, visit)
		}
		return err
	})
}

// Vectors reads rows of a key and a vector.
func (c Conn) Vectors(ctx context.Context, operation, sql string, args ...any) (map[string][]float32, error) {
	type row struct {
		Key    string
		Vector pgvector.Vector
	}

	rows, err := Collect(ctx, c, operation, pgx.RowToStructByPos[row], sql, args...)
	vectors := make(map[string][]float32, len(rows))
	for _, r := range rows {
		vectors[r.Key] = r.Vector.Slice()
	}
	return vectors, err
}

// ExecEach runs one statement for every item, in a single round trip.
func ExecEach[T any](ctx context.Context, p *Project, operation, sql string, items []T, args func(T) []any) error {
	var batch pgx.Batch
	for _, item := range items {
		batch.Queue(sql, slices.Concat(p.leading, args(item))...)
	}
	return p.run(ctx, operation, func(q querier) error { return q.SendBatch(ctx, &batch).Close() })
}

// Collect reads all the rows of a query.
func Collect[T any](ctx context.Context, from Source, operation string, scan pgx.RowToFunc[T], sql string, args ...any) (items []T, err error) {
	c := from.conn()
	err = c.run(ctx, operation, func(q querier) error {
		rows, err := q.Query(ctx, sql, slices.Concat(c.leading, args)...)
		if err == nil {
			items, err = pgx.CollectRows(rows, scan)
		}
		return err
	})
	return items, err
}

// One reads a single value by its id. If there is none, the error is model.ErrNotFound, and says what is missing.
func One[T any](ctx context.Context, p *Project, what, sql, id string) (value T, err error) {
	err = p.Row(ctx, "read the "+what, sql, id).Scan(&value)
	if errors.Is(err, pgx.ErrNoRows) {
		err = model.Errorf(model.ErrNotFound, "project %s has no %s %q", p.Name, what, id)
	}
	return value, err
}

// Window is a place in a list that runs newest first.
type Window struct {
	Cursor string
	Limit  int
}

// Page lists rows of a sequence number and a value. The query must leave $2 to the cursor, and end in its WHERE clause.
func Page[T any](ctx context.Context, p *Project, operation string, w Window, sql string, args ...any) (page wire.Page[T], err error) {
	before := int64(math.MaxInt64)
	if w.Cursor != "" {
		if before, err = strconv.ParseInt(w.Cursor, 10, 64); err != nil {
			return page, model.Errorf(model.ErrInvalid, "cursor %q is not one that a list gave", w.Cursor)
		}
	}

	type row struct {
		Seq   int64
		Value T
	}
	rows, err := Collect(ctx, p, operation, pgx.RowToStructByPos[row],
		sql+" AND seq < $2 ORDER BY seq DESC LIMIT "+strconv.Itoa(w.Limit+1), append([]any{before}, args...)...)

	if len(rows) > w.Limit {
		rows = rows[:w.Limit]
		page.Next = strconv.FormatInt(rows[w.Limit-1].Seq, 10)
	}
	page.Items = Column(rows, func(r row) T { return r.Value })
	return page, err
}

// Whole makes a page of a list that needs no second one.
func Whole[T any](items []T, err error) (wire.Page[T], error) {
	return wire.Page[T]{Items: model.NotNil(items)}, err
}

// Column picks one field of every item, as an argument for unnest.
func Column[T, F any](items []T, field func(T) F) []F {
	values := make([]F, len(items))
	for i, item := range items {
		values[i] = field(item)
	}
	return values
}
