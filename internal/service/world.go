package service

import (
	"context"
	"errors"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
)

// World returns the state that was last measured, with the goals that hold in it.
func (p *Project) World(ctx context.Context) (wire.World, error) {
	if err := p.endOrphanedPursuits(ctx); err != nil {
		return wire.World{}, err
	}

	world, errWorld := planning.LoadWorld(ctx, p.db)
	stored, errLibrary := p.Library(ctx)
	open, errOpen := planning.OpenPursuits(ctx, p.db)
	if err := errors.Join(errWorld, errLibrary, errOpen); err != nil {
		return world, err
	}

	world.OpenPursuits = model.NotNil(model.SortedKeys(open))
	world.GoalsMet = []string{}
	for _, goal := range stored.Goals {
		// To the planner an absent fact is 0, but "no findings" must not pass for met where nothing looked for any.
		isMeasured := true
		for fact := range goal.Conditions {
			isMeasured = isMeasured && world.State[fact] != nil
		}
		if !isMeasured {
			continue
		}

		task, err := goap.Compile(wire.Problem{State: world.State, Goal: goal.Conditions})
		if err != nil {
			return world, err
		}
		if task.Met() {
			world.GoalsMet = append(world.GoalsMet, goal.Name)
		}
	}

	return world, nil
}
