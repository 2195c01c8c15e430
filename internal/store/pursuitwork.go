package store

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
)

// Branches lists the branches that pursuits have left.
func (p *Project) Branches(ctx context.Context, w Window) (client.Page[client.Branch], error) {
	return page[client.Branch](ctx, p, w, `SELECT seq, branch FROM pursuits WHERE project = $1 AND branch IS NOT NULL`)
}
