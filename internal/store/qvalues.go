package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	qColumns = `algorithm, agent, state, action, value, visits, last_reward`
	qJSON    = `json_build_object('algorithm', algorithm, 'agent', agent, 'state', state, 'action', action,
		'value', value, 'visits', visits, 'lastReward', last_reward)`
	qMatches = `project = $1 AND $3 IN ('', algorithm) AND $4 IN ('', agent) AND $5 IN ('', state) AND $6 IN ('', action)`
)

func qKey(v wire.QValue) string { return model.Hash(v.Algorithm, v.Agent, v.State, v.Action) }

// QValues returns all the values of some algorithms.
func (p *Project) QValues(ctx context.Context, algorithms ...string) ([]wire.QValue, error) {
	return collect(ctx, p, pgx.RowToStructByPos[wire.QValue], `SELECT `+qColumns+` FROM q_values WHERE project = $1 AND algorithm = ANY($2)`, algorithms)
}

// QValuesAt returns some algorithms' values in some states.
func (p *Project) QValuesAt(ctx context.Context, states []string, algorithms ...string) ([]wire.QValue, error) {
	return collect(ctx, p, pgx.RowToStructByPos[wire.QValue], `
		SELECT `+qColumns+` FROM q_values
		WHERE project = $1 AND algorithm = ANY($2) AND md5(state) IN (SELECT md5(unnest($3::text[])))`, algorithms, states)
}

// QValuePage lists Q-values.
func (p *Project) QValuePage(ctx context.Context, w Window, f wire.QFilter) (wire.Page[wire.QValue], error) {
	return page[wire.QValue](ctx, p, w, `SELECT seq, `+qJSON+` FROM q_values WHERE `+qMatches, f.Algorithm, f.Agent, f.State, f.Action)
}

// TopActions returns the highest values.
func (p *Project) TopActions(ctx context.Context, limit int, f wire.QFilter) ([]wire.QValue, error) {
	return collect(ctx, p, pgx.RowToStructByPos[wire.QValue], `
		SELECT `+qColumns+` FROM q_values WHERE `+qMatches+` AND action <> '' ORDER BY value DESC, seq LIMIT $2`,
		limit, f.Algorithm, f.Agent, f.State, f.Action)
}

// SaveQValues stores values, and counts those that it changed. With keepSeasoned it leaves a value that has as many visits.
// Of values with one key, the last counts. Call it under the project's lock.
func (p *Project) SaveQValues(ctx context.Context, values []wire.QValue, keepSeasoned bool) (int, error) {
	type v = wire.QValue
	return p.affect(ctx, `
		INSERT INTO q_values AS old (project, key, `+qColumns+`)
		SELECT DISTINCT ON (key) $1, key, `+qColumns+`
		FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::float8[], $8::int[], $9::float8[])
			WITH ORDINALITY AS i(key, `+qColumns+`, place)
		ORDER BY key, place DESC
		ON CONFLICT (project, key) DO UPDATE
		SET value = excluded.value, visits = excluded.visits, last_reward = excluded.last_reward, updated_at = now()
		WHERE CASE WHEN $10 THEN old.visits < excluded.visits
			ELSE (old.value, old.visits, old.last_reward) <> (excluded.value, excluded.visits, excluded.last_reward) END`,
		column(values, qKey), column(values, func(v v) string { return v.Algorithm }), column(values, func(v v) string { return v.Agent }),
		column(values, func(v v) string { return v.State }), column(values, func(v v) string { return v.Action }),
		column(values, func(v v) float64 { return v.Value }), column(values, func(v v) int { return v.Visits }),
		column(values, func(v v) float64 { return v.LastReward }), keepSeasoned)
}
