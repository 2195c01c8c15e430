package access

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

// openAuditEntry stores an entry that has no result yet.
func openAuditEntry(ctx context.Context, p *db.Project, e wire.AuditEntry) (seq int64, err error) {
	err = p.Row(ctx, "open audit entry", `INSERT INTO audit (project, actor, action, subject) VALUES ($1, $2, $3, $4) RETURNING seq`, e.Actor, e.Action, e.Subject).Scan(&seq)
	return seq, err
}

// closeAuditEntry gives an entry its result.
func closeAuditEntry(ctx context.Context, p *db.Project, seq int64, subject string, status int) error {
	return p.Exec(ctx, "close audit entry", `UPDATE audit SET subject = $3, status = $4 WHERE project = $1 AND seq = $2`, seq, subject, status)
}

// Audit lists the project's entries, and those that concern every project.
func Audit(ctx context.Context, p *db.Project, w db.Window) (wire.Page[wire.AuditEntry], error) {
	return db.Page[wire.AuditEntry](ctx, p, "read the audit log", w, `SELECT seq, to_json(a) FROM audit a WHERE project IN ($1, '')`)
}
