package planning

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
)

// scrub cleans every text in a request, in place.
func scrub[T any](request *T) error {
	var object map[string]any
	text, err := json.Marshal(request)
	if err := errors.Join(err, json.Unmarshal(text, &object)); err != nil {
		return err
	}
	text, err = json.Marshal(capture.CleanObject(object))
	*request = *new(T)
	return errors.Join(err, json.Unmarshal(text, request))
}

// ExtendLibrary adds the actions and goals whose names are free.
func ExtendLibrary(ctx context.Context, p *db.Project, given wire.Library) (wire.Receipt, error) {
	receipt := wire.Receipt{Rejected: []wire.Rejection{}}
	stored, err := LoadLibrary(ctx, p)
	if err := errors.Join(err, scrub(&given)); err != nil {
		return receipt, err
	}

	var fresh wire.Library
	// Each is checked together with the library, since a fact that is text in one action and a number in another would spoil every plan.
	fits := func(line int, taken bool, problem wire.Problem) bool {
		if taken {
			receipt.Duplicates++
			return false
		}

		problem.Actions = slices.Concat(stored.Actions, fresh.Actions, problem.Actions)
		_, err := goap.Compile(problem)
		if err != nil {
			receipt.Rejected = append(receipt.Rejected, wire.Rejection{Line: line + 1, Error: err.Error()})
		}
		return err == nil
	}

	for i, a := range given.Actions {
		taken := slices.ContainsFunc(slices.Concat(stored.Actions, fresh.Actions), func(known wire.Action) bool { return known.ID == a.ID })
		a.Record = nil
		if fits(i, taken, wire.Problem{Actions: []wire.Action{a}}) {
			fresh.Actions = append(fresh.Actions, a)
		}
	}

	for i, g := range given.Goals {
		if fits(i, slices.ContainsFunc(stored.Goals, func(known wire.Goal) bool { return known.Name == g.Name }), wire.Problem{Goal: g.Conditions}) {
			fresh.Goals = append(fresh.Goals, g)
		}
	}
	receipt.Accepted, err = saveLibrary(ctx, p, fresh, false)
	return receipt, err
}

// Plan solves a problem, with the library's actions unless it has its own.
func Plan(ctx context.Context, p *db.Project, problem wire.Problem) (wire.Plan, error) {
	stored, err := LoadLibrary(ctx, p)
	if err := errors.Join(err, scrub(&problem)); err != nil {
		return wire.Plan{}, err
	}
	if problem.Goal, err = conditionsOf(stored, problem.GoalName, problem.Goal); err != nil {
		return wire.Plan{}, err
	}
	if problem.Actions == nil {
		problem.Actions = stored.Actions
	}

	task, err := goap.Compile(problem)
	if err != nil {
		return wire.Plan{}, err
	}
	return solve(ctx, p, task)
}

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
