package serving

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Recall is the record of one call for advice.
type Recall struct {
	ID, TaskID, Agent string
	// Occasion counts the earlier times that the task id was worked on and finished.
	Occasion int
	Draws    []model.Draw
	// Advised lists what the served lessons mentioned.
	Advised []string
}

// saveRecall records a recall. It does not wait for the disk: a crash of PostgreSQL may cost a trial its last few tasks,
// from both arms alike, and storing the run that quotes a recall makes that recall durable too.
// A project that does not exist has no lessons to try, so its recalls are not kept.
func saveRecall(ctx context.Context, p *db.Project, r Recall) error {
	return p.Exec(ctx, "save recall", `
		INSERT INTO recalls (project, id, task_id, agent_type, draws, advised, occasion)
		SELECT $1, $2, $3, $4, $5, $6, $7 FROM set_config('synchronous_commit', 'off', true) WHERE `+db.ProjectExists,
		r.ID, r.TaskID, r.Agent, model.NotNil(r.Draws), model.NotNil(r.Advised), r.Occasion)
}

// quoteRecalls notes that runs have come back for recalls, and returns those that exist, oldest first.
func quoteRecalls(ctx context.Context, p *db.Project, ids []string) ([]Recall, error) {
	return db.Collect(ctx, p, "quote recalls", pgx.RowToStructByPos[Recall], `
		WITH quoted AS (UPDATE recalls SET quoted = true WHERE project = $1 AND id = ANY($2) RETURNING *)
		SELECT id, task_id, agent_type, occasion, draws, advised FROM quoted ORDER BY created_at, id`, ids)
}

// Occasion is the latest time that a task id was worked on.
type Occasion struct {
	Number int
	// Draws holds the first draw that it got for each lesson.
	Draws []model.Draw
	// TakenIn is set once a cycle has taken in one of its runs.
	TakenIn  bool
	LastCall time.Time
}

// latestOccasion returns what recalls have drawn for a task id. It is zero for a new one.
func latestOccasion(ctx context.Context, p *db.Project, taskID string) (o Occasion, err error) {
	err = p.Row(ctx, "read latest occasion", `
		WITH own AS NOT MATERIALIZED (SELECT * FROM recalls WHERE project = $1 AND task_id = $2 AND task_id <> '' AND draws <> '[]'),
		latest AS (SELECT * FROM own WHERE occasion = (SELECT max(occasion) FROM own))
		SELECT coalesce(max(occasion), 0), coalesce(bool_or(quoted), false), coalesce(max(created_at), now()),
			(SELECT json_agg(draw) FROM (
				SELECT DISTINCT ON (draw->>'pattern') draw FROM latest, jsonb_array_elements(draws) AS draw
				ORDER BY draw->>'pattern', created_at) first)
		FROM latest`, taskID).Scan(&o.Number, &o.TakenIn, &o.LastCall, &o.Draws)
	return o, err
}

// SaveObservations stores how trials' runs ended. A run that is amended keeps its night and its draw.
func SaveObservations(ctx context.Context, p *db.Project, all []model.Observation) error {
	type o = model.Observation
	return p.Exec(ctx, "save observations", `
		INSERT INTO observations (project, pattern_id, run_id, task, agent_type, task_type, night, served, chance, measures, known)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::int[], $8::bool[], $9::float8[], $10::json[], $11::text[])
		ON CONFLICT (project, pattern_id, run_id) DO UPDATE SET measures = excluded.measures`,
		db.Column(all, func(o o) string { return o.PatternID }), db.Column(all, func(o o) string { return o.RunID }),
		db.Column(all, func(o o) string { return o.Task }), db.Column(all, func(o o) string { return o.Agent }),
		db.Column(all, func(o o) string { return o.TaskType }), db.Column(all, func(o o) int { return o.Night }),
		db.Column(all, func(o o) bool { return o.Served }), db.Column(all, func(o o) float64 { return o.Chance }),
		db.Column(all, func(o o) map[model.Metric]float64 { return o.Measures }),
		db.Column(all, func(o o) string { return strings.Join(o.Known, " ") }))
}

func queryObservations(ctx context.Context, p *db.Project, condition string, limit int, args ...any) ([]model.Observation, error) {
	return db.Collect(ctx, p, "read observations", func(row pgx.CollectableRow) (o model.Observation, err error) {
		var known string
		err = row.Scan(&o.PatternID, &o.RunID, &o.Task, &o.Agent, &o.TaskType, &o.Night, &o.Served, &o.Chance, &o.Measures, &known, &o.Time)
		o.Known = strings.Fields(known)
		return o, err
	}, `
		SELECT pattern_id, run_id, task, agent_type, task_type, night, served, chance, measures, known, created_at FROM (
			SELECT * FROM observations WHERE project = $1 AND `+condition+` ORDER BY seq DESC LIMIT $2) latest
		ORDER BY seq`, append([]any{limit}, args...)...)
}

// Observations returns a lesson's latest observations from a night on, oldest first.
func Observations(ctx context.Context, p *db.Project, lessonID string, since, limit int) ([]model.Observation, error) {
	return queryObservations(ctx, p, `pattern_id = $3 AND night >= $4`, limit, lessonID, since)
}

// ObservationsFrom returns all lessons' latest observations from a time on, oldest first.
func ObservationsFrom(ctx context.Context, p *db.Project, from time.Time, limit int) ([]model.Observation, error) {
	return queryObservations(ctx, p, `created_at >= $3`, limit, from)
}

// Observed returns the ids of the lessons that have observations.
func Observed(ctx context.Context, p *db.Project) (ids map[string]bool, err error) {
	err = p.Row(ctx, "list the lessons with observations", `
		SELECT json_object_agg(id, true) FROM patterns p
		WHERE project = $1 AND EXISTS (SELECT FROM observations WHERE project = $1 AND pattern_id = p.id LIMIT 1 OFFSET 0)`).Scan(&ids)
	return ids, err
}
