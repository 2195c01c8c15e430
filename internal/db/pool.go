// Package db connects to PostgreSQL, and gives the features what their SQL has in common: a handle on a project, its lock,
// helpers for queries, and a way to declare their tables.
package db

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	pgxvector "github.com/pgvector/pgvector-go/pgx"

	"github.com/nightlearn/nightlearn/internal/model"
)

// defaultConnections leaves room for requests while every activity of a worker has a query running.
const defaultConnections = 24

var errNoDatabase = errors.New("no database: set NIGHTLEARN_DATABASE_URL, or use `nightlearn up`, which runs its own")

// Pool is a pool of connections to a migrated database.
type Pool struct {
	Conn
	pool  *pgxpool.Pool
	turns *turns
}

// Open connects, and migrates the database. It refuses one that a newer binary has migrated.
func Open(ctx context.Context, url string) (*Pool, error) {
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
	return &Pool{Conn: Conn{querier: pool}, pool: pool, turns: &turns{queues: map[string]*turnQueue{}}}, err
}

// Reach fails if the database does not answer within a time. One that hangs would otherwise keep a caller waiting for as long as that allows.
func (s *Pool) Reach(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	if err := s.pool.Ping(ctx); err != nil {
		return model.Errorf(model.ErrUnavailable, "PostgreSQL does not answer within %s: %w", patience, err)
	}
	return nil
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

// Snapshot runs work on one project as it stood at one moment. The work cannot write.
func (s *Pool) Snapshot(ctx context.Context, project string, work func(*Project) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, s.pool, options, func(tx pgx.Tx) error { return work(projectOn(tx, project)) })
}

// Close waits for running queries, and disconnects.
func (s *Pool) Close() { s.pool.Close() }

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

// IsOutage reports whether a request may succeed if it is made again later.
func IsOutage(err error) bool { return errors.Is(err, model.ErrUnavailable) || IsTransient(err) }

// beginIdle starts a transaction that only holds a lock. It keeps no snapshot, so it does not hold back vacuum.
const beginIdle = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0`

// behindPooler reports whether something like PgBouncer stands before the server. It gives clients process ids of its own.
// There, each transaction may run in another session, so nothing may be left in one.
func behindPooler(ctx context.Context, conn *pgx.Conn) (bool, error) {
	var serverPID int64
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&serverPID)
	return serverPID != int64(conn.PgConn().PID()), err
}
