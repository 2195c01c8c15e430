package dream

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// saveDream records a dream.
func saveDream(ctx context.Context, p *db.Project, dream wire.Dream) error {
	return p.Exec(ctx, "save dream", `INSERT INTO dreams (project, id, dream) VALUES ($1, $2, $3)`, dream.ID, dream)
}

// List lists dreams.
func List(ctx context.Context, p *db.Project, w db.Window) (wire.Page[wire.Dream], error) {
	return db.Page[wire.Dream](ctx, p, "read dreams", w, `SELECT seq, dream FROM dreams WHERE project = $1`)
}

// StoredInsight is an insight and, if it is untested, the lesson that applying it would put on trial.
type StoredInsight struct {
	Insight model.Insight `json:"insight"`
	Lesson  *model.Lesson `json:"lesson"`
}

// saveInsights adds or replaces insights.
func saveInsights(ctx context.Context, p *db.Project, insights ...StoredInsight) error {
	return db.ExecEach(ctx, p, "save insights", `
		INSERT INTO insights (project, id, insight, lesson, created_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (project, id) DO UPDATE SET insight = excluded.insight, lesson = excluded.lesson, created_at = excluded.created_at`,
		insights, func(i StoredInsight) []any { return []any{i.Insight.ID, i.Insight, i.Lesson, i.Insight.CreatedAt} })
}

// loadInsight returns one insight.
func loadInsight(ctx context.Context, p *db.Project, id string) (StoredInsight, error) {
	return db.One[StoredInsight](ctx, p, "insight", `SELECT to_json(i) FROM insights i WHERE project = $1 AND id = $2`, id)
}

// knownInsights returns every insight by its id.
func knownInsights(ctx context.Context, p *db.Project) (insights map[string]model.Insight, err error) {
	err = p.Row(ctx, "read known insights", `SELECT json_object_agg(id, insight) FROM insights WHERE project = $1`).Scan(&insights)
	return insights, err
}

// Insights lists insights. An empty type or status matches all.
func Insights(ctx context.Context, p *db.Project, w db.Window, insightType, status string) (wire.Page[model.Insight], error) {
	return db.Page[model.Insight](ctx, p, "read insights", w, `
		SELECT seq, insight FROM insights WHERE project = $1 AND $3 IN ('', insight->>'type') AND $4 IN ('', insight->>'status')`,
		insightType, status)
}

// InUse reports whether a project has had an insight.
func InUse(ctx context.Context, p *db.Project) (bool, error) { return p.HasRows(ctx, "insights") }
