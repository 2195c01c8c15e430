package dashboard

import (
	"context"
	"net/http"

	"github.com/nightlearn/nightlearn/client/wire"
)

func loadRehearsals(ctx context.Context, p *scope, r *http.Request) (data, error) {
	page, err := p.Rehearsals.List(ctx, p.Project, window(r, perPage), "")
	return data{"Page": page, "Stall": stallOf(ctx, p, page.Items, isRehearsing)}, err
}

func loadRehearsal(ctx context.Context, p *scope, r *http.Request) (data, error) {
	rehearsal, err := p.Rehearsals.Show(ctx, p.Project, r.PathValue("id"))
	return data{"Rehearsal": rehearsal, "Stall": stallOf(ctx, p, []wire.Rehearsal{rehearsal}, isRehearsing)}, err
}

func isRehearsing(r wire.Rehearsal) bool { return r.Status == wire.RehearsalRunning }
