package service

import (
	"context"
	"errors"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
)

// HoldHazards holds, in every project, the dangerous lessons that were admitted under more lenient rules.
func (s *Service) HoldHazards(ctx context.Context) error {
	projects, problems := cycle.Projects(ctx, s.store)
	for _, project := range projects {
		p := &Project{Service: s, db: s.store.Project(project.Name)}
		problems = errors.Join(problems, p.holdHazards(ctx))
	}
	return problems
}

func (p *Project) holdHazards(ctx context.Context) error {
	served, err := lesson.All(ctx, p.db, wire.Trial, wire.Proven)
	if err != nil || !slices.ContainsFunc(served, lifecycle.AwaitsApproval) {
		return err
	}

	return p.edit(ctx, func(e editing) error {
		e.HoldHazards()
		return nil
	})
}
