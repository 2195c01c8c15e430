package store

import "context"

// PursuitWorkflow returns the id of the workflow that runs a pursuit. It is empty until that has begun.
func (p *Project) PursuitWorkflow(ctx context.Context, id string) (string, error) {
	return one[string](ctx, p, "pursuit", `SELECT workflow_id FROM pursuits WHERE project = $1 AND id = $2`, id)
}
