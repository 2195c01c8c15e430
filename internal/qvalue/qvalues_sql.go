package qvalue

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// Columns are those of a wire.QValue, in its order.
	Columns = `algorithm, agent, state, action, value, visits, last_reward`
	qJSON   = `json_build_object('algorithm', algorithm, 'agent', agent, 'state', state, 'action', action,
		'value', value, 'visits', visits, 'lastReward', last_reward)`
	qMatches = `project = $1 AND $3 IN ('', algorithm) AND $4 IN ('', agent) AND $5 IN ('', state) AND $6 IN ('', action)`
)

// Key identifies a value by its algorithm, agent, state and action.
func Key(v wire.QValue) string { return model.Hash(v.Algorithm, v.Agent, v.State, v.Action) }

// All returns all the values of some algorithms.
func All(ctx context.Context, p *db.Project, algorithms ...string) ([]wire.QValue, error) {
	return db.Collect(ctx, p, "read Q-values", pgx.RowToStructByPos[wire.QValue], `SELECT `+Columns+` FROM q_values WHERE project = $1 AND algorithm = ANY($2)`, algorithms)
}

// At returns some algorithms' values in some states.
func At(ctx context.Context, p *db.Project, states []string, algorithms ...string) ([]wire.QValue, error) {
	return db.Collect(ctx, p, "read Q-values", pgx.RowToStructByPos[wire.QValue], `
		SELECT `+Columns+` FROM q_values
		WHERE project = $1 AND algorithm = ANY($2) AND md5(state) IN (SELECT md5(unnest($3::text[])))`, algorithms, states)
}

// List lists Q-values.
func List(ctx context.Context, p *db.Project, w db.Window, f wire.QFilter) (wire.Page[wire.QValue], error) {
	return db.Page[wire.QValue](ctx, p, "list Q-values", w, `SELECT seq, `+qJSON+` FROM q_values WHERE `+qMatches, f.Algorithm, f.Agent, f.State, f.Action)
}

// topActions returns the highest values.
func topActions(ctx context.Context, p *db.Project, limit int, f wire.QFilter) ([]wire.QValue, error) {
	return db.Collect(ctx, p, "read top actions", pgx.RowToStructByPos[wire.QValue], `
		SELECT `+Columns+` FROM q_values WHERE `+qMatches+` AND action <> '' ORDER BY value DESC, seq LIMIT $2`,
		limit, f.Algorithm, f.Agent, f.State, f.Action)
}

// Save stores values, and counts those that it changed. With keepSeasoned it leaves a value that has as many visits.
// Of values with one key, the last counts. Call it under the project's lock.
func Save(ctx context.Context, p *db.Project, values []wire.QValue, keepSeasoned bool) (int, error) {
	type v = wire.QValue
	return p.Affect(ctx, "save Q-values", `
		INSERT INTO q_values AS old (project, key, `+Columns+`)
		SELECT DISTINCT ON (key) $1, key, `+Columns+`
		FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::float8[], $8::int[], $9::float8[])
			WITH ORDINALITY AS i(key, `+Columns+`, place)
		ORDER BY key, place DESC
		ON CONFLICT (project, key) DO UPDATE
		SET value = excluded.value, visits = excluded.visits, last_reward = excluded.last_reward, updated_at = now()
		WHERE CASE WHEN $10 THEN old.visits < excluded.visits
			ELSE (old.value, old.visits, old.last_reward) <> (excluded.value, excluded.visits, excluded.last_reward) END`,
		db.Column(values, Key), db.Column(values, func(v v) string { return v.Algorithm }), db.Column(values, func(v v) string { return v.Agent }),
		db.Column(values, func(v v) string { return v.State }), db.Column(values, func(v v) string { return v.Action }),
		db.Column(values, func(v v) float64 { return v.Value }), db.Column(values, func(v v) int { return v.Visits }),
		db.Column(values, func(v v) float64 { return v.LastReward }), keepSeasoned)
}
