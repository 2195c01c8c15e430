package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Recall is the record of one call for advice.
type Recall struct {
	ID, TaskID, Agent string
	Draws             []model.Draw
	// Advised lists what the served patterns mentioned.
	Advised []string
}

// SaveRecall records a recall. It does not wait for the disk: a crash of PostgreSQL may cost a trial its last few tasks,
// from both arms alike, and storing the run that quotes a recall makes that recall durable too.
func (p *Project) SaveRecall(ctx context.Context, r Recall) error {
	return p.exec(ctx, `
		WITH project AS (`+ensureProject+`)
		INSERT INTO recalls SELECT $1, $2, $3, $4, $5, $6 FROM set_config('synchronous_commit', 'off', true)`,
		r.ID, r.TaskID, r.Agent, model.NotNil(r.Draws), model.NotNil(r.Advised))
}

// QuoteRecalls notes that runs have come back for recalls, and returns those that exist, oldest first.
func (p *Project) QuoteRecalls(ctx context.Context, ids []string) ([]Recall, error) {
	return collect(ctx, p, pgx.RowToStructByPos[Recall], `
		WITH quoted AS (UPDATE recalls SET quoted = true WHERE project = $1 AND id = ANY($2) RETURNING *)
		SELECT id, task_id, agent_type, draws, advised FROM quoted ORDER BY created_at, id`, ids)
}

// TaskDraws returns the first draw that a task got for each pattern.
func (p *Project) TaskDraws(ctx context.Context, taskID string) ([]model.Draw, error) {
	return collect(ctx, p, pgx.RowTo[model.Draw], `
		SELECT DISTINCT ON (draw->>'pattern') draw FROM recalls, jsonb_array_elements(draws) AS draw
		WHERE project = $1 AND task_id = $2 AND task_id <> '' ORDER BY draw->>'pattern', created_at`, taskID)
}

// SaveObservations stores how trials' runs ended. A run that is amended keeps its night and its draw.
func (p *Project) SaveObservations(ctx context.Context, all []model.Observation) error {
	type o = model.Observation
	return p.exec(ctx, `
		INSERT INTO observations (project, pattern_id, run_id, task, agent_type, task_type, night, served, chance, measures)
		SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::int[], $8::bool[], $9::float8[], $10::json[])
		ON CONFLICT (project, pattern_id, run_id) DO UPDATE SET measures = excluded.measures`,
		column(all, func(o o) string { return o.PatternID }), column(all, func(o o) string { return o.RunID }),
		column(all, func(o o) string { return o.Task }), column(all, func(o o) string { return o.Agent }),
		column(all, func(o o) string { return o.TaskType }), column(all, func(o o) int { return o.Night }),
		column(all, func(o o) bool { return o.Served }), column(all, func(o o) float64 { return o.Chance }),
		column(all, func(o o) map[model.Metric]float64 { return o.Measures }))
}

func (p *Project) observations(ctx context.Context, condition string, limit int, args ...any) ([]model.Observation, error) {
	return collect(ctx, p, func(row pgx.CollectableRow) (o model.Observation, err error) {
		err = row.Scan(&o.PatternID, &o.RunID, &o.Task, &o.Agent, &o.TaskType, &o.Night, &o.Served, &o.Chance, &o.Measures)
		return o, err
	}, `
		SELECT pattern_id, run_id, task, agent_type, task_type, night, served, chance, measures FROM (
			SELECT * FROM observations WHERE project = $1 AND `+condition+` ORDER BY seq DESC LIMIT $2) latest
		ORDER BY seq`, append([]any{limit}, args...)...)
}

// Observations returns a pattern's latest observations from a night on, oldest first.
func (p *Project) Observations(ctx context.Context, patternID string, since, limit int) ([]model.Observation, error) {
	return p.observations(ctx, `pattern_id = $3 AND night >= $4`, limit, patternID, since)
}

// ObservationsFrom returns all patterns' latest observations from a time on, oldest first.
func (p *Project) ObservationsFrom(ctx context.Context, from time.Time, limit int) ([]model.Observation, error) {
	return p.observations(ctx, `created_at >= $3`, limit, from)
}

// Observed returns the ids of the patterns that have observations.
func (p *Project) Observed(ctx context.Context) (ids map[string]bool, err error) {
	err = p.row(ctx, `
		SELECT json_object_agg(id, true) FROM patterns p
		WHERE project = $1 AND EXISTS (SELECT FROM observations WHERE project = $1 AND pattern_id = p.id LIMIT 1 OFFSET 0)`).Scan(&ids)
	return ids, err
}

// Vote stores feedback, and returns all votes on the pattern.
func (p *Project) Vote(ctx context.Context, patternID string, f client.Feedback) (client.Votes, error) {
	var votes client.Votes
	err := p.exec(ctx, `
		INSERT INTO feedback VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (project, pattern_id, voter, person, task_id)
		DO UPDATE SET helpful = excluded.helpful, comment = excluded.comment, created_at = now()`,
		patternID, f.AgentID+f.Person, f.Person != "", f.TaskID, f.Helpful, f.Comment)
	if err != nil {
		return votes, err
	}
	err = p.row(ctx, `
		SELECT count(*) FILTER (WHERE NOT person AND helpful), count(*) FILTER (WHERE NOT person AND NOT helpful),
			count(*) FILTER (WHERE person AND helpful), count(*) FILTER (WHERE person AND NOT helpful)
		FROM feedback WHERE project = $1 AND pattern_id = $2`, patternID).
		Scan(&votes.AgentsFor, &votes.AgentsAgainst, &votes.PeopleFor, &votes.PeopleAgainst)
	return votes, err
}
