package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/monitor"
)

// WarmUp fills the caches of the projects that had a cycle last, so that their first recall and their first page are as quick as later ones.
func (c *Core) WarmUp(ctx context.Context) error {
	names, problems := cycle.LastAsleep(ctx, c.Pool, monitor.KeptProjects)
	for _, name := range names {
		p := c.Pool.Project(name)
		if err := errors.Join(c.Advice.Prepare(ctx, p), c.Monitor.Prepare(ctx, p)); err != nil {
			problems = errors.Join(problems, fmt.Errorf("project %s: %w", name, err))
		}
	}
	return problems
}
