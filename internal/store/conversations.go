package store

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Conversations lists the task ids of the latest recalls, newest first. Recall ids sort by their time.
func (p *Project) Conversations(ctx context.Context, limit int) ([]wire.Conversation, error) {
	return collect(ctx, p, pgx.RowToStructByPos[wire.Conversation], `
		WITH latest AS (
			SELECT task_id, max(id) AS id FROM (SELECT * FROM recalls WHERE project = $1 AND task_id <> '' ORDER BY id DESC LIMIT 200 * $2) recent
			GROUP BY task_id ORDER BY 2 DESC LIMIT $2)
		SELECT task_id, max(agent_type), min(created_at),
			count(DISTINCT draw.pattern) FILTER (WHERE draw.served), count(DISTINCT draw.pattern) FILTER (WHERE NOT draw.served)
		FROM latest JOIN recalls r USING (task_id)
			LEFT JOIN jsonb_to_recordset(draws) AS draw(pattern text, served boolean) ON draw.pattern <> $3
		WHERE r.project = $1 AND r.task_id <> '' GROUP BY task_id ORDER BY max(latest.id) DESC`, limit, model.AllAdvice)
}

// ConversationsFrom returns up to two task ids that recalls have used and that start with a text.
func (p *Project) ConversationsFrom(ctx context.Context, start string) ([]string, error) {
	return collect(ctx, p, pgx.RowTo[string], `
		SELECT DISTINCT task_id FROM recalls WHERE project = $1 AND task_id <> '' AND starts_with(task_id, $2) ORDER BY 1 LIMIT 2`, start)
}

// DealtIn returns the draws of a conversation's recalls, oldest first.
func (p *Project) DealtIn(ctx context.Context, conversation string) ([]Dealt, error) {
	return collect(ctx, p, pgx.RowToStructByPos[Dealt], `
		SELECT created_at, draws FROM recalls WHERE project = $1 AND task_id = $2 AND task_id <> '' ORDER BY created_at, id`, conversation)
}

// TurnsOf returns a conversation's runs in the order that they were stored, from its first recall on if it has any.
func (p *Project) TurnsOf(ctx context.Context, conversation string) ([]json.RawMessage, error) {
	return collect(ctx, p, pgx.RowTo[json.RawMessage], `
		SELECT body FROM experiences
		WHERE project = $1 AND received_at >= (SELECT coalesce(min(created_at), '-infinity') FROM recalls WHERE project = $1 AND task_id = $2 AND task_id <> '')
			AND $2 IN (body->>'taskId', body->'context'->>'conversation_id')
		ORDER BY seq LIMIT 1000`, conversation)
}
