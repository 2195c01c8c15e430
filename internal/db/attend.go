package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// workerLock is the pair of keys of the advisory lock that a task queue's workers share.
const workerLock = `7420, hashtext($1) & 2147483647`

// Attend shows that a worker is there until the context or its connection ends. Unlike a heartbeat, that stops the moment it dies.
func (s *Pool) Attend(ctx context.Context, taskQueue string) (err error) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close(context.WithoutCancel(ctx))) }()

	pooled, err := behindPooler(ctx, conn)
	if err != nil {
		return err
	}

	lock := "pg_advisory_lock_shared"
	if pooled {
		lock = "pg_advisory_xact_lock_shared"
		if _, err := conn.Exec(ctx, beginIdle); err != nil {
			return err
		}
	}
	if _, err := conn.Exec(ctx, `SELECT `+lock+`(`+workerLock+`)`, pgx.QueryExecModeSimpleProtocol, taskQueue); err != nil {
		return err
	}

	_, err = conn.WaitForNotification(ctx)
	return err
}

// Attended reports whether a worker of the task queue is connected.
func (s *Pool) Attended(ctx context.Context, taskQueue string) (attended bool, err error) {
	err = s.Row(ctx, "look for a worker", `
		SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND (classid::bigint, objid::bigint) = (`+workerLock+`)
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`, taskQueue).Scan(&attended)
	return attended, err
}
