package store

import (
	"context"

	"github.com/nightlearn/nightlearn/client"
)

const rehearsalJSON = `result || jsonb_strip_nulls(jsonb_build_object('id', id, 'request', request, 'subject', subject, 'status', status, 'reason', reason,
	'on', script->'on', 'agent', script->'agent', 'taught', script->'taught', 'createdAt', created_at, 'endedAt', ended_at))`

// Rehearsal returns one rehearsal with its pairs.
func (p *Project) Rehearsal(ctx context.Context, id string) (client.Rehearsal, error) {
	return one[client.Rehearsal](ctx, p, "rehearsal", `
		SELECT `+rehearsalJSON+` || jsonb_build_object('results', pairs) FROM rehearsals WHERE project = $1 AND id = $2`, id)
}

// Rehearsals lists the rehearsals of one pattern or, given "", all of them.
func (p *Project) Rehearsals(ctx context.Context, w Window, patternID string) (client.Page[client.Rehearsal], error) {
	return page[client.Rehearsal](ctx, p, w, `SELECT seq, `+rehearsalJSON+` FROM rehearsals WHERE project = $1 AND $3 IN ('', pattern_id)`, patternID)
}
