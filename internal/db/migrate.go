package db

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/nightlearn/nightlearn/internal/sys/throttle"
	"github.com/nightlearn/nightlearn/schema"
)

const (
	// migrationLock is an arbitrary advisory lock key.
	migrationLock = "74200001"
	lockRetry     = 50 * time.Millisecond
)

// migrate brings the schema up to date, on a second connection, while conn holds a lock.
// Goose's own locker does not cover the creation of its version table, which two first starts race for.
func migrate(ctx context.Context, conn *pgx.Conn, config *pgx.ConnConfig) (err error) {
	lock, err := lockSchema(ctx, conn)
	if err != nil {
		return fmt.Errorf("lock the schema: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Rollback(ctx)) }()

	db := stdlib.OpenDB(*config)
	defer func() { err = errors.Join(err, db.Close()) }()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, schema.Migrations)
	if err != nil {
		return err
	}

	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if stored > known {
		return fmt.Errorf("the database has schema version %d, and this binary knows up to %d: upgrade nightlearn", stored, known)
	}

	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database, which needs the pgvector extension: %w", err)
	}
	if _, err := db.ExecContext(ctx, `SELECT reconcile_text_index()`); err != nil {
		return fmt.Errorf("set up the index of similar texts: %w", err)
	}
	return nil
}

// lockSchema returns a transaction that holds the lock. A session's lock would stay behind in a pooler's connection.
// It waits outside a transaction, which leaves a small pool's connections to the process that is migrating.
func lockSchema(ctx context.Context, conn *pgx.Conn) (pgx.Tx, error) {
	for {
		tx, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: beginIdle})
		if err != nil {
			return nil, err
		}

		var locked bool
		err = tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(`+migrationLock+`)`, pgx.QueryExecModeSimpleProtocol).Scan(&locked)
		if err == nil && locked {
			return tx, nil
		}

		if err := errors.Join(err, tx.Rollback(ctx), throttle.Sleep(ctx, lockRetry)); err != nil {
			return nil, err
		}
	}
}
