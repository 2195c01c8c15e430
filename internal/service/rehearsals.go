package service

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
)

// Rehearsal returns a rehearsal with its pairs.
func (p *Project) Rehearsal(ctx context.Context, id string) (client.Rehearsal, error) {
	return p.db.Rehearsal(ctx, id)
}

// Rehearsals lists the rehearsals of one pattern or, given "", all of them.
func (p *Project) Rehearsals(ctx context.Context, w Window, patternID string) (client.Page[client.Rehearsal], error) {
	return p.db.Rehearsals(ctx, w, patternID)
}
