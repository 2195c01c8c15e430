package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Held returns the lessons that have been held longest, and counts all that are.
func (p *Project) Held(ctx context.Context, limit int) (oldest []*model.Lesson, total int, err error) {
	err = p.row(ctx, `
		SELECT (SELECT json_agg(lesson) FROM (SELECT lesson FROM patterns WHERE project = $1 AND status = 'held' ORDER BY seq LIMIT $2) oldest),
			(SELECT count(*) FROM patterns WHERE project = $1 AND status = 'held')`, limit).Scan(&oldest, &total)
	return oldest, total, err
}

// WrittenAdvice is what a person's lesson answers, and what it advises.
type WrittenAdvice struct{ Errors, Actions []string }

// WrittenAdvice returns that of the lessons which people have written and not retired.
func (p *Project) WrittenAdvice(ctx context.Context) ([]WrittenAdvice, error) {
	return collect(ctx, p, pgx.RowTo[WrittenAdvice], `
		SELECT json_build_object('errors', lesson->'when'->'errors', 'actions', lesson->'actions') FROM patterns
		WHERE project = $1 AND status <> 'retired' AND lesson->>'source' = 'person'`)
}

// Dismissals returns, by id, how many tasks each dismissed item had come up in.
func (p *Project) Dismissals(ctx context.Context) (tasks map[string]int, err error) {
	err = p.row(ctx, `SELECT json_object_agg(id, tasks) FROM dismissals WHERE project = $1`).Scan(&tasks)
	return tasks, err
}

// Dismiss takes an item out of the inbox.
func (p *Project) Dismiss(ctx context.Context, id string, tasks int) error {
	return p.exec(ctx, `INSERT INTO dismissals VALUES ($1, $2, $3) ON CONFLICT (project, id) DO UPDATE SET tasks = excluded.tasks`, id, tasks)
}

// Undismiss puts it back.
func (p *Project) Undismiss(ctx context.Context, id string) error {
	return p.exec(ctx, `DELETE FROM dismissals WHERE project = $1 AND id = $2`, id)
}

// BacklogSize counts the runs that a cycle should take in.
func (p *Project) BacklogSize(ctx context.Context) (runs int, err error) {
	err = p.row(ctx, `SELECT count(*) FROM experiences e WHERE project = $1 AND `+inBacklog).Scan(&runs)
	return runs, err
}
