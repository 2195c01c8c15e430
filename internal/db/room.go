package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/nightlearn/nightlearn/internal/model"
)

const diskFull = "53100"

// CheckRoom returns model.ErrNoRoom if the database could not store more.
func (s *Pool) CheckRoom(ctx context.Context) error { return checkRoom(ctx, s.pool) }

// CheckRoomAt does the same for a database that has not been opened.
func CheckRoomAt(ctx context.Context, url string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	return errors.Join(checkRoom(ctx, conn), conn.Close(ctx))
}

// checkRoom makes the server spill about 700 KB to a temporary file. A small write would prove nothing,
// since it fits into a page that exists.
func checkRoom(ctx context.Context, db querier) error {
	var readOnly bool
	err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SET LOCAL work_mem = '64kB'; SELECT count(*) FROM generate_series(1, 50000)`); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `SELECT current_setting('transaction_read_only')::boolean`, pgx.QueryExecModeSimpleProtocol).Scan(&readOnly)
	})

	pgErr, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case fromServer && pgErr.Code == diskFull:
		return model.Errorf(model.ErrNoRoom, "the database's disk is full")
	case readOnly:
		return model.Errorf(model.ErrNoRoom, "the database is read-only, as a hosted one becomes when its disk is full")
	default:
		return err
	}
}
