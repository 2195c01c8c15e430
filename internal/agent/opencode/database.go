package opencode

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// Other tables of opencode.db hold credentials. Only session, message and part are ever read.

// isOwnDatabase reports whether an SQLite database has opencode's tables.
func isOwnDatabase(ctx context.Context, db *sql.DB) (bool, error) {
	var tables int
	err := db.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name IN ('session', 'message', 'part')`).Scan(&tables)
	return tables == 3, err
}

// ReadDatabase returns the turns of all the sessions in opencode.db. Their lines count its messages.
func ReadDatabase(ctx context.Context, db *sql.DB) ([]*transcript.Turn, error) {
	sessions, lineage, err := opencodeSessions(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("read opencode's sessions: %w", err)
	}

	log := &transcript.LogReader{Agent: name}
	for _, session := range sessions {
		o := newOpencode(log, session)
		o.Task, _ = lineage.Root(session.id)

		if err := o.readMessages(ctx, db); err != nil {
			return nil, fmt.Errorf("read opencode's session %s: %w", session.id, err)
		}
	}

	return log.Finish(), nil
}

// opencodeSessions lists the oldest first, so that a turn is met in its own session before it is met in a fork.
func opencodeSessions(ctx context.Context, db *sql.DB) ([]opencodeSession, transcript.Lineage, error) {
	// Not every version has the column for what the user has undone.
	var revert string
	err := db.QueryRowContext(ctx, `SELECT iif(count(*) > 0, 'revert', 'NULL') FROM pragma_table_info('session') WHERE name = 'revert'`).Scan(&revert)
	if err != nil {
		return nil, nil, err
	}

	rows, err := db.QueryContext(ctx, `
		SELECT id, coalesce(parent_id, ''), directory, time_created, coalesce(`+revert+`, ''),
			coalesce((SELECT min(time_created) FROM message WHERE session_id = session.id), '')
		FROM session ORDER BY time_created, id`)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()

	var sessions []opencodeSession
	var origins []transcript.Origin
	for rows.Next() {
		var session opencodeSession
		var created, undone, firstMessage string
		if err := rows.Scan(&session.id, &session.parent, &session.dir, &created, &undone, &firstMessage); err != nil {
			return nil, nil, err
		}

		session.created = gjson.Parse(created)
		session.revertedFrom = gjson.Get(undone, "messageID").Str
		sessions = append(sessions, session)
		origins = append(origins, session.origin(gjson.Parse(firstMessage)))
	}

	return sessions, transcript.NewLineage(origins), rows.Err()
}

func (o *opencode) readMessages(ctx context.Context, db *sql.DB) error {
	parts, err := o.readParts(ctx, db)
	if err != nil {
		return err
	}

	query := `SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id`
	return o.eachRow(ctx, db, query, func(id string, info gjson.Result) {
		o.Log.Line++
		o.take(id, info, parts[id])
	})
}

// readParts returns the session's parts by their message.
func (o *opencode) readParts(ctx context.Context, db *sql.DB) (map[string][]gjson.Result, error) {
	parts := map[string][]gjson.Result{}
	query := `SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id`
	err := o.eachRow(ctx, db, query, func(message string, part gjson.Result) {
		parts[message] = append(parts[message], part)
	})
	return parts, err
}

// eachRow runs a query for the session that gives a message's id and a JSON document.
func (o *opencode) eachRow(ctx context.Context, db *sql.DB, query string, take func(message string, data gjson.Result)) error {
	rows, err := db.QueryContext(ctx, query, o.session.id)
	if err != nil {
		return err
	}
	defer rows.Close()

	for rows.Next() {
		var message, data string
		if err := rows.Scan(&message, &data); err != nil {
			return err
		}

		if !gjson.Valid(data) {
			o.Log.Reject(errors.New("broken JSON in message " + message + " of session " + o.session.id))
			continue
		}
		take(message, gjson.Parse(data))
	}

	return rows.Err()
}

func readDatabase(ctx context.Context, db *sql.DB) (turns []*transcript.Turn, isOwn bool, err error) {
	if isOwn, err = isOwnDatabase(ctx, db); err == nil && isOwn {
		turns, err = ReadDatabase(ctx, db)
	}
	return turns, isOwn, err
}
