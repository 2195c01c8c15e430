package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Dealt is what one recall drew, and when.
type Dealt struct {
	At    time.Time
	Draws []model.Draw
}

// DealtBy returns the draws of those of the recalls that exist, oldest first.
func (p *Project) DealtBy(ctx context.Context, recallIDs []string) ([]Dealt, error) {
	return collect(ctx, p, pgx.RowToStructByPos[Dealt], `
		SELECT created_at, draws FROM recalls WHERE project = $1 AND id = ANY($2) ORDER BY created_at, id`, recallIDs)
}

// LessonsAsOf returns, by id, the version that each lesson had at its time. For a time before its first, that is the first.
func (p *Project) LessonsAsOf(ctx context.Context, ids []string, times []time.Time) (lessons map[string]*model.Lesson, err error) {
	err = p.row(ctx, `
		SELECT json_object_agg(asked.id, held.lesson) FROM unnest($2::text[], $3::timestamptz[]) AS asked(id, at), LATERAL (
			SELECT lesson FROM pattern_versions v WHERE v.project = $1 AND v.pattern_id = asked.id
			ORDER BY CASE WHEN v.at <= asked.at THEN v.version END DESC NULLS LAST, v.version LIMIT 1) held`, ids, times).Scan(&lessons)
	return lessons, err
}
