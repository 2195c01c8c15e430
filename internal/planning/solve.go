package planning

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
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
