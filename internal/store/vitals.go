package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/routing"
)

// Vitals reads the signs of life. A project that does not exist has none.
func (p *Project) Vitals(ctx context.Context) (v model.Vitals, err error) {
	// A run may take an hour to come back, and only a cycle reads its recallId.
	err = p.row(ctx, `
		WITH last AS (SELECT * FROM cycles WHERE project = $1 AND ended_at IS NOT NULL AND agent_type = '' ORDER BY seq DESC LIMIT 1),
		done AS (SELECT max(created_at) AS began, max(ended_at) AS ended FROM cycles WHERE project = $1 AND status = 'completed' AND agent_type = ''),
		dreamt AS (SELECT max(ended_at) AS ended FROM phases WHERE project = $1 AND name = 'REMDream' AND status = 'completed'),
		waiting AS (
			SELECT count(*) AS runs, min(received_at) FILTER (WHERE revision = 1) AS oldest,
				count(*) FILTER (WHERE revision = 1 AND seq <= (SELECT horizon FROM last)) AS behind
			FROM experiences e WHERE project = $1 AND `+inBacklog+`),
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

// CycleCosts sums the cycles that ended from a time on. Time in the queue is not counted.
func (p *Project) CycleCosts(ctx context.Context, from time.Time) (c model.CycleCosts, err error) {
	err = p.row(ctx, `
		SELECT count(*) FILTER (WHERE status = 'completed'), count(*) FILTER (WHERE status = 'woken'), count(*) FILTER (WHERE status = 'failed'),
			coalesce(sum(tokens), 0), coalesce(sum(seconds), 0) * 1000
		FROM cycles c, LATERAL (
			SELECT sum((counts->>'tokens')::int) AS tokens, sum(extract(epoch FROM ended_at - started_at)) AS seconds
			FROM phases WHERE project = $1 AND cycle_id = c.id) f
		WHERE project = $1 AND ended_at >= $2`, from).Scan(&c.Completed, &c.Woken, &c.Failed, &c.Tokens, &c.Milliseconds)
	return c, err
}

// RoutingView sums the last seven days' routes.
func (p *Project) RoutingView(ctx context.Context) (v wire.RoutingView, err error) {
	err = p.row(ctx, `
		SELECT count(*) FILTER (WHERE NOT explored), count(*) FILTER (WHERE explored),
			avg(reward) FILTER (WHERE NOT explored), avg(reward) FILTER (WHERE explored), avg(CASE WHEN critical THEN 1 / $2::float8 ELSE 1 END), avg(weight)
		FROM routes WHERE project = $1 AND created_at > now() - interval '7 days'`, routing.Damping).
		Scan(&v.Exploited, &v.Explored, &v.ExploitedReward, &v.ExploredReward, &v.Multiplier, &v.QWeight)
	if err == nil {
		v.HandOffs, err = p.HandOffs(ctx)
	}
	return v, err
}

// Totals spans all projects, for Prometheus.
type Totals struct {
	Projects, Backlog int
	// LastCompleted is a Unix time, and nil if no cycle has completed.
	LastCompleted *float64
	// Patterns and the last day's Cycles are by status, and Alerts by kind.
	Patterns, Cycles, Alerts map[string]int
}

// Totals counts them.
func (s *Store) Totals(ctx context.Context) (t Totals, err error) {
	countBy := func(column, rows string) string {
		return `(SELECT json_object_agg(key, n) FROM (SELECT ` + column + ` AS key, count(*) AS n FROM ` + rows + ` GROUP BY 1) c)`
	}
	err = s.pool.QueryRow(ctx, `
		SELECT (SELECT count(*) FROM projects), (SELECT count(*) FROM experiences e WHERE `+inBacklog+`),
			(SELECT extract(epoch FROM max(ended_at)) FROM cycles WHERE status = 'completed'), `+countBy("status", "patterns")+`,
			`+countBy("status", "cycles WHERE ended_at > now() - interval '1 day'")+`, `+countBy("kind", "alerts WHERE cleared_at IS NULL")).
		Scan(&t.Projects, &t.Backlog, &t.LastCompleted, &t.Patterns, &t.Cycles, &t.Alerts)
	return t, err
}

// workerLock is the pair of keys of the advisory lock that a task queue's workers share.
const workerLock = `7420, hashtext($1) & 2147483647`

// Attend shows that a worker is there until the context or its connection ends. Unlike a heartbeat, that stops the moment it dies.
func (s *Store) Attend(ctx context.Context, taskQueue string) (err error) {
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
func (s *Store) Attended(ctx context.Context, taskQueue string) (attended bool, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND (classid::bigint, objid::bigint) = (`+workerLock+`)
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`, taskQueue).Scan(&attended)
	return attended, err
}
