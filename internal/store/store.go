// Package store holds all SQL, in a file for each group of tables.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	pgxvector "github.com/pgvector/pgvector-go/pgx"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// defaultConnections leaves room for requests while every activity of a worker has a query running.
const defaultConnections = 24

var errNoDatabase = errors.New("no database: set NIGHTLEARN_DATABASE_URL, or use `nightlearn up`, which runs its own")

// Store is a pool of connections to a migrated database.
type Store struct {
	pool  *pgxpool.Pool
	turns *turns
}

// Open connects, and migrates the database. It refuses one that a newer binary has migrated.
func Open(ctx context.Context, url string) (*Store, error) {
	if url == "" {
		return nil, errNoDatabase
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("database URL: %w", err)
	}

	// The vector type can be registered only once the extension exists.
	if err := prepare(ctx, config.ConnConfig); err != nil {
		return nil, err
	}

	config.AfterConnect = pgxvector.RegisterTypes
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}

	pool, err := pgxpool.NewWithConfig(ctx, config)
	return &Store{
		pool:  pool,
		turns: &turns{queues: map[string]*turnQueue{}},
	}, err
}

// prepare migrates the database, and adapts the settings to a pooler if there is one.
func prepare(ctx context.Context, config *pgx.ConnConfig) (err error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer func() { err = errors.Join(err, conn.Close(ctx)) }()

	pooled, err := behindPooler(ctx, conn)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	if pooled {
		// Prepared statements belong to a session.
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}

	return migrate(ctx, conn, config)
}

// Describe names a database's versions without migrating it, and fails if Nightlearn could not use it.
func Describe(ctx context.Context, url string) (string, error) {
	if url == "" {
		return "", errNoDatabase
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)

	var server, vector string
	err = conn.QueryRow(ctx, `
		SELECT current_setting('server_version'), version FROM (
			SELECT coalesce(installed_version, default_version) AS version FROM pg_available_extensions WHERE name = 'vector') v
		WHERE string_to_array(version, '.')::int[] >= '{0,8}'`, pgx.QueryExecModeSimpleProtocol).Scan(&server, &vector)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errors.New("PostgreSQL answers, and has no pgvector 0.8 or later")
	}
	return "PostgreSQL " + server + " with pgvector " + vector + ".", err
}

// Close waits for running queries, and disconnects.
func (s *Store) Close() { s.pool.Close() }

// IsTransient reports whether an error comes from the database being away or busy, and not from the request.
func IsTransient(err error) bool {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection, rollback, resources, and operator intervention.
		return slices.Contains([]string{"08", "40", "53", "57"}, pgErr.Code[:2])
	}
	_, network := errors.AsType[net.Error](err)
	_, connect := errors.AsType[*pgconn.ConnectError](err)
	return network || connect || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// querier is the pool or a transaction.
type querier interface {
	Begin(ctx context.Context) (pgx.Tx, error)
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// Project reads and writes one project. Each of its statements has the project's name as $1.
type Project struct {
	Name string
	db   querier
	// turns is nil inside a transaction.
	turns *turns
}

// Project returns a handle. The project itself is made by its first write.
func (s *Store) Project(name string) *Project {
	return &Project{Name: name, db: s.pool, turns: s.turns}
}

func (p *Project) args(more []any) []any { return append([]any{p.Name}, more...) }

func (p *Project) exec(ctx context.Context, sql string, args ...any) error {
	_, err := p.affect(ctx, sql, args...)
	return err
}

func (p *Project) affect(ctx context.Context, sql string, args ...any) (int, error) {
	tag, err := p.db.Exec(ctx, sql, p.args(args)...)
	return int(tag.RowsAffected()), err
}

func (p *Project) row(ctx context.Context, sql string, args ...any) pgx.Row {
	return p.db.QueryRow(ctx, sql, p.args(args)...)
}

func (p *Project) transact(ctx context.Context, work func(*Project) error) error {
	return pgx.BeginFunc(ctx, p.db, func(tx pgx.Tx) error { return work(&Project{Name: p.Name, db: tx}) })
}

// execEach runs one statement for every item, in a single round trip.
func execEach[T any](ctx context.Context, p *Project, sql string, items []T, args func(T) []any) error {
	var batch pgx.Batch
	for _, item := range items {
		batch.Queue(sql, p.args(args(item))...)
	}
	return p.db.SendBatch(ctx, &batch).Close()
}

func collect[T any](ctx context.Context, p *Project, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := p.db.Query(ctx, sql, p.args(args)...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, scan)
}

// one reads a single value, and names what is missing if there is none.
func one[T any](ctx context.Context, p *Project, what, sql, id string) (T, error) {
	var value T
	err := p.row(ctx, sql, id).Scan(&value)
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

// page lists (seq, value) rows. The query takes the cursor as $2 and must end in its WHERE clause.
func page[T any](ctx context.Context, p *Project, w Window, sql string, args ...any) (wire.Page[T], error) {
	before := int64(1<<63 - 1)
	err := error(nil)
	if w.Cursor != "" {
		if before, err = strconv.ParseInt(w.Cursor, 10, 64); err != nil {
			return wire.Page[T]{}, model.Errorf(model.ErrInvalid, "cursor %q is not one that a list gave", w.Cursor)
		}
	}

	type row struct {
		Seq   int64
		Value T
	}

	rows, err := collect(ctx, p, pgx.RowToStructByPos[row],
		sql+" AND seq < $2 ORDER BY seq DESC LIMIT "+strconv.Itoa(w.Limit+1), append([]any{before}, args...)...)
	result := wire.Page[T]{Items: []T{}}
	for i, r := range rows {
		if i == w.Limit {
			result.Next = strconv.FormatInt(rows[i-1].Seq, 10)
			break
		}
		result.Items = append(result.Items, r.Value)
	}

	return result, err
}

// column picks one field of every item, for unnest.
func column[T, F any](items []T, field func(T) F) []F {
	values := make([]F, len(items))
	for i, item := range items {
		values[i] = field(item)
	}
	return values
}
