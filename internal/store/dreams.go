package store

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// SaveDream records a dream.
func (p *Project) SaveDream(ctx context.Context, dream wire.Dream) error {
	return p.exec(ctx, `INSERT INTO dreams (project, id, dream) VALUES ($1, $2, $3)`, dream.ID, dream)
}

// Dreams lists dreams.
func (p *Project) Dreams(ctx context.Context, w Window) (wire.Page[wire.Dream], error) {
	return page[wire.Dream](ctx, p, w, `SELECT seq, dream FROM dreams WHERE project = $1`)
}

// StoredInsight is an insight and, if it is untested, the lesson that applying it would put on trial.
type StoredInsight struct {
	Insight model.Insight `json:"insight"`
	Lesson  *model.Lesson `json:"lesson"`
}

// SaveInsights adds or replaces insights.
func (p *Project) SaveInsights(ctx context.Context, insights ...StoredInsight) error {
	return execEach(ctx, p, `
		INSERT INTO insights (project, id, insight, lesson, created_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (project, id) DO UPDATE SET insight = excluded.insight, lesson = excluded.lesson, created_at = excluded.created_at`,
		insights, func(i StoredInsight) []any { return []any{i.Insight.ID, i.Insight, i.Lesson, i.Insight.CreatedAt} })
}

// Insight returns one insight.
func (p *Project) Insight(ctx context.Context, id string) (StoredInsight, error) {
	return one[StoredInsight](ctx, p, "insight", `SELECT to_json(i) FROM insights i WHERE project = $1 AND id = $2`, id)
}

// KnownInsights returns every insight by its id.
func (p *Project) KnownInsights(ctx context.Context) (insights map[string]model.Insight, err error) {
	err = p.row(ctx, `SELECT json_object_agg(id, insight) FROM insights WHERE project = $1`).Scan(&insights)
	return insights, err
}

// Insights lists insights. An empty type or status matches all.
func (p *Project) Insights(ctx context.Context, w Window, insightType, status string) (wire.Page[model.Insight], error) {
	return page[model.Insight](ctx, p, w, `
		SELECT seq, insight FROM insights WHERE project = $1 AND $3 IN ('', insight->>'type') AND $4 IN ('', insight->>'status')`,
		insightType, status)
}

// SpendTokens takes tokens from a date's budget unless too few are left. A negative number gives some back.
func (s *Store) SpendTokens(ctx context.Context, date string, tokens, budget int) (granted bool, err error) {
	tag, err := s.pool.Exec(ctx, `
		INSERT INTO model_usage AS old SELECT $1::text::date, $2::bigint WHERE $2 <= $3::bigint
		ON CONFLICT (date) DO UPDATE SET tokens = old.tokens + $2 WHERE $2 <= 0 OR old.tokens + $2 <= $3`, date, tokens, budget)
	return tag.RowsAffected() > 0, err
}
