package routing

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/qvalue"
)

// saveRoute records a decision. Like a recall, it does not wait for the disk.
// It makes no project, and is kept all the same, since the run that quotes it may be the project's first.
func saveRoute(ctx context.Context, p *db.Project, r wire.Route) error {
	return p.Exec(ctx, "save route", `
		INSERT INTO routes (project, id, task_type, agent_type, explored, critical, weight, scores, created_at)
		SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9 FROM set_config('synchronous_commit', 'off', true)`,
		r.RouteID, r.TaskType, r.AgentType, r.Explored, r.Critical, r.Scores[0].Weight, r.Scores, r.CreatedAt)
}

// sweepStrayRoutes deletes the decisions for names that have not become a project within a week.
func sweepStrayRoutes(ctx context.Context, pool *db.Pool) error {
	return pool.Exec(ctx, "sweep stray routes", `
		DELETE FROM routes r WHERE created_at < now() - interval '7 days' AND NOT EXISTS (SELECT FROM projects WHERE project = r.project)`)
}

// List lists decisions.
func List(ctx context.Context, p *db.Project, w db.Window) (wire.Page[wire.Route], error) {
	return db.Page[wire.Route](ctx, p, "read routes", w, `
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

// settle gives routes the outcomes of the runs that quote them, and moves their Q-values.
// Only a route's first run counts, and once, however often it is settled; a corrected outcome replaces the earlier one.
func settle(ctx context.Context, p *db.Project, runs []*model.Run) error {
	runs = model.Filter(runs, func(r *model.Run) bool { return r.RouteID != "" })
	if len(runs) == 0 {
		return nil
	}

	return p.Transact(ctx, func(tx *db.Project) error {
		routes, err := db.Collect(ctx, tx, "settle routes", pgx.RowToStructByPos[openRoute], `
			SELECT id, task_type, run_id, ran_by, reward, cost FROM routes WHERE project = $1 AND id = ANY($2) ORDER BY id FOR UPDATE`,
			db.Column(runs, func(r *model.Run) string { return r.RouteID }))
		if err != nil {
			return err
		}

		settled, samples := countOutcomes(routes, model.GroupBy(runs, func(r *model.Run) string { return r.RouteID }))
		err = db.ExecEach(ctx, tx, "settle routes", `UPDATE routes SET run_id = $3, ran_by = $4, reward = $5, cost = $6 WHERE project = $1 AND id = $2`,
			settled, func(r openRoute) []any { return []any{r.ID, r.RunID, r.RanBy, r.Reward, r.Cost} })
		if err != nil {
			return err
		}

		// In order of key, so that two batches cannot deadlock.
		slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(qvalue.Key(a.QValue), qvalue.Key(b.QValue)) })
		return db.ExecEach(ctx, tx, "settle routes", `
			INSERT INTO q_values AS old (project, key, `+qvalue.Columns+`) VALUES ($1, $2, $3, '', $4, $5, $6::float8, 1, $6)
			ON CONFLICT (project, key) DO UPDATE SET visits = old.visits + ($7::float8 IS NULL)::int, last_reward = $6, updated_at = now(),
				-- As numeric, since a float that decays towards 0 ends in an underflow error.
				value = round(old.value::numeric + ($6 - coalesce($7, old.value))::numeric / least($8, greatest(1, old.visits + ($7 IS NULL)::int)), 12)`,
			samples, func(s sample) []any {
				return []any{qvalue.Key(s.QValue), s.Algorithm, s.State, s.Action, s.Value, s.earlier, Memory}
			})
	})
}

func countOutcomes(routes []openRoute, quotedBy map[string][]*model.Run) (settled []openRoute, samples []sample) {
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
				count(qvalue.Rewards, &route.Reward, run.Score)
				count(qvalue.Costs, &route.Cost, run.Cost)
			}
		}

		if route != before {
			settled = append(settled, route)
		}
	}
	return settled, samples
}

// saveRouteHistory replaces what the router knows of the runs that it did not assign. Call it under the project's lock.
func saveRouteHistory(ctx context.Context, p *db.Project, values []wire.QValue) error {
	err := p.Exec(ctx, "save route history", `DELETE FROM q_values WHERE project = $1 AND algorithm IN ($2, $3) AND key <> ALL($4)`,
		qvalue.PastRewards, qvalue.PastCosts, db.Column(values, qvalue.Key))
	if err != nil {
		return err
	}

	_, err = qvalue.Save(ctx, p, values, false)
	return err
}

// loadHandOffs returns the hand-off graph as the last cycle found it.
func loadHandOffs(ctx context.Context, p *db.Project) (graph wire.HandOffs, err error) {
	err = p.Row(ctx, "read the hand-offs", `SELECT coalesce((SELECT hand_offs FROM projects WHERE project = $1), '{}')`).Scan(&graph)
	return graph, err
}

// saveHandOffs stores it. Call it under the project's lock.
func saveHandOffs(ctx context.Context, p *db.Project, graph wire.HandOffs) error {
	return p.Exec(ctx, "save the hand-offs", `UPDATE projects SET hand_offs = $2 WHERE project = $1`, graph)
}

// loadView sums the last seven days' routes.
func loadView(ctx context.Context, p *db.Project) (v wire.RoutingView, err error) {
	err = p.Row(ctx, "read routing view", `
		SELECT count(*) FILTER (WHERE NOT explored), count(*) FILTER (WHERE explored),
			avg(reward) FILTER (WHERE NOT explored), avg(reward) FILTER (WHERE explored), avg(CASE WHEN critical THEN 1 / $2::float8 ELSE 1 END), avg(weight)
		FROM routes WHERE project = $1 AND created_at > now() - interval '7 days'`, Damping).
		Scan(&v.Exploited, &v.Explored, &v.ExploitedReward, &v.ExploredReward, &v.Multiplier, &v.QWeight)
	if err == nil {
		v.HandOffs, err = loadHandOffs(ctx, p)
	}
	return v, err
}
