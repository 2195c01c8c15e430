package run

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Tally counts runs in, and counts out what was stored under their ids before. Call it before SaveRuns, under the project's lock.
func Tally(ctx context.Context, p *db.Project, runs []*model.Run, amended []string) error {
	replaced, err := db.Collect(ctx, p, "count the runs by day", pgx.RowTo[*model.Run], `SELECT features FROM runs WHERE project = $1 AND id = ANY($2)`, amended)
	if err != nil {
		return err
	}

	sums := map[model.Tally]model.Sums{}
	for sign, some := range map[float64][]*model.Run{1: runs, -1: replaced} {
		for _, run := range model.Filter(some, func(run *model.Run) bool { return !run.IsOwn() }) {
			key := model.Tally{Night: run.Night, Day: run.Time.Truncate(24 * time.Hour), Agent: run.Agent, TaskType: run.TaskType}
			sums[key] = sums[key].Plus(model.SumsOf(run), sign)
		}
	}

	return db.ExecEach(ctx, p, "count the runs by day", `
		INSERT INTO tallies AS old VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (project, night, day, agent_type, task_type) DO UPDATE
		SET sums = ARRAY(SELECT coalesce(a, 0) + b FROM unnest(old.sums, excluded.sums) AS s(a, b))`,
		slices.Collect(maps.Keys(sums)), func(t model.Tally) []any { return []any{t.Night, t.Day, t.Agent, t.TaskType, sums[t]} })
}

// notFuture keeps runs from a wrong clock out of the figures until their day comes.
const notFuture = `day <= (now() AT TIME ZONE 'UTC')::date`

func queryTallies(ctx context.Context, p *db.Project, condition string, arg any) ([]model.Tally, error) {
	return db.Collect(ctx, p, "read tallies", func(row pgx.CollectableRow) (t model.Tally, err error) {
		var sums []float64
		err = row.Scan(&t.Night, &t.Day, &t.Agent, &t.TaskType, &sums)
		copy(t.Sums[:], sums)
		return t, err
	}, `SELECT night, day, agent_type, task_type, sums FROM tallies WHERE project = $1 AND `+notFuture+` AND `+condition, arg)
}

// TalliesFrom returns the tallies of a time's day and those after it.
func TalliesFrom(ctx context.Context, p *db.Project, from time.Time) ([]model.Tally, error) {
	return queryTallies(ctx, p, `day >= $2`, from.UTC())
}

// LatestTallies returns those of the latest nights.
func LatestTallies(ctx context.Context, p *db.Project, nights int) ([]model.Tally, error) {
	return queryTallies(ctx, p, `night > (SELECT max(night) FROM tallies WHERE project = $1) - $2`, nights)
}
