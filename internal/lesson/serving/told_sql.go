package serving

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nightlearn/nightlearn/internal/run/feature"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// loadConversations lists the task ids of the latest recalls, newest first. Recall ids sort by their time.
func loadConversations(ctx context.Context, p *db.Project, limit int) ([]wire.Conversation, error) {
	return db.Collect(ctx, p, "read conversations", pgx.RowToStructByPos[wire.Conversation], `
		WITH latest AS (
			SELECT task_id, max(id) AS id FROM (SELECT * FROM recalls WHERE project = $1 AND task_id <> '' ORDER BY id DESC LIMIT 200 * $2) recent
			GROUP BY task_id ORDER BY 2 DESC LIMIT $2)
		SELECT task_id, max(agent_type), min(created_at),
			count(DISTINCT draw.pattern) FILTER (WHERE draw.served), count(DISTINCT draw.pattern) FILTER (WHERE NOT draw.served)
		FROM latest JOIN recalls r USING (task_id)
			LEFT JOIN jsonb_to_recordset(draws) AS draw(pattern text, served boolean) ON draw.pattern <> $3
		WHERE r.project = $1 AND r.task_id <> '' GROUP BY task_id ORDER BY max(latest.id) DESC`, limit, model.AllAdvice)
}

// conversationsFrom returns up to two task ids that recalls have used and that start with a text.
func conversationsFrom(ctx context.Context, p *db.Project, start string) ([]string, error) {
	return db.Collect(ctx, p, "complete the conversation's id", pgx.RowTo[string], `
		SELECT DISTINCT task_id FROM recalls WHERE project = $1 AND task_id <> '' AND starts_with(task_id, $2) ORDER BY 1 LIMIT 2`, start)
}

// dealtIn returns the draws of a conversation's recalls, oldest first.
func dealtIn(ctx context.Context, p *db.Project, conversation string) ([]Dealt, error) {
	return db.Collect(ctx, p, "read the conversation's recalls", pgx.RowToStructByPos[Dealt], `
		SELECT created_at, draws FROM recalls WHERE project = $1 AND task_id = $2 AND task_id <> '' ORDER BY created_at, id`, conversation)
}

// storedTurn is a run of a conversation. IsEarlier is set if it was stored before the conversation first asked for advice.
type storedTurn struct {
	ID        string
	Body      json.RawMessage
	IsEarlier bool
}

// loadTurns returns a conversation's runs in the order that they were stored. Those that no cycle has outlined yet are known by their bodies.
func loadTurns(ctx context.Context, p *db.Project, conversation string) ([]storedTurn, error) {
	return db.Collect(ctx, p, "read the conversation's turns", pgx.RowToStructByPos[storedTurn], `
		WITH unoutlined AS (
			SELECT id FROM experiences WHERE project = $1 AND state = 'new' UNION ALL SELECT id FROM runs WHERE project = $1 AND version < $3),
		own AS (
			SELECT id FROM run_outlines WHERE project = $1 AND $2 IN (task_id, conversation) AND $2 <> ''
			UNION SELECT id FROM unoutlined u WHERE (
				SELECT $2 IN (body->>'taskId', body->'context'->>'conversation_id') FROM experiences WHERE project = $1 AND id = u.id))
		SELECT own.id, body, received_at < (SELECT coalesce(min(created_at), '-infinity') FROM recalls WHERE project = $1 AND task_id = $2 AND task_id <> '')
		FROM own, LATERAL (SELECT * FROM experiences WHERE project = $1 AND id = own.id OFFSET 0) e
		ORDER BY seq LIMIT $4`, conversation, feature.Version, MaxTurns)
}

// Dealt is what one recall drew, and when.
type Dealt struct {
	At    time.Time
	Draws []model.Draw
}

// dealtBy returns the draws of those of the recalls that exist, oldest first.
func dealtBy(ctx context.Context, p *db.Project, recallIDs []string) ([]Dealt, error) {
	return db.Collect(ctx, p, "read the run's recalls", pgx.RowToStructByPos[Dealt], `
		SELECT created_at, draws FROM recalls WHERE project = $1 AND id = ANY($2) ORDER BY created_at, id`, recallIDs)
}

// lessonsAsOf returns, by id, the version that each lesson had at its time. For a time before its first, that is the first.
func lessonsAsOf(ctx context.Context, p *db.Project, ids []string, times []time.Time) (lessons map[string]*model.Lesson, err error) {
	err = p.Row(ctx, "read earlier versions of lessons", `
		SELECT json_object_agg(asked.id, held.lesson) FROM unnest($2::text[], $3::timestamptz[]) AS asked(id, at), LATERAL (
			SELECT lesson FROM pattern_versions v WHERE v.project = $1 AND v.pattern_id = asked.id
			ORDER BY CASE WHEN v.at <= asked.at THEN v.version END DESC NULLS LAST, v.version LIMIT 1) held`, ids, times).Scan(&lessons)
	return lessons, err
}
