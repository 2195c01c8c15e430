package rehearsal

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// runsNear returns the runs that may have taught a lesson on some scenarios: those that it names, those of the scenarios' tasks,
// and those that wrote one of their files.
func runsNear(ctx context.Context, p *db.Project, ids, tasks, files []string) (runs []*model.Run, err error) {
	err = p.Row(ctx, "read the runs that taught the lesson", `
		SELECT json_agg(features) FROM (SELECT features FROM runs
			WHERE project = $1 AND (id = ANY($2) OR features->>'task' = ANY($3) OR jsonb_path_query_array(features::jsonb, '$.steps[*].wrote[*]') ?| $4)
			ORDER BY id = ANY($2) DESC, ordinal DESC LIMIT 5000) r`, model.NotNil(ids), model.NotNil(tasks), model.NotNil(files)).Scan(&runs)
	return runs, err
}

const rehearsalJSON = `result || jsonb_strip_nulls(jsonb_build_object('id', id, 'request', request, 'subject', subject, 'status', status, 'reason', reason,
	'on', script->'on', 'agent', script->'agent', 'taught', script->'taught', 'createdAt', created_at, 'endedAt', ended_at))`

// load returns one rehearsal with its pairs.
func load(ctx context.Context, p *db.Project, id string) (wire.Rehearsal, error) {
	return db.One[wire.Rehearsal](ctx, p, "rehearsal", `
		SELECT `+rehearsalJSON+` || jsonb_build_object('results', pairs) FROM rehearsals WHERE project = $1 AND id = $2`, id)
}

// List lists the rehearsals of one lesson or, given "", all of them.
func List(ctx context.Context, p *db.Project, w db.Window, lessonID string) (wire.Page[wire.Rehearsal], error) {
	return db.Page[wire.Rehearsal](ctx, p, "read rehearsals", w, `SELECT seq, `+rehearsalJSON+` FROM rehearsals WHERE project = $1 AND $3 IN ('', pattern_id)`, lessonID)
}

// rehearsalsEndedSince lists the latest rehearsals that ended after a time.
func rehearsalsEndedSince(ctx context.Context, p *db.Project, since time.Time, limit int) ([]wire.Rehearsal, error) {
	return db.Collect(ctx, p, "read the latest rehearsals", pgx.RowTo[wire.Rehearsal], `
		SELECT `+rehearsalJSON+` FROM rehearsals WHERE project = $1 AND ended_at > $2 ORDER BY ended_at DESC LIMIT $3`, since, limit)
}

// open marks the latest rehearsal of a subject as running again if it is unfinished, and otherwise lists a new one
// under the given id. It returns the id, and whether the caller must now start its workflow, which is not so if it was running.
func open(ctx context.Context, p *db.Project, newID string, r wire.RehearsalRequest, subject string) (id string, opened bool, err error) {
	err = p.Transact(ctx, func(tx *db.Project) error {
		if err := tx.Exec(ctx, "open rehearsal", `SELECT pg_advisory_xact_lock(hashtext('nightlearn rehearsals ' || $1))`); err != nil {
			return err
		}

		var status wire.RehearsalStatus
		err := tx.Row(ctx, "open rehearsal", `
			SELECT id, status FROM rehearsals WHERE project = $1 AND pattern_id = $2 AND coalesce(request->>'file', '') = $3
				AND (status = 'running' OR $4 IN ('', coalesce(script->>'on', $4)))
			ORDER BY status = 'running' DESC, seq DESC LIMIT 1`, r.PatternID, r.File, r.On).Scan(&id, &status)
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}

		opened = status != wire.RehearsalRunning
		switch {
		case !opened:
			return nil
		case id != "" && status != wire.RehearsalCompleted && !r.Anew:
			return tx.Exec(ctx, "open rehearsal", `
				UPDATE rehearsals SET status = 'running', reason = '', request = $3, subject = $4, resumed_at = now(), ended_at = NULL
				WHERE project = $1 AND id = $2`, id, r, subject)
		default:
			id = newID
			return tx.Exec(ctx, "open rehearsal", `
				WITH project AS (`+db.EnsureProject+`)
				INSERT INTO rehearsals (project, id, pattern_id, request, subject) VALUES ($1, $2, $3, $4, $5)`, id, r.PatternID, r, subject)
		}
	})
	return id, opened, err
}

// runningRehearsals returns the ids of those that have been marked as running for at least some time.
func runningRehearsals(ctx context.Context, p *db.Project, age time.Duration) ([]string, error) {
	return db.Collect(ctx, p, "read running rehearsals", pgx.RowTo[string], `
		SELECT id FROM rehearsals WHERE project = $1 AND status = 'running' AND resumed_at <= now() - $2::interval`, age)
}

// loadScript returns what a rehearsal fixed when it began. It is empty before that.
func loadScript(ctx context.Context, p *db.Project, id string) (Script, error) {
	return db.One[Script](ctx, p, "rehearsal", `SELECT script FROM rehearsals WHERE project = $1 AND id = $2`, id)
}

// saveScript stores a rehearsal's script. If its key has changed, the earlier pairs are dropped.
func saveScript(ctx context.Context, p *db.Project, id string, script Script) error {
	return p.Exec(ctx, "save script", `
		UPDATE rehearsals SET script = $3, pairs = CASE WHEN script->>'key' = $4 THEN pairs ELSE '[]' END
		WHERE project = $1 AND id = $2`, id, script, script.Key)
}

// addPair adds a pair to a rehearsal, unless it has one of that number.
func addPair(ctx context.Context, p *db.Project, id string, pair wire.Pair) error {
	return p.Exec(ctx, "add pair", `
		UPDATE rehearsals SET pairs = pairs || jsonb_build_array($3::jsonb)
		WHERE project = $1 AND id = $2 AND NOT pairs @> jsonb_build_array(jsonb_build_object('number', $4::int))`, id, pair, pair.Number)
}

// saveRehearsalResult stores what a rehearsal's pairs show so far.
func saveRehearsalResult(ctx context.Context, p *db.Project, id string, result wire.RehearsalResult) error {
	return p.Exec(ctx, "save rehearsal result", `UPDATE rehearsals SET result = $3 WHERE project = $1 AND id = $2`, id, result)
}

// end ends a rehearsal that is running, and reports whether it was.
func end(ctx context.Context, p *db.Project, id string, status wire.RehearsalStatus, reason string) (bool, error) {
	rows, err := p.Affect(ctx, "end rehearsal", `
		UPDATE rehearsals SET status = $3, reason = $4, ended_at = now() WHERE project = $1 AND id = $2 AND status = 'running'`, id, status, reason)
	return rows > 0, err
}

// latestRehearsals returns, by lesson, the status of its latest rehearsal. A failure counts only for some time.
func latestRehearsals(ctx context.Context, p *db.Project, failuresSince time.Time) (statuses map[string]wire.RehearsalStatus, err error) {
	err = p.Row(ctx, "read latest rehearsals", `
		SELECT json_object_agg(pattern_id, status) FROM (
			SELECT DISTINCT ON (pattern_id) * FROM rehearsals WHERE project = $1 ORDER BY pattern_id, seq DESC) r
		WHERE status IN ('running', 'stopped') OR ended_at > $2`, failuresSince).Scan(&statuses)
	return statuses, err
}

// Scenarios returns, by commit, those that have been tried with a recipe.
func Scenarios(ctx context.Context, p *db.Project, recipe string) (scenarios map[string]wire.Scenario, err error) {
	err = p.Row(ctx, "read scenarios", `SELECT json_object_agg(commit, scenario) FROM scenarios WHERE project = $1 AND recipe = $2`, recipe).Scan(&scenarios)
	return scenarios, err
}

// saveScenario stores what trying a commit showed.
func saveScenario(ctx context.Context, p *db.Project, recipe string, scenario wire.Scenario) error {
	return p.Exec(ctx, "save scenario", `
		WITH project AS (`+db.EnsureProject+`)
		INSERT INTO scenarios (project, recipe, commit, scenario) VALUES ($1, $2, $3, $4)
		ON CONFLICT (project, recipe, commit) DO UPDATE SET scenario = excluded.scenario, created_at = now()`, recipe, scenario.Commit, scenario)
}

// InUse reports whether a project has rehearsed anything.
func InUse(ctx context.Context, p *db.Project) (bool, error) { return p.HasRows(ctx, "rehearsals") }
