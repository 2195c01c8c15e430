package store

import (
	"context"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/nextstep"
)

const deleteStepNetworks = `DELETE FROM step_networks WHERE project = $1`

// StepNetwork returns an algorithm's network, or nil if it has none.
func (p *Project) StepNetwork(ctx context.Context, algorithm string) (network *nextstep.Network, err error) {
	err = p.row(ctx, `SELECT (SELECT network FROM step_networks WHERE project = $1 AND algorithm = $2)`, algorithm).Scan(&network)
	return network, err
}

// SaveStepNetworks replaces them all. Call it under the project's lock.
func (p *Project) SaveStepNetworks(ctx context.Context, networks map[string]*nextstep.Network) error {
	if err := p.exec(ctx, deleteStepNetworks); err != nil {
		return err
	}
	return execEach(ctx, p, `INSERT INTO step_networks (project, algorithm, network) VALUES ($1, $2, $3)`,
		model.SortedKeys(networks), func(algorithm string) []any { return []any{algorithm, networks[algorithm]} })
}
