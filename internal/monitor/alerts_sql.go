package monitor

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

const alertJSON = `json_build_object('id', id, 'project', project, 'kind', kind, 'subject', subject, 'message', message, 'remedy', remedy,
	'openedAt', opened_at, 'clearedAt', cleared_at,
	'status', CASE WHEN cleared_at IS NOT NULL THEN 'cleared' WHEN acked_at IS NOT NULL THEN 'acknowledged' ELSE 'open' END)`

// saveAlerts opens or rewords the given alerts, and clears all others.
func saveAlerts(ctx context.Context, p *db.Project, alerts []wire.Alert) error {
	type a = wire.Alert
	return p.Exec(ctx, "update the alerts", `
		WITH wrong AS (SELECT * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[]) AS w(kind, subject, message, remedy)),
		cleared AS (
			UPDATE alerts SET cleared_at = now()
			WHERE project = $1 AND cleared_at IS NULL AND (kind, subject) NOT IN (SELECT kind, subject FROM wrong))
		INSERT INTO alerts AS old (project, kind, subject, message, remedy) SELECT $1, * FROM wrong
		ON CONFLICT (project, kind, subject) WHERE cleared_at IS NULL DO UPDATE SET message = excluded.message WHERE old.message <> excluded.message`,
		db.Column(alerts, func(a a) string { return a.Kind }), db.Column(alerts, func(a a) string { return a.Subject }),
		db.Column(alerts, func(a a) string { return a.Message }), db.Column(alerts, func(a a) string { return a.Remedy }))
}

// ListAlerts lists those that have not cleared, or all.
func ListAlerts(ctx context.Context, p *db.Project, w db.Window, all bool) (wire.Page[wire.Alert], error) {
	return db.Page[wire.Alert](ctx, p, "read alerts", w, `SELECT seq, `+alertJSON+` FROM alerts WHERE project = $1 AND ($3 OR cleared_at IS NULL)`, all)
}

// Acknowledge marks an alert as seen.
func Acknowledge(ctx context.Context, p *db.Project, id string) (wire.Alert, error) {
	return db.One[wire.Alert](ctx, p, "alert", `UPDATE alerts SET acked_at = coalesce(acked_at, now()) WHERE project = $1 AND id = $2 RETURNING `+alertJSON, id)
}

// tellAlert passes tell the oldest alert that has opened or cleared since it was last told, and reports whether there was one.
// If tell fails, the alert is passed again next time. No two processes tell the same one.
func tellAlert(ctx context.Context, p *db.Project, tell func(wire.Alert) error) (found bool, err error) {
	const state = `CASE WHEN cleared_at IS NULL THEN 'open' ELSE 'cleared' END`
	err = p.Transact(ctx, func(tx *db.Project) error {
		var alert wire.Alert
		err := tx.Row(ctx, "send an alert", `
			UPDATE alerts SET told = `+state+` WHERE project = $1 AND id = (
				SELECT id FROM alerts WHERE project = $1 AND told <> `+state+` AND (cleared_at IS NULL OR told <> '')
				ORDER BY seq LIMIT 1 FOR UPDATE SKIP LOCKED)
			RETURNING `+alertJSON).Scan(&alert)

		found = err == nil
		if found {
			return tell(alert)
		} else if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		return err
	})
	return found, err
}
