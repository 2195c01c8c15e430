package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/routing"
)

// SaveRoute records a decision. Like a recall, it does not wait for the disk.
// It makes no project, and is kept all the same, since the run that quotes it may be the project's first.
func (p *Project) SaveRoute(ctx context.Context, r wire.Route) error {
	return p.exec(ctx, `
		INSERT INTO routes (project, id, task_type, agent_type, explored, critical, weight, scores, created_at)
		SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9 FROM set_config('synchronous_commit', 'off', true)`,
		r.RouteID, r.TaskType, r.AgentType, r.Explored, r.Critical, r.Scores[0].Weight, r.Scores, r.CreatedAt)
}

// SweepStrayRoutes deletes the decisions for names that have not become a project within a week.
func (s *Store) SweepStrayRoutes(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `
		DELETE FROM routes r WHERE created_at < now() - interval '7 days' AND NOT EXISTS (SELECT FROM projects WHERE project = r.project)`)
	return err
}

// Routes lists decisions.
func (p *Project) Routes(ctx context.Context, w Window) (wire.Page[wire.Route], error) {
	return page[wire.Route](ctx, p, w, `
		SELECT seq, json_build_object('routeId', id, 'taskType', task_type, 'agentType', agent_type, 'explored', explored,
			'critical', critical, 'scores', scores, 'createdAt', created_at, 'outcome', CASE WHEN run_id <> '' THEN
				json_build_object('runId', run_id, 'agentType', ran_by, 'reward', reward, 'costUsd', cost) END)
		FROM routes WHERE project = $1`)
}

// openRoute is a route with what has been counted of it so far.
type openRoute struct {
	ID, TaskType, RunID, RanBy string
	Reward, Cost               *float64
}

// sample is one outcome for a running mean. If it corrects an earlier one, it is no new visit.
type sample struct {
	wire.QValue
	earlier *float64
}

// SettleRoutes gives routes the outcomes of the runs that quote them, and moves their Q-values.
// Only a route's first run counts, and once, however often it is settled; a corrected outcome replaces the earlier one.
func (p *Project) SettleRoutes(ctx context.Context, runs []*model.Run) error {
	runs = model.Filter(runs, func(r *model.Run) bool { return r.RouteID != "" })
	if len(runs) == 0 {
		return nil
	}

	return p.transact(ctx, func(tx *Project) error {
		routes, err := collect(ctx, tx, pgx.RowToStructByPos[openRoute], `
			SELECT id, task_type, run_id, ran_by, reward, cost FROM routes WHERE project = $1 AND id = ANY($2) ORDER BY id FOR UPDATE`,
			column(runs, func(r *model.Run) string { return r.RouteID }))
		if err != nil {
			return err
		}

		settled, samples := settle(routes, model.GroupBy(runs, func(r *model.Run) string { return r.RouteID }))
		err = execEach(ctx, tx, `UPDATE routes SET run_id = $3, ran_by = $4, reward = $5, cost = $6 WHERE project = $1 AND id = $2`,
			settled, func(r openRoute) []any { return []any{r.ID, r.RunID, r.RanBy, r.Reward, r.Cost} })
		if err != nil {
			return err
		}

		// In order of key, so that two batches cannot deadlock.
		slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(qKey(a.QValue), qKey(b.QValue)) })
		return execEach(ctx, tx, `
			INSERT INTO q_values AS old (project, key, `+qColumns+`) VALUES ($1, $2, $3, '', $4, $5, $6::float8, 1, $6)
			ON CONFLICT (project, key) DO UPDATE SET visits = old.visits + ($7::float8 IS NULL)::int, last_reward = $6, updated_at = now(),
				-- As numeric, since a float that decays towards 0 ends in an underflow error.
				value = round(old.value::numeric + ($6 - coalesce($7, old.value))::numeric / least($8, greatest(1, old.visits + ($7 IS NULL)::int)), 12)`,
			samples, func(s sample) []any {
				return []any{qKey(s.QValue), s.Algorithm, s.State, s.Action, s.Value, s.earlier, routing.Memory}
			})
	})
}

func settle(routes []openRoute, quotedBy map[string][]*model.Run) (settled []openRoute, samples []sample) {
	for _, route := range routes {
		before := route
		count := func(algorithm string, counted **float64, value *float64) {
			if value != nil && (*counted == nil || **counted != *value) {
				samples = append(samples, sample{wire.QValue{Algorithm: algorithm, State: route.TaskType, Action: route.RanBy, Value: *value}, *counted})
				*counted = value
			}
		}

		for _, run := range quotedBy[route.ID] {
			route.RunID = cmp.Or(route.RunID, run.ID)
			if route.RunID == run.ID {
				route.RanBy = cmp.Or(route.RanBy, run.Agent)
				count(routing.Rewards, &route.Reward, run.Score)
				count(routing.Costs, &route.Cost, run.Cost)
			}
		}

		if route != before {
			settled = append(settled, route)
		}
	}
	return settled, samples
}

// SaveRouteHistory replaces what the router knows of the runs that it did not assign. Call it under the project's lock.
func (p *Project) SaveRouteHistory(ctx context.Context, values []wire.QValue) error {
	err := p.exec(ctx, `DELETE FROM q_values WHERE project = $1 AND algorithm IN ($2, $3) AND key <> ALL($4)`,
		routing.PastRewards, routing.PastCosts, column(values, qKey))
	if err != nil {
		return err
	}

	_, err = p.SaveQValues(ctx, values, false)
	return err
}

// HandOffs returns the hand-off graph as the last cycle found it.
func (p *Project) HandOffs(ctx context.Context) (graph wire.HandOffs, err error) {
	err = p.row(ctx, `SELECT coalesce((SELECT hand_offs FROM projects WHERE project = $1), '{}')`).Scan(&graph)
	return graph, err
}

// SaveHandOffs stores it. Call it under the project's lock.
func (p *Project) SaveHandOffs(ctx context.Context, graph wire.HandOffs) error {
	return p.exec(ctx, `UPDATE projects SET hand_offs = $2 WHERE project = $1`, graph)
}
