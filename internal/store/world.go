package store

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
)

// World returns the state of the latest pursuit that has measured one.
func (p *Project) World(ctx context.Context) (world client.World, err error) {
	err = p.row(ctx, `
		SELECT coalesce((
			SELECT json_build_object('state', state, 'pursuitId', id, 'startedAt', created_at) FROM pursuits
			WHERE project = $1 AND state::text NOT IN ('{}', 'null') ORDER BY seq DESC LIMIT 1), '{"state": {}}')`).Scan(&world)
	return world, err
}
