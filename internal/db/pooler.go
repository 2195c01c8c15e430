package db

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// beginIdle starts a transaction that only holds a lock. It keeps no snapshot, so it does not hold back vacuum.
const beginIdle = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0`

// behindPooler reports whether something like PgBouncer stands before the server. It gives clients process ids of its own.
// There, each transaction may run in another session, so nothing may be left in one.
func behindPooler(ctx context.Context, conn *pgx.Conn) (bool, error) {
	var serverPID int64
	err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&serverPID)
	return serverPID != int64(conn.PgConn().PID()), err
}
