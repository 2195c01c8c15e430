package lesson

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// SaveNearMisses replaces what came close to being a lesson.
func SaveNearMisses(ctx context.Context, p *db.Project, misses []wire.NearMiss) error {
	return p.Exec(ctx, "save near misses", `
		INSERT INTO near_misses VALUES ($1, $2) ON CONFLICT (project) DO UPDATE SET misses = excluded.misses`, model.NotNil(misses))
}

// NearMisses returns what came close to being a lesson, the commonest first.
func NearMisses(ctx context.Context, p *db.Project) (misses []wire.NearMiss, err error) {
	err = p.Row(ctx, "read near misses", `SELECT coalesce((SELECT misses FROM near_misses WHERE project = $1), '[]')`).Scan(&misses)
	return misses, err
}

// ForAgent matches the lessons meant for the agent type in a parameter, and all of them if that is empty.
func ForAgent(parameter string) string {
	return `(` + parameter + ` = '' OR lesson->'agentTypes' IN ('[]', 'null') OR lesson->'agentTypes' ? ` + parameter + `)`
}

// All returns the project's lessons, oldest first: all of them, or those with the given statuses.
func All(ctx context.Context, p *db.Project, statuses ...wire.Status) ([]*model.Lesson, error) {
	return db.Collect(ctx, p, "read lessons", pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns WHERE project = $1 AND ($2::text[] IS NULL OR status = ANY($2)) ORDER BY seq`, statuses)
}

// WithChecks returns the lessons that have checks and are not retired, oldest first.
func WithChecks(ctx context.Context, p *db.Project) ([]*model.Lesson, error) {
	return db.Collect(ctx, p, "read the lessons with checks", pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns WHERE project = $1 AND status <> 'retired' AND lesson ? 'checks' ORDER BY seq`)
}

// WithQuotations returns the lessons that have a user's own words.
func WithQuotations(ctx context.Context, p *db.Project) ([]*model.Lesson, error) {
	return db.Collect(ctx, p, "read the lessons with quotations", pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns WHERE project = $1 AND lesson->'said'->0 IS NOT NULL ORDER BY seq`)
}

// WrittenAfter returns the lessons, of any status, that were written after a revision.
func WrittenAfter(ctx context.Context, p *db.Project, revision int64) ([]*model.Lesson, error) {
	return db.Collect(ctx, p, "read the changed lessons", pgx.RowTo[*model.Lesson], `SELECT lesson FROM patterns WHERE project = $1 AND touched > $2 ORDER BY seq`, revision)
}

// ByID returns those of the lessons that exist.
func ByID(ctx context.Context, p *db.Project, ids []string) (lessons map[string]*model.Lesson, err error) {
	err = p.Row(ctx, "read lessons by id", `SELECT json_object_agg(id, lesson) FROM patterns WHERE project = $1 AND id = ANY($2)`, ids).Scan(&lessons)
	return lessons, err
}

// Load returns one lesson.
func Load(ctx context.Context, p *db.Project, id string) (*model.Lesson, error) {
	return db.One[*model.Lesson](ctx, p, "lesson", `SELECT lesson FROM patterns WHERE project = $1 AND id = $2`, id)
}

// loadAround returns a lesson with its copies, those that followed its retirement, and all merged ones, which may lead to it.
func loadAround(ctx context.Context, p *db.Project, id string) ([]*model.Lesson, error) {
	return db.Collect(ctx, p, "read the lesson's relatives", pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns
		WHERE project = $1 AND ($2 IN (id, lesson->'origin'->>'patternId', lesson->'undo'->>'of') OR lesson->>'verdict' = $3)
		ORDER BY seq`, id, model.ByMerge)
}

// loadSince returns an agent type's lessons that have a version newer than a revision, and were once served.
func loadSince(ctx context.Context, p *db.Project, agentType string, after, through int64) ([]*model.Lesson, error) {
	return db.Collect(ctx, p, "read the changed lessons", pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns p WHERE project = $1 AND revision > $3 AND revision <= $4 AND `+ForAgent("$2")+`
			AND EXISTS (SELECT FROM pattern_versions v
				WHERE v.project = $1 AND v.pattern_id = p.id AND v.status IN ('trial', 'proven'))
		ORDER BY revision, seq`, agentType, after, through)
}

// loadVersions returns a lesson as it was at each version, newest first.
func loadVersions(ctx context.Context, p *db.Project, id string) ([]*model.Lesson, error) {
	return db.One[[]*model.Lesson](ctx, p, "lesson", `
		SELECT json_agg(lesson ORDER BY version DESC) FROM pattern_versions WHERE project = $1 AND pattern_id = $2 GROUP BY pattern_id`, id)
}

// Save stores lessons, and the versions that led to them. Call it under the project's lock.
func Save(ctx context.Context, p *db.Project, lessons, versions []*model.Lesson) error {
	if len(lessons) == 0 {
		return nil
	}
	revision, err := p.Revise(ctx)
	if err != nil {
		return err
	}

	err = db.ExecEach(ctx, p, "save lessons", `
		INSERT INTO patterns AS old (project, id, status, revision, touched, lesson) VALUES ($1, $2, $3, $4, $4, $5)
		ON CONFLICT (project, id) DO UPDATE SET status = excluded.status, lesson = excluded.lesson, touched = $4,
			revision = CASE WHEN old.lesson->'version' = excluded.lesson->'version' THEN old.revision ELSE excluded.revision END`,
		lessons, func(l *model.Lesson) []any { return []any{l.ID, l.Status, revision, l} })
	if err != nil {
		return err
	}
	return db.ExecEach(ctx, p, "save lessons", `INSERT INTO pattern_versions VALUES ($1, $2, $3, $4, $5, $6)`,
		versions, func(l *model.Lesson) []any { return []any{l.ID, l.Version, l, l.Status, l.UpdatedAt} })
}

// EmbeddedTexts returns, by lesson id, the text behind each vector that this embedder made.
func EmbeddedTexts(ctx context.Context, p *db.Project, embedder string) (texts map[string]string, err error) {
	err = p.Row(ctx, "read embedded lessons", `SELECT json_object_agg(id, embedded) FROM patterns WHERE project = $1 AND embedder = $2`, embedder).Scan(&texts)
	return texts, err
}

// ServedIDs returns the ids of the served lessons.
func ServedIDs(ctx context.Context, p *db.Project) (ids []string, err error) {
	err = p.Row(ctx, "read served ids", `SELECT array_agg(id) FROM patterns WHERE project = $1 AND status IN ('trial', 'proven')`).Scan(&ids)
	return ids, err
}

// ServedSince returns the served lessons that were written after a revision; -1 means all.
func ServedSince(ctx context.Context, p *db.Project, revision int64) ([]*model.Lesson, error) {
	return db.Collect(ctx, p, "read the changed lessons", pgx.RowTo[*model.Lesson], `
		SELECT lesson FROM patterns WHERE project = $1 AND status IN ('trial', 'proven') AND touched > $2`, revision)
}

// Vectors returns, by id, those lessons' vectors that this embedder made.
func Vectors(ctx context.Context, p *db.Project, embedder string, revision int64) (map[string][]float32, error) {
	return p.Vectors(ctx, "read lesson vectors", `
		SELECT id, embedding FROM patterns WHERE project = $1 AND embedder = $2 AND status IN ('trial', 'proven') AND touched > $3`, embedder, revision)
}

// SaveVectors gives each lesson in texts the vector of its text. Call it under the project's lock.
func SaveVectors(ctx context.Context, p *db.Project, embedder string, texts map[string]string, vectors map[string][]float32) error {
	if len(texts) == 0 {
		return nil
	}
	revision, err := p.Revise(ctx)
	if err != nil {
		return err
	}

	return db.ExecEach(ctx, p, "save lesson vectors", `UPDATE patterns SET embedder = $3, embedded = $4, embedding = $5, touched = $6 WHERE project = $1 AND id = $2`,
		model.SortedKeys(texts), func(id string) []any {
			return []any{id, embedder, texts[id], pgvector.NewVector(vectors[texts[id]]), revision}
		})
}

// vote stores feedback, and returns all votes on the lesson.
func vote(ctx context.Context, p *db.Project, lessonID string, f wire.Feedback) (wire.Votes, error) {
	var votes wire.Votes
	err := p.Exec(ctx, "save the feedback", `
		INSERT INTO feedback VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (project, pattern_id, voter, person, task_id)
		DO UPDATE SET helpful = excluded.helpful, comment = excluded.comment, created_at = now()`,
		lessonID, f.AgentID+f.Person, f.Person != "", f.TaskID, f.Helpful, f.Comment)
	if err != nil {
		return votes, err
	}

	err = p.Row(ctx, "save the feedback", `
		SELECT count(*) FILTER (WHERE NOT person AND helpful), count(*) FILTER (WHERE NOT person AND NOT helpful),
			count(*) FILTER (WHERE person AND helpful), count(*) FILTER (WHERE person AND NOT helpful)
		FROM feedback WHERE project = $1 AND pattern_id = $2`, lessonID).
		Scan(&votes.AgentsFor, &votes.AgentsAgainst, &votes.PeopleFor, &votes.PeopleAgainst)
	return votes, err
}

// NoteCitedRuns keeps the id and the task of each run that is older than some days and that a lesson cites.
// After the run has been swept, `forget` can then still find the lessons that came from it.
func NoteCitedRuns(ctx context.Context, p *db.Project, days int) error {
	return p.Exec(ctx, "note the runs that lessons cite", `
		INSERT INTO swept_runs
		SELECT project, id, coalesce(body->>'taskId', '') FROM experiences
		WHERE project = $1 AND $2 > 0 AND received_at < now() - make_interval(days => $2) AND id IN (
			SELECT cited #>> '{}' FROM (SELECT lesson FROM patterns WHERE project = $1 UNION ALL SELECT lesson FROM pattern_versions WHERE project = $1) l,
				jsonb_path_query(lesson, 'lax $.supportingExperiences[*]') AS cited)
		ON CONFLICT DO NOTHING`, days)
}
