package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
)

// Branches lists the branches that pursuits have left.
func (p *Project) Branches(ctx context.Context, w Window) (wire.Page[wire.Branch], error) {
	return page[wire.Branch](ctx, p, w, `SELECT seq, branch FROM pursuits WHERE project = $1 AND branch IS NOT NULL`)
}

// BranchesSince lists the latest branches that were made after a time.
func (p *Project) BranchesSince(ctx context.Context, since time.Time, limit int) ([]wire.Branch, error) {
	return collect(ctx, p, pgx.RowTo[wire.Branch], `
		SELECT branch FROM pursuits WHERE project = $1 AND (branch->>'createdAt')::timestamptz > $2 ORDER BY seq DESC LIMIT $3`, since, limit)
}

// BranchesFrom returns the names of the branches that reach a goal from a commit.
func (p *Project) BranchesFrom(ctx context.Context, base, goal string) ([]string, error) {
	return collect(ctx, p, pgx.RowTo[string], `
		SELECT branch->>'name' FROM pursuits WHERE project = $1 AND branch->>'base' = $2 AND branch->>'goal' = $3
			AND NOT branch ? 'unfinished' ORDER BY seq DESC`, base, goal)
}

// SaveBranch records a pursuit's branch.
func (p *Project) SaveBranch(ctx context.Context, id string, branch wire.Branch) error {
	return p.exec(ctx, `UPDATE pursuits SET branch = $3 WHERE project = $1 AND id = $2`, id, branch)
}

// PursuitWork is what a pursuit's activities pass to one another, and is too large for its workflow.
// It is empty for a pursuit that an earlier release began.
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

// PursuitWork returns a pursuit's.
func (p *Project) PursuitWork(ctx context.Context, id string) (PursuitWork, error) {
	return one[PursuitWork](ctx, p, "pursuit", `SELECT work FROM pursuits WHERE project = $1 AND id = $2`, id)
}

// SavePursuitWork stores it.
func (p *Project) SavePursuitWork(ctx context.Context, id string, work PursuitWork) error {
	return p.exec(ctx, `UPDATE pursuits SET work = $3 WHERE project = $1 AND id = $2`, id, work)
}

// ownState is what a pursuit knows of the project's own folder. What it reached in a copy is not that folder's state.
const ownState = `CASE WHEN work ? 'base' THEN coalesce(work->'first', '{}') ELSE state END`

// LastMeasured returns the latest state of the project's own folder, and the worker's abilities then, if it recorded them.
func (p *Project) LastMeasured(ctx context.Context) (state wire.Facts, abilities *Abilities, err error) {
	err = p.row(ctx, `
		SELECT `+ownState+`, work->'abilities' FROM pursuits
		WHERE project = $1 AND (work ? 'abilities' OR state <> '{}') ORDER BY seq DESC LIMIT 1`).Scan(&state, &abilities)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil, nil
	}
	return state, abilities, err
}

// PursuitPatch returns the changes that a pursuit has made in its copy.
func (p *Project) PursuitPatch(ctx context.Context, id string) ([]byte, error) {
	return one[[]byte](ctx, p, "pursuit", `SELECT patch FROM pursuits WHERE project = $1 AND id = $2`, id)
}

// SavePursuitPatch replaces them.
func (p *Project) SavePursuitPatch(ctx context.Context, id string, patch []byte) error {
	return p.exec(ctx, `UPDATE pursuits SET patch = $3 WHERE project = $1 AND id = $2`, id, patch)
}

// DropPatches deletes the source text that a pursuit and its runs hold, once it has ended.
func (p *Project) DropPatches(ctx context.Context, id string) error {
	return p.exec(ctx, `
		WITH runs AS (UPDATE agent_runs SET patch = NULL WHERE project = $1 AND owner = $2 AND patch IS NOT NULL)
		UPDATE pursuits SET patch = NULL, work = work - 'census' WHERE project = $1 AND id = $2`, id)
}

// PursuitsInCopies returns the ids of the open pursuits that work in a copy.
func (p *Project) PursuitsInCopies(ctx context.Context) ([]string, error) {
	return collect(ctx, p, pgx.RowTo[string], `SELECT id FROM pursuits WHERE project = $1 AND work ? 'base' AND `+pursuitOpen)
}

// TakeFolder gives a pursuit a folder until it ends. If an open pursuit of any project has that folder, it returns that one's id,
// and gives this one the wait as its reason.
func (p *Project) TakeFolder(ctx context.Context, id, folder string) (holder string, err error) {
	err = p.transact(ctx, func(tx *Project) error {
		if _, err := tx.db.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('nightlearn folder ' || $1))`, folder); err != nil {
			return err
		}

		return tx.row(ctx, `
			WITH other AS (SELECT min(id) AS holder FROM pursuits WHERE folder = $3 AND `+pursuitOpen+` AND (project, id) <> ($1, $2))
			UPDATE pursuits SET folder = CASE WHEN holder IS NULL THEN $3 ELSE '' END,
				reason = coalesce('waiting for pursuit ' || holder || ', which works in the same folder', '')
			FROM other WHERE project = $1 AND id = $2 RETURNING coalesce(holder, '')`, id, folder).Scan(&holder)
	})
	return holder, err
}

// LeaveFolder lets other pursuits have this one's folder.
func (p *Project) LeaveFolder(ctx context.Context, id string) error {
	return p.exec(ctx, `UPDATE pursuits SET folder = '' WHERE project = $1 AND id = $2`, id)
}

// RejectStep records that a step's work was not accepted.
func (p *Project) RejectStep(ctx context.Context, id, output string) error {
	return p.exec(ctx, `UPDATE plan_steps SET status = 'failed', output = $3 WHERE project = $1 AND id = $2`, id, output)
}

// RenewLease extends the lease on a claimed step. It returns none if the lease is no longer the step's.
func (p *Project) RenewLease(ctx context.Context, r wire.Renewal, lease time.Duration) ([]wire.PlanStep, error) {
	return collect(ctx, p, pgx.RowTo[wire.PlanStep], `
		UPDATE plan_steps s SET lease_until = now() + $4::interval
		WHERE project = $1 AND id = $2 AND lease = $3 AND lease <> '' AND status = 'running'
		RETURNING `+stepJSON+` || jsonb_build_object('lease', lease)`, r.StepID, r.Lease, lease)
}
