package reader

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/run/typed"
)

// unreadTurn is a turn with messages that no model has read.
type unreadTurn struct {
	RunID  string
	Tokens int64
	Turn   typed.Turn
	// Read counts its messages that have been read, and Before is the end of the reply that its prompt answers.
	Read   int
	Before string
}

// loadUnread returns the latest first.
func loadUnread(ctx context.Context, p *db.Project, most int) ([]unreadTurn, error) {
	return db.Collect(ctx, p, "read the unread messages", pgx.RowToStructByPos[unreadTurn], `
		SELECT id, tokens, turn, read, coalesce((
			SELECT turn->>'closing' FROM typed_turns b WHERE b.project = $1 AND b.task_id = t.task_id AND b.at < t.at ORDER BY b.at DESC LIMIT 1), '')
		FROM typed_turns t WHERE project = $1 AND read < messages ORDER BY at DESC, id LIMIT $2`, most)
}

// loadLatest returns the latest turns, oldest first.
func loadLatest(ctx context.Context, p *db.Project, most int) ([]*typed.Turn, error) {
	return db.Collect(ctx, p, "read what was typed", func(row pgx.CollectableRow) (*typed.Turn, error) {
		var t typed.Turn
		return &t, row.Scan(&t, &t.RunID)
	}, `SELECT turn, id FROM (SELECT * FROM typed_turns WHERE project = $1 ORDER BY at DESC, id LIMIT $2) t ORDER BY at, id`, most)
}

func markRead(ctx context.Context, p *db.Project, turns []unreadTurn) error {
	return db.ExecEach(ctx, p, "mark the messages as read", `UPDATE typed_turns SET read = $3 WHERE project = $1 AND id = $2`,
		turns, func(t unreadTurn) []any { return []any{t.RunID, len(t.Turn.Messages)} })
}

func saveReading(ctx context.Context, p *db.Project, tokens, messages int, errorIDs []string) error {
	return p.Exec(ctx, "note the reading", `
		INSERT INTO readings (project, tokens, messages, errors) VALUES ($1, $2, $3, coalesce($4, '{}'::text[]))`, tokens, messages, errorIDs)
}

func askedErrors(ctx context.Context, p *db.Project) ([]string, error) {
	return db.Collect(ctx, p, "read the errors that were asked about", pgx.RowTo[string], `SELECT unnest(errors) FROM readings WHERE project = $1`)
}

// Progress returns what the reader has used since some time, and what it has yet to read.
func Progress(ctx context.Context, p *db.Project, from time.Time) (r wire.Reading, err error) {
	r.Nights, err = db.Collect(ctx, p, "read the reader's nights", pgx.RowToStructByPos[wire.ReadingNight], `
		SELECT max(at), sum(tokens)::int, sum(messages)::int FROM readings WHERE project = $1 AND at >= $2 GROUP BY at::date ORDER BY 1 DESC`, from)
	if err != nil {
		return r, err
	}

	err = p.Row(ctx, "count the unread messages", `
		SELECT coalesce(sum(messages - read), 0), coalesce(sum(octet_length((turn->'messages')::text)), 0) / 3
		FROM typed_turns WHERE project = $1 AND read < messages`).Scan(&r.Unread, &r.UnreadTokens)
	return r, err
}

// conversationStarts returns when each conversation in which the user typed began, in order.
func conversationStarts(ctx context.Context, p *db.Project) ([]time.Time, error) {
	return db.Collect(ctx, p, "read when conversations began", pgx.RowTo[time.Time], `SELECT min(at) FROM typed_turns WHERE project = $1 GROUP BY task_id ORDER BY 1`)
}
