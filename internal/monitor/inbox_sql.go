package monitor

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Held returns the lessons that have been held longest and then the best of the preferences, and counts all that are held.
func Held(ctx context.Context, p *db.Project, limit int) (oldest []*model.Lesson, total int, err error) {
	err = p.Row(ctx, "read the held lessons", `
		SELECT (SELECT json_agg(lesson) FROM (SELECT lesson FROM patterns WHERE project = $1 AND status = 'held'
				ORDER BY CASE WHEN lesson ? 'said' THEN (lesson->>'strength')::float END DESC NULLS FIRST, lesson->'said'->1 IS NULL, seq LIMIT $2) oldest),
			(SELECT count(*) FROM patterns WHERE project = $1 AND status = 'held')`, limit).Scan(&oldest, &total)
	return oldest, total, err
}

// WrittenAdvice is what a person's lesson answers, and what it advises.
type WrittenAdvice struct{ Errors, Actions []string }

// loadWrittenAdvice returns that of the lessons which people have written and not retired.
func loadWrittenAdvice(ctx context.Context, p *db.Project) ([]WrittenAdvice, error) {
	return db.Collect(ctx, p, "read written advice", pgx.RowTo[WrittenAdvice], `
		SELECT json_build_object('errors', lesson->'when'->'errors', 'actions', lesson->'actions') FROM patterns
		WHERE project = $1 AND status <> 'retired' AND lesson->>'source' = 'person'`)
}

// dismissals returns, by id, how many tasks each dismissed item had come up in.
func dismissals(ctx context.Context, p *db.Project) (tasks map[string]int, err error) {
	err = p.Row(ctx, "read dismissals", `SELECT json_object_agg(id, tasks) FROM dismissals WHERE project = $1`).Scan(&tasks)
	return tasks, err
}

// dismiss takes an item out of the inbox.
func dismiss(ctx context.Context, p *db.Project, id string, tasks int) error {
	return p.Exec(ctx, "dismiss the item", `INSERT INTO dismissals VALUES ($1, $2, $3) ON CONFLICT (project, id) DO UPDATE SET tasks = excluded.tasks`, id, tasks)
}

// undismiss puts it back.
func undismiss(ctx context.Context, p *db.Project, id string) error {
	return p.Exec(ctx, "bring the item back", `DELETE FROM dismissals WHERE project = $1 AND id = $2`, id)
}
