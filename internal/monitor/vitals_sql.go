package monitor

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

// Vitals reads the signs of life. A project that does not exist has none.
func Vitals(ctx context.Context, p *db.Project) (v model.Vitals, err error) {
	// A run may take an hour to come back, and only a cycle reads its recallId.
	err = p.Row(ctx, "read vitals", `
		WITH last AS (SELECT * FROM cycles WHERE project = $1 AND ended_at IS NOT NULL AND agent_type = '' ORDER BY seq DESC LIMIT 1),
		done AS (SELECT max(created_at) AS began, max(ended_at) AS ended FROM cycles WHERE project = $1 AND status = 'completed' AND agent_type = ''),
		dreamt AS (SELECT max(ended_at) AS ended FROM phases WHERE project = $1 AND name = 'REMDream' AND status = 'completed'),
		waiting AS (
			SELECT count(*) AS runs, min(received_at) FILTER (WHERE revision = 1) AS oldest,
				count(*) FILTER (WHERE revision = 1 AND seq <= (SELECT horizon FROM last)) AS behind
			FROM experiences e WHERE project = $1 AND `+run.InBacklog+`),
		due AS (
			SELECT quoted FROM recalls WHERE project = $1 AND created_at > now() - interval '7 days'
				AND created_at < (SELECT began FROM done) - interval '1 hour'
				AND agent_type NOT IN (SELECT agent_type FROM disabled_agents WHERE project = $1)
			ORDER BY id DESC LIMIT 200)
		SELECT json_strip_nulls(json_build_object(
			'enabled', coalesce(p.enabled, true), 'createdAt', p.created_at, 'undreamed', p.dreamed < p.digested,
			'lastRun', (SELECT received_at FROM experiences WHERE project = $1 ORDER BY seq DESC LIMIT 1),
			'backlog', waiting.runs, 'oldestWaiting', coalesce(waiting.oldest, now()), 'leftBehind', waiting.behind, 'lastCompleted', done.ended,
			'lastIntake', (SELECT counts->'runs' FROM phases WHERE project = $1 AND cycle_id = (SELECT id FROM last) AND name = 'N1Capture'),
			'lastError', (SELECT error FROM last WHERE status = 'failed'),
			'lastConsolidated', (SELECT max(ended_at) FROM phases WHERE project = $1 AND name = 'N3Consolidate' AND status = 'completed'),
			'lastDream', dreamt.ended,
			'cutShortSince', (SELECT min(ended_at) FROM cycles
				WHERE project = $1 AND status IN ('woken', 'failed') AND created_at > coalesce(dreamt.ended, '-infinity')),
			'firstServed', (SELECT lesson->'createdAt' FROM patterns WHERE project = $1 AND status IN ('trial', 'proven') ORDER BY seq LIMIT 1),
			'lastRecall', (SELECT created_at FROM recalls WHERE project = $1 ORDER BY id DESC LIMIT 1),
			'recalls', (SELECT count(*) FROM due), 'quoted', (SELECT count(*) FROM due WHERE quoted)))
		FROM waiting, dreamt, done LEFT JOIN projects p ON p.project = $1`).Scan(&v)
	return v, err
}

// cycleCosts sums the cycles that ended from a time on. Time in the queue is not counted.
func cycleCosts(ctx context.Context, p *db.Project, from time.Time) (c model.CycleCosts, err error) {
	err = p.Row(ctx, "read cycle costs", `
		SELECT count(*) FILTER (WHERE status = 'completed'), count(*) FILTER (WHERE status = 'woken'), count(*) FILTER (WHERE status = 'failed'),
			coalesce(sum(tokens), 0), coalesce(sum(seconds), 0) * 1000
		FROM cycles c, LATERAL (
			SELECT sum((counts->>'tokens')::int) AS tokens, sum(extract(epoch FROM ended_at - started_at)) AS seconds
			FROM phases WHERE project = $1 AND cycle_id = c.id) f
		WHERE project = $1 AND ended_at >= $2`, from).Scan(&c.Completed, &c.Woken, &c.Failed, &c.Tokens, &c.Milliseconds)
	return c, err
}

// Totals spans all projects, for Prometheus.
type Totals struct {
	Projects, Backlog int
	// LastCompleted is a Unix time, and nil if no cycle has completed.
	LastCompleted *float64
	// Patterns and the last day's Cycles are by status, and Alerts by kind.
	Patterns, Cycles, Alerts map[string]int
}

// LoadTotals counts them.
func LoadTotals(ctx context.Context, pool *db.Pool) (t Totals, err error) {
	countBy := func(column, rows string) string {
		return `(SELECT json_object_agg(key, n) FROM (SELECT ` + column + ` AS key, count(*) AS n FROM ` + rows + ` GROUP BY 1) c)`
	}
	err = pool.Row(ctx, "read totals", `
		SELECT (SELECT count(*) FROM projects), (SELECT count(*) FROM experiences e WHERE `+run.InBacklog+`),
			(SELECT extract(epoch FROM max(ended_at)) FROM cycles WHERE status = 'completed'), `+countBy("status", "patterns")+`,
			`+countBy("status", "cycles WHERE ended_at > now() - interval '1 day'")+`, `+countBy("kind", "alerts WHERE cleared_at IS NULL")).
		Scan(&t.Projects, &t.Backlog, &t.LastCompleted, &t.Patterns, &t.Cycles, &t.Alerts)
	return t, err
}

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
