package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// forAgent matches the patterns meant for the agent type in a parameter, and all of them if that is empty.
func forAgent(parameter string) string {
	return `(` + parameter + ` = '' OR lesson->'agentTypes' IN ('[]', 'null') OR lesson->'agentTypes' ? ` + parameter + `)`
}

// Lessons returns the project's lessons, oldest first: all of them, or those with the given statuses.
func (p *Project) Lessons(ctx context.Context, statuses ...wire.Status) ([]*model.Lesson, error) {
	return collect(ctx, p, pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns WHERE project = $1 AND ($2::text[] IS NULL OR status = ANY($2)) ORDER BY seq`, statuses)
}

// LessonsWrittenAfter returns the lessons, of any status, that were written after a revision.
func (p *Project) LessonsWrittenAfter(ctx context.Context, revision int64) ([]*model.Lesson, error) {
	return collect(ctx, p, pgx.RowTo[*model.Lesson], `SELECT lesson FROM patterns WHERE project = $1 AND touched > $2 ORDER BY seq`, revision)
}

// LessonsByID returns those of the lessons that exist.
func (p *Project) LessonsByID(ctx context.Context, ids []string) (lessons map[string]*model.Lesson, err error) {
	err = p.row(ctx, `SELECT json_object_agg(id, lesson) FROM patterns WHERE project = $1 AND id = ANY($2)`, ids).Scan(&lessons)
	return lessons, err
}

// Lesson returns one lesson.
func (p *Project) Lesson(ctx context.Context, id string) (*model.Lesson, error) {
	return one[*model.Lesson](ctx, p, "lesson", `SELECT lesson FROM patterns WHERE project = $1 AND id = $2`, id)
}

// LessonsAround returns a lesson with its copies, those that followed its retirement, and all merged ones, which may lead to it.
func (p *Project) LessonsAround(ctx context.Context, id string) ([]*model.Lesson, error) {
	return collect(ctx, p, pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns
		WHERE project = $1 AND ($2 IN (id, lesson->'origin'->>'patternId', lesson->'undo'->>'of') OR lesson->>'verdict' = $3)
		ORDER BY seq`, id, model.ByMerge)
}

// RecoveriesElsewhere returns, by project, the served recoveries that other projects learned in a repository's folder.
// Work that belongs to no repository neither gives nor gets any, and nor does a project that has ever had a token of its own.
func (p *Project) RecoveriesElsewhere(ctx context.Context) (lessons map[string][]*model.Lesson, err error) {
	if model.IsFolderProject(p.Name) {
		return nil, nil
	}

	err = p.row(ctx, `
		SELECT json_object_agg(project, lessons) FROM (
			SELECT project, json_agg(lesson ORDER BY seq) AS lessons FROM patterns
			WHERE project <> $1 AND status IN ('trial', 'proven') AND lesson ? 'folders' AND lesson->>'kind' = 'recovery'
				AND project <> $2 AND project NOT LIKE '%' || $3
				AND NOT EXISTS (SELECT FROM tokens t WHERE t.project IN ($1, patterns.project))
			GROUP BY project) others`, model.DefaultProject, model.FolderSuffix).Scan(&lessons)
	return lessons, err
}

// LessonsSince returns an agent type's lessons that have a version newer than a revision, and were once served.
func (p *Project) LessonsSince(ctx context.Context, agentType string, after, through int64) ([]*model.Lesson, error) {
	return collect(ctx, p, pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns p WHERE project = $1 AND revision > $3 AND revision <= $4 AND `+forAgent("$2")+`
			AND EXISTS (SELECT FROM pattern_versions v
				WHERE v.project = $1 AND v.pattern_id = p.id AND v.status IN ('trial', 'proven'))
		ORDER BY revision, seq`, agentType, after, through)
}

// Versions returns a lesson as it was at each version, newest first.
func (p *Project) Versions(ctx context.Context, id string) ([]*model.Lesson, error) {
	return one[[]*model.Lesson](ctx, p, "lesson", `
		SELECT json_agg(lesson ORDER BY version DESC) FROM pattern_versions WHERE project = $1 AND pattern_id = $2 GROUP BY pattern_id`, id)
}

// SaveLessons stores lessons, and the versions that led to them. Call it under the project's lock.
func (p *Project) SaveLessons(ctx context.Context, lessons, versions []*model.Lesson) error {
	if len(lessons) == 0 {
		return nil
	}
	revision, err := p.revise(ctx)
	if err != nil {
		return err
	}

	err = execEach(ctx, p, `
		INSERT INTO patterns AS old (project, id, status, revision, touched, lesson) VALUES ($1, $2, $3, $4, $4, $5)
		ON CONFLICT (project, id) DO UPDATE SET status = excluded.status, lesson = excluded.lesson, touched = $4,
			revision = CASE WHEN old.lesson->'version' = excluded.lesson->'version' THEN old.revision ELSE excluded.revision END`,
		lessons, func(l *model.Lesson) []any { return []any{l.ID, l.Status, revision, l} })
	if err != nil {
		return err
	}
	return execEach(ctx, p, `INSERT INTO pattern_versions VALUES ($1, $2, $3, $4, $5, $6)`,
		versions, func(l *model.Lesson) []any { return []any{l.ID, l.Version, l, l.Status, l.UpdatedAt} })
}

// EmbeddedLessons returns, by lesson id, the text behind each vector that this embedder made.
func (p *Project) EmbeddedLessons(ctx context.Context, embedder string) (texts map[string]string, err error) {
	err = p.row(ctx, `SELECT json_object_agg(id, embedded) FROM patterns WHERE project = $1 AND embedder = $2`, embedder).Scan(&texts)
	return texts, err
}

// ServedIDs returns the ids of the served lessons.
func (p *Project) ServedIDs(ctx context.Context) (ids []string, err error) {
	err = p.row(ctx, `SELECT array_agg(id) FROM patterns WHERE project = $1 AND status IN ('trial', 'proven')`).Scan(&ids)
	return ids, err
}

// ServedSince returns the served lessons that were written after a revision; -1 means all.
func (p *Project) ServedSince(ctx context.Context, revision int64) ([]*model.Lesson, error) {
	return collect(ctx, p, pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns WHERE project = $1 AND status IN ('trial', 'proven') AND touched > $2`, revision)
}

// LessonVectors returns, by id, those lessons' vectors that this embedder made.
func (p *Project) LessonVectors(ctx context.Context, embedder string, revision int64) (map[string][]float32, error) {
	return p.vectors(ctx, `
		SELECT id, embedding FROM patterns WHERE project = $1 AND embedder = $2 AND status IN ('trial', 'proven') AND touched > $3`, embedder, revision)
}

// SaveLessonVectors gives each lesson in texts the vector of its text. Call it under the project's lock.
func (p *Project) SaveLessonVectors(ctx context.Context, embedder string, texts map[string]string, vectors map[string][]float32) error {
	if len(texts) == 0 {
		return nil
	}
	revision, err := p.revise(ctx)
	if err != nil {
		return err
	}

	return execEach(ctx, p, `UPDATE patterns SET embedder = $3, embedded = $4, embedding = $5, touched = $6 WHERE project = $1 AND id = $2`,
		model.SortedKeys(texts), func(id string) []any {
			return []any{id, embedder, texts[id], pgvector.NewVector(vectors[texts[id]]), revision}
		})
}
