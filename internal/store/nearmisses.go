package store

import (
	"context"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// SaveNearMisses replaces what came close to being a lesson.
func (p *Project) SaveNearMisses(ctx context.Context, misses []wire.NearMiss) error {
	return p.exec(ctx, `
		INSERT INTO near_misses VALUES ($1, $2) ON CONFLICT (project) DO UPDATE SET misses = excluded.misses`, model.NotNil(misses))
}

// NearMisses returns what came close to being a lesson, the commonest first.
func (p *Project) NearMisses(ctx context.Context) (misses []wire.NearMiss, err error) {
	err = p.row(ctx, `SELECT coalesce((SELECT misses FROM near_misses WHERE project = $1), '[]')`).Scan(&misses)
	return misses, err
}
