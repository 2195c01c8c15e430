package access

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

// auditPatience is how long the end of an entry may take to store, after its request has gone.
const auditPatience = 5 * time.Second

type subjectKey struct{}

// NoteSubject tells the audit log what an action is about, where its address does not say so.
func NoteSubject(ctx context.Context, subject string) {
	if noted, isAudited := ctx.Value(subjectKey{}).(*string); isAudited {
		*noted = subject
	}
}

// Audited logs an action and then carries it out, so that nothing is done without a record. Act returns the status of its reply.
func Audited(ctx context.Context, p *db.Project, entry wire.AuditEntry, act func(context.Context) (status int)) error {
	clean := func(subject string) string { return model.Shorten(capture.CleanID(subject), 2*capture.MaxNameBytes) }

	entry.Subject = clean(entry.Subject)
	seq, err := openAuditEntry(ctx, p, entry)
	if err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}

	status := act(context.WithValue(ctx, subjectKey{}, &entry.Subject))

	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), auditPatience)
	defer cancel()
	if err := closeAuditEntry(closing, p, seq, clean(entry.Subject), status); err != nil {
		slog.Error("the audit log lacks an action's result", "action", entry.Action, "status", status, "error", err)
	}
	return nil
}
