package service

import (
	"context"
	"strings"

	"github.com/nightlearn/nightlearn/internal/planning"
)

// PursuitURL opens a pursuit in Temporal's Web UI. It is empty if no UI is known.
func (p *Project) PursuitURL(ctx context.Context, id string) (string, error) {
	if p.settings.Temporal.UI == "" {
		return "", nil
	}

	workflowID, err := planning.PursuitWorkflow(ctx, p.db, id)
	return strings.TrimSuffix(p.settings.Temporal.UI, "/") + p.starter.PursuitPath(id, workflowID), err
}
