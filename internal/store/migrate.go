package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/nightlearn/nightlearn/schema"
)

// migrationLock is an arbitrary advisory lock key.
const migrationLock = 7420_0001

func migrate(ctx context.Context, config *pgx.ConnConfig) (err error) {
	// Goose's own locker does not cover the creation of its version table, which two first starts race for.
	lock, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Close(ctx)) }()
	if _, err := lock.Exec(ctx, `SELECT pg_advisory_lock($1)`, migrationLock); err != nil {
		return fmt.Errorf("lock the schema: %w", err)
	}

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
	return nil
}
