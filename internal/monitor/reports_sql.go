package monitor

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Change counts the lessons that reached a status, and holds the latest of them as they stand now.
type Change struct {
	Total   int
	Lessons []*model.Lesson
}

// changesSince has a row for each lesson that became "new", "proven" or "retired" from the time in $2 on.
// A lesson is new when it is first served or held. Every count of these comes from here, so that all agree.
const changesSince = `
	WITH steps AS (
		SELECT pattern_id, version, status, at, lag(status, 1, 'candidate') OVER (PARTITION BY pattern_id ORDER BY version) AS before
		FROM pattern_versions WHERE project = $1),
	changes AS (
		SELECT CASE WHEN status IN ('trial', 'held') THEN 'new' ELSE status END AS kind, pattern_id, max(at) AS at FROM steps
		WHERE at >= $2 AND status <> before AND CASE WHEN status IN ('trial', 'held') THEN before = 'candidate' ELSE status <> 'candidate' END
		GROUP BY 1, 2)`

// Changed holds the ids of the lessons that changed in each way.
type Changed struct{ New, Proven, Retired map[string]bool }

// changedSince returns the lessons that changed from a time on.
func changedSince(ctx context.Context, p *db.Project, from time.Time) (changed Changed, err error) {
	err = p.Row(ctx, "list the lessons that changed", changesSince+`
		SELECT coalesce(json_object_agg(kind, ids), '{}') FROM (SELECT kind, json_object_agg(pattern_id, true) AS ids FROM changes GROUP BY kind) c`, from).
		Scan(&changed)
	return changed, err
}

// loadChanges returns what happened to lessons from a time on, under "new", "proven" and "retired".
func loadChanges(ctx context.Context, p *db.Project, from time.Time, limit int) (changes map[string]Change, err error) {
	err = p.Row(ctx, "read changes", changesSince+`,
		ranked AS (SELECT *, row_number() OVER (PARTITION BY kind ORDER BY at DESC, pattern_id) AS place, count(*) OVER (PARTITION BY kind) AS total FROM changes)
		SELECT json_object_agg(kind, change) FROM (
			SELECT kind, json_build_object('total', max(total), 'lessons', json_agg(lesson ORDER BY place)) AS change
			FROM ranked JOIN patterns p ON p.project = $1 AND p.id = pattern_id WHERE place <= $3 GROUP BY kind) c`, from, limit).Scan(&changes)
	return changes, err
}

// GoneBad returns the lessons that were proven, and that a trial or feedback has retired from a time on.
func GoneBad(ctx context.Context, p *db.Project, from time.Time) ([]*model.Lesson, error) {
	return db.Collect(ctx, p, "list the lessons that have begun to harm", pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns p WHERE project = $1 AND status = 'retired' AND lesson->>'verdict' = $3 AND (lesson->>'updatedAt')::timestamptz >= $2
			AND EXISTS (SELECT FROM pattern_versions v
				WHERE v.project = $1 AND pattern_id = p.id AND version = (p.lesson->>'version')::int - 1 AND v.status = 'proven')
		ORDER BY seq`, from, model.ByTrial)
}

// snapshotDue reports whether today has no snapshot, or one that is an hour old and older than the last cycle.
func snapshotDue(ctx context.Context, p *db.Project) (due bool, err error) {
	err = p.Row(ctx, "look for today's snapshot", `
		SELECT NOT EXISTS (SELECT FROM snapshots WHERE project = $1 AND day = (now() AT TIME ZONE 'UTC')::date
			AND (taken_at > now() - interval '1 hour' OR NOT EXISTS (SELECT FROM cycles WHERE project = $1 AND ended_at > taken_at)))`).Scan(&due)
	return due, err
}

// saveSnapshot stores a day's metrics in place of that day's earlier ones.
func saveSnapshot(ctx context.Context, p *db.Project, m wire.Metrics) error {
	return p.Exec(ctx, "save snapshot", `
		INSERT INTO snapshots SELECT project, $2, $3 FROM projects WHERE project = $1
		ON CONFLICT (project, day) DO UPDATE SET metrics = excluded.metrics, taken_at = now()`, m.To.UTC(), m)
}

// loadSnapshots returns those from a time's day on, newest first.
func loadSnapshots(ctx context.Context, p *db.Project, from time.Time) ([]wire.Metrics, error) {
	return db.Collect(ctx, p, "read snapshots", pgx.RowTo[wire.Metrics], `SELECT metrics FROM snapshots WHERE project = $1 AND day >= $2 ORDER BY day DESC`, from.UTC())
}

// saveReport stores a report in place of one from the same day.
func saveReport(ctx context.Context, p *db.Project, report wire.Summary) error {
	return p.Exec(ctx, "save report", `
		INSERT INTO reports (project, day, report) VALUES ($1, $2, $3) ON CONFLICT (project, day) DO UPDATE SET report = excluded.report`,
		report.Metrics.To.UTC(), report)
}

// Reports lists the stored reports.
func Reports(ctx context.Context, p *db.Project, w db.Window) (wire.Page[wire.Summary], error) {
	return db.Page[wire.Summary](ctx, p, "read reports", w, `SELECT seq, report FROM reports WHERE project = $1`)
}
