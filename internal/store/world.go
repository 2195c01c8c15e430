package store

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
)

// World returns the latest state that a pursuit measured in the project's own folder, and not in a copy of it.
func (p *Project) World(ctx context.Context) (world wire.World, err error) {
	err = p.row(ctx, `
		SELECT coalesce((
			SELECT json_build_object('state', own.state, 'pursuitId', id, 'startedAt', created_at)
			FROM pursuits, LATERAL (SELECT `+ownState+` AS state) own
			WHERE project = $1 AND own.state::text NOT IN ('{}', 'null') ORDER BY seq DESC LIMIT 1), '{"state": {}}')`).Scan(&world)
	return world, err
}
