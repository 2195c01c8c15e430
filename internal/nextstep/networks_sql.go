package nextstep

import (
	"context"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

const deleteStepNetworks = `DELETE FROM step_networks WHERE project = $1`

// stepNetwork returns an algorithm's network, or nil if it has none.
func stepNetwork(ctx context.Context, p *db.Project, algorithm string) (network *Network, err error) {
	err = p.Row(ctx, "read step network", `SELECT (SELECT network FROM step_networks WHERE project = $1 AND algorithm = $2)`, algorithm).Scan(&network)
	return network, err
}

// saveStepNetworks replaces them all. Call it under the project's lock.
func saveStepNetworks(ctx context.Context, p *db.Project, networks map[string]*Network) error {
	if err := p.Exec(ctx, "save step networks", deleteStepNetworks); err != nil {
		return err
	}
	return db.ExecEach(ctx, p, "save step networks", `INSERT INTO step_networks (project, algorithm, network) VALUES ($1, $2, $3)`,
		model.SortedKeys(networks), func(algorithm string) []any { return []any{algorithm, networks[algorithm]} })
}
