package monitor

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Size says how much room the stored data takes.
type Size struct {
	// Bytes counts all tables with their indexes.
	Bytes int64
	// Runs counts the runs of all projects, and RecentRuns those of them that began in the last RecentDays.
	Runs, RecentRuns int64
}

// RecentDays is the period over which growth is measured.
const RecentDays = 30

// RecentBytes estimates the room that the recent runs take, with all that was derived from them.
func (s Size) RecentBytes() int64 {
	return int64(float64(s.Bytes) * float64(min(s.RecentRuns, s.Runs)) / float64(max(1, s.Runs)))
}

// SizeAt measures a database without migrating it. One that has never been used has no size.
func SizeAt(ctx context.Context, url string) (size Size, err error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return size, fmt.Errorf("measure the database: %w", err)
	}
	defer conn.Close(ctx)

	var hasRuns bool
	err = conn.QueryRow(ctx, `
		SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint, to_regclass('tallies') IS NOT NULL
		FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace`, pgx.QueryExecModeSimpleProtocol).Scan(&size.Bytes, &hasRuns)

	// A run's own time counts, so that a first import of old transcripts is not taken for growth.
	if err == nil && hasRuns {
		err = conn.QueryRow(ctx, `
			SELECT (SELECT count(*) FROM experiences), coalesce(sum(sums[$2::int]), 0)::bigint FROM tallies WHERE day > current_date - $1::int`,
			pgx.QueryExecModeSimpleProtocol, RecentDays, 1+int(model.Runs)).Scan(&size.Runs, &size.RecentRuns)
	}
	if err != nil {
		return size, fmt.Errorf("measure the database: %w", err)
	}
	return size, nil
}
