package planning

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Suggest lists the goals that are not met and can be, cheapest first.
//
// Without a state it takes the last one measured, and leaves out the goals that the worker cannot pursue, unless all are asked for.
// A caller that brings its own state may have its own means too, so it gets them all.
func Suggest(ctx context.Context, p *db.Project, state wire.Facts, all bool) (wire.Page[wire.Suggestion], error) {
	stored, err := LoadLibrary(ctx, p)
	if err != nil {
		return wire.Page[wire.Suggestion]{}, err
	}
	measured, abilities, err := lastMeasured(ctx, p)
	if err != nil {
		return wire.Page[wire.Suggestion]{}, err
	}

	if len(state) > 0 {
		all = true
	} else {
		state = wire.Facts{}
		if abilities != nil {
			maps.Copy(state, abilities.Assumed)
		}
		maps.Copy(state, measured)
	}

	var runnable, blocked []wire.Suggestion
	for _, goal := range stored.Goals {
		switch suggestion, err := suggest(ctx, p, goal, state, stored.Actions, abilities); {
		case err != nil:
			return wire.Page[wire.Suggestion]{}, err
		case len(suggestion.Plan.Actions) == 0:
		case suggestion.Blocked == "":
			runnable = append(runnable, suggestion)
		case all:
			blocked = append(blocked, suggestion)
		}
	}

	cheapestFirst := func(a, b wire.Suggestion) int { return cmp.Compare(a.Plan.Cost, b.Plan.Cost) }
	slices.SortStableFunc(runnable, cheapestFirst)
	slices.SortStableFunc(blocked, cheapestFirst)
	return db.Whole(append(runnable, blocked...), nil)
}

// suggest plans with what the worker can do. If that falls short, it plans with the whole library, and says what the worker lacks.
func suggest(ctx context.Context, p *db.Project, goal wire.Goal, state wire.Facts, actions []wire.Action, can *Abilities) (wire.Suggestion, error) {
	plan := func(excluded []string) (wire.Plan, error) {
		return Plan(ctx, p, wire.Problem{State: state, GoalName: goal.Name, Constraints: wire.Constraints{MaxSeconds: 1, ExcludedActions: excluded}})
	}

	if can == nil {
		found, err := plan(nil)
		return wire.Suggestion{Goal: goal.Name, Plan: found}, err
	}

	found, err := plan(otherActions(actions, can.Actions))
	if err == nil && !found.Solved {
		found, err = plan(nil)
	}
	if err != nil {
		return wire.Suggestion{}, err
	}

	var lacks []string
	if missing := model.Without(model.Set(found.Actions...), can.Actions...); len(missing) > 0 {
		lacks = append(lacks, "nothing carries out "+strings.Join(missing, ", "))
	}

	missing, err := unmeasured(goal.Conditions, can.Facts)
	if len(missing) > 0 {
		lacks = append(lacks, "no sensor measures "+strings.Join(missing, ", "))
	}
	return wire.Suggestion{Goal: goal.Name, Plan: found, Blocked: strings.Join(lacks, "; ")}, err
}
