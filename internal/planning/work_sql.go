package planning

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
)

// Branches lists the branches that pursuits have left.
func Branches(ctx context.Context, p *db.Project, w db.Window) (wire.Page[wire.Branch], error) {
	return db.Page[wire.Branch](ctx, p, "read branches", w, `SELECT seq, branch FROM pursuits WHERE project = $1 AND branch IS NOT NULL`)
}

// branchesSince lists the latest branches that were made after a time.
func branchesSince(ctx context.Context, p *db.Project, since time.Time, limit int) ([]wire.Branch, error) {
	return db.Collect(ctx, p, "read the latest branches", pgx.RowTo[wire.Branch], `
		SELECT branch FROM pursuits WHERE project = $1 AND (branch->>'createdAt')::timestamptz > $2 ORDER BY seq DESC LIMIT $3`, since, limit)
}

// branchesFrom returns the names of the branches that reach a goal from a commit.
func branchesFrom(ctx context.Context, p *db.Project, base, goal string) ([]string, error) {
	return db.Collect(ctx, p, "read the branches of a commit", pgx.RowTo[string], `
		SELECT branch->>'name' FROM pursuits WHERE project = $1 AND branch->>'base' = $2 AND branch->>'goal' = $3
			AND NOT branch ? 'unfinished' ORDER BY seq DESC`, base, goal)
}

// saveBranch records a pursuit's branch.
func saveBranch(ctx context.Context, p *db.Project, id string, branch wire.Branch) error {
	return p.Exec(ctx, "save branch", `UPDATE pursuits SET branch = $3 WHERE project = $1 AND id = $2`, id, branch)
}

// PursuitWork is what a pursuit's activities pass to one another, and is too large for its workflow.
type PursuitWork struct {
	// Base is the commit that its copy starts from. It is empty if the pursuit works in place.
	Base string `json:"base,omitempty"`
	// First is what was measured at the start, and Census how demanding the tests then were.
	First  wire.Facts    `json:"first,omitempty"`
	Census *guard.Census `json:"census,omitempty"`
	// Findings are what the failing sensors last printed.
	Findings string `json:"findings,omitempty"`
	// Abilities are the worker's, for a server that cannot read its file.
	Abilities *Abilities `json:"abilities,omitempty"`
}

// Abilities say what a worker can do for a project.
type Abilities struct {
	// Actions have an executor, and Facts a sensor.
	Actions []string `json:"actions"`
	Facts   []string `json:"facts"`
	// Assumed are taken to hold, since nothing measures them.
	Assumed wire.Facts `json:"assumed,omitempty"`
}

// loadWork returns a pursuit's.
func loadWork(ctx context.Context, p *db.Project, id string) (PursuitWork, error) {
	return db.One[PursuitWork](ctx, p, "pursuit", `SELECT work FROM pursuits WHERE project = $1 AND id = $2`, id)
}

// saveWork stores it.
func saveWork(ctx context.Context, p *db.Project, id string, work PursuitWork) error {
	return p.Exec(ctx, "save pursuit work", `UPDATE pursuits SET work = $3 WHERE project = $1 AND id = $2`, id, work)
}

// ownState is what a pursuit knows of the project's own folder. What it reached in a copy is not that folder's state.
const ownState = `CASE WHEN work ? 'base' THEN coalesce(work->'first', '{}') ELSE state END`

// lastMeasured returns the latest state of the project's own folder, and the worker's abilities then, if it recorded them.
func lastMeasured(ctx context.Context, p *db.Project) (state wire.Facts, abilities *Abilities, err error) {
	err = p.Row(ctx, "read the last measured state", `
		SELECT `+ownState+`, work->'abilities' FROM pursuits
		WHERE project = $1 AND (work ? 'abilities' OR state <> '{}') ORDER BY seq DESC LIMIT 1`).Scan(&state, &abilities)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil, nil
	}
	return state, abilities, err
}

// loadPatch returns the changes that a pursuit has made in its copy.
func loadPatch(ctx context.Context, p *db.Project, id string) ([]byte, error) {
	return db.One[[]byte](ctx, p, "pursuit", `SELECT patch FROM pursuits WHERE project = $1 AND id = $2`, id)
}

// savePatch replaces them.
func savePatch(ctx context.Context, p *db.Project, id string, patch []byte) error {
	return p.Exec(ctx, "save pursuit patch", `UPDATE pursuits SET patch = $3 WHERE project = $1 AND id = $2`, id, patch)
}

// dropPatches deletes the source text that a pursuit and its runs hold, once it has ended.
func dropPatches(ctx context.Context, p *db.Project, id string) error {
	return p.Exec(ctx, "drop patches", `
		WITH runs AS (UPDATE agent_runs SET patch = NULL WHERE project = $1 AND owner = $2 AND patch IS NOT NULL)
		UPDATE pursuits SET patch = NULL, work = work - 'census' WHERE project = $1 AND id = $2`, id)
}

// pursuitsInCopies returns the ids of the open pursuits that work in a copy.
func pursuitsInCopies(ctx context.Context, p *db.Project) ([]string, error) {
	return db.Collect(ctx, p, "read pursuits in copies", pgx.RowTo[string], `SELECT id FROM pursuits WHERE project = $1 AND work ? 'base' AND `+pursuitOpen)
}

// claimFolder gives a pursuit a folder until it ends. If an open pursuit of any project has that folder, it returns that one's id,
// and gives this one the wait as its reason.
func claimFolder(ctx context.Context, p *db.Project, id, folder string) (holder string, err error) {
	err = p.Transact(ctx, func(tx *db.Project) error {
		if err := tx.Global().Exec(ctx, "wait for a turn", `SELECT pg_advisory_xact_lock(hashtext('nightlearn folder ' || $1))`, folder); err != nil {
			return err
		}

		return tx.Row(ctx, "take folder", `
			WITH other AS (SELECT min(id) AS holder FROM pursuits WHERE folder = $3 AND `+pursuitOpen+` AND (project, id) <> ($1, $2))
			UPDATE pursuits SET folder = CASE WHEN holder IS NULL THEN $3 ELSE '' END,
				reason = coalesce('waiting for pursuit ' || holder || ', which works in the same folder', '')
			FROM other WHERE project = $1 AND id = $2 RETURNING coalesce(holder, '')`, id, folder).Scan(&holder)
	})
	return holder, err
}

// leaveFolder lets other pursuits have this one's folder.
func leaveFolder(ctx context.Context, p *db.Project, id string) error {
	return p.Exec(ctx, "leave folder", `UPDATE pursuits SET folder = '' WHERE project = $1 AND id = $2`, id)
}

// loadWorld returns the latest state that a pursuit measured in the project's own folder, and not in a copy of it.
func loadWorld(ctx context.Context, p *db.Project) (world wire.World, err error) {
	err = p.Row(ctx, "read world", `
		SELECT coalesce((
			SELECT json_build_object('state', own.state, 'pursuitId', id, 'startedAt', created_at)
			FROM pursuits, LATERAL (SELECT `+ownState+` AS state) own
			WHERE project = $1 AND own.state::text NOT IN ('{}', 'null') ORDER BY seq DESC LIMIT 1), '{"state": {}}')`).Scan(&world)
	return world, err
}
