package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
)

// Sweep deletes the rows that are past their retention, and counts them by table.
func (s Set) Sweep(ctx context.Context, p *db.Project, keep config.Retention) (deleted map[string]int, err error) {
	deleted = map[string]int{}
	for _, t := range s {
		if t.Expires.After == nil || t.Expires.After(keep) == 0 {
			continue
		}

		deleted[t.Name], err = p.Affect(ctx, "sweep "+t.Name, `DELETE FROM `+t.Name+` WHERE project = $1
			AND `+t.Expires.Since+` < now() - make_interval(days => $2) AND `+cmp.Or(t.Expires.Only, "true"), t.Expires.After(keep))
		if err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

// IsWorking reports whether a workflow is at work under the project's name.
func (s Set) IsWorking(ctx context.Context, p *db.Project) (working bool, err error) {
	query := `SELECT false`
	for _, t := range s {
		if t.Working != "" {
			query += ` OR EXISTS (SELECT FROM ` + t.Name + ` WHERE project = $1 AND ` + t.Working + `)`
		}
	}

	err = p.Row(ctx, "look for running work", query).Scan(&working)
	return working, err
}

// Empty deletes all of the project's rows.
func (s Set) Empty(ctx context.Context, p *db.Project) error {
	for _, t := range slices.Backward(s) {
		if err := p.Exec(ctx, "empty "+t.Name, `DELETE FROM `+t.Name+` WHERE project = $1`); err != nil {
			return err
		}
	}
	return nil
}

// DeleteAgent deletes the rows that belong to one agent type.
func (s Set) DeleteAgent(ctx context.Context, p *db.Project, agentType string) error {
	for _, t := range slices.Backward(s) {
		if t.OfAgent == "" {
			continue
		}
		if err := p.Exec(ctx, "reset "+t.Name, `DELETE FROM `+t.Name+` WHERE project = $1 AND $2::text <> '' AND (`+t.OfAgent+`)`, agentType); err != nil {
			return err
		}
	}
	return nil
}
