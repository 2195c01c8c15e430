package planning

import (
	"cmp"
	"context"
	_ "embed"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
	"github.com/nightlearn/nightlearn/internal/sys/document"
)

// reuseSlack is how far above the lower bound a stored plan's cost may be. Past it a search is worth its time.
const reuseSlack = 1.1

//go:embed library.yaml
var builtInYAML []byte

// BuiltIn returns the actions and goals that every project has.
func BuiltIn() (library wire.Library) {
	if err := document.Decode(builtInYAML, &library); err != nil {
		panic(err) // It is compiled in, and a test reads it.
	}
	return library
}

// LoadLibrary returns the project's actions, at their learned costs, and its goals. Its own replace built-in ones of the same name.
func LoadLibrary(ctx context.Context, project *db.Project) (wire.Library, error) {
	library, err := loadOwnLibrary(ctx, project)
	if err != nil {
		return library, err
	}

	standard := BuiltIn()
	library.Actions = overlay(standard.Actions, library.Actions, func(a wire.Action) string { return a.ID })
	library.Goals = overlay(standard.Goals, library.Goals, func(g wire.Goal) string { return g.Name })
	records, err := actionRecords(ctx, project)
	for i, a := range library.Actions {
		if record, ran := records[a.ID]; ran {
			library.Actions[i].Record = &record
			library.Actions[i].Cost = new(learnedCost(a, record))
		}
	}

	return library, err
}

func overlay[T any](standard, own []T, name func(T) string) []T {
	named := model.GroupBy(own, name)
	return append(model.Filter(standard, func(item T) bool { return named[name(item)] == nil }), own...)
}

// learnedCost is the expected cost of trying until it works. Two imagined successes keep one failure from ruling an action out.
func learnedCost(a wire.Action, r wire.ActionRecord) float64 {
	cost := *cmp.Or(a.Cost, new(1.0)) * float64(r.Runs+2) / float64(r.Successes+2)
	if a.Duration > 0 && r.Duration > 0 {
		cost *= min(4, max(0.25, r.Duration/a.Duration))
	}
	return math.Round(cost*100) / 100
}

// conditionsOf returns the goal that is given, else the one that is named.
func conditionsOf(library wire.Library, name string, given wire.Facts) (wire.Facts, error) {
	i := slices.IndexFunc(library.Goals, func(g wire.Goal) bool { return g.Name == name })
	switch {
	case (name == "") == (len(given) == 0):
		return nil, model.Errorf(model.ErrInvalid, "give either a goal's conditions or its name")
	case name == "":
		return given, nil
	case i < 0:
		return nil, model.Errorf(model.ErrNotFound, "there is no goal %q; `nightlearn plan goals` lists them", name)
	default:
		return library.Goals[i].Conditions, nil
	}
}

// solve reuses a stored plan for a like goal if it passes a check and is near enough to the best, and otherwise searches.
func solve(ctx context.Context, project *db.Project, task *goap.Task) (wire.Plan, error) {
	goal, problem := task.Fingerprints()
	stored, err := plans(ctx, project, goal, problem)
	if err != nil {
		return wire.Plan{}, err
	}

	best := wire.Plan{Cost: math.Inf(1)}
	bound := task.LowerBound()
	for _, candidate := range stored {
		cost, valid := task.Check(candidate.Actions)
		if optimal := candidate.Problem == problem || cost <= bound+1e-9; valid && cost < best.Cost && (optimal || cost <= reuseSlack*bound) {
			best = wire.Plan{Solved: true, Optimal: optimal, Reused: true, Cost: cost, Actions: candidate.Actions}
		}
	}

	if best.Solved {
		return best, nil
	}
	plan := task.Solve(ctx)
	if !plan.Solved {
		return plan, ctx.Err()
	}
	return plan, savePlan(ctx, project, goal, StoredPlan{Problem: problem, Actions: plan.Actions})
}

var builtInActions = sync.OnceValue(func() []wire.Action { return BuiltIn().Actions })

// isForRunner reports whether the runner may carry out an action: one that needs an agent to work on the repository.
// Its description becomes a prompt, so it must be built in or declared in the worker's own file, and not added through the API.
func isForRunner(action wire.Action, declared []wire.Action) bool {
	isTrusted := slices.ContainsFunc(slices.Concat(builtInActions(), declared), func(known wire.Action) bool {
		return known.ID == action.ID && known.Description == action.Description
	})
	return isTrusted && action.AgentType != "" && action.Category != "fleet"
}

// onlyRecords reports whether an action's only effect is the record that it was done.
func onlyRecords(action wire.Action) bool {
	changed, err := unmeasured(action.Effects, nil)
	return err == nil && len(changed) == 0
}

// unmeasured lists the facts that need a sensor, and are not among those that have one.
func unmeasured(facts wire.Facts, measured []string) ([]string, error) {
	flat, err := model.FlattenFacts(facts)
	return model.Filter(model.SortedKeys(flat), func(name string) bool {
		return !strings.HasPrefix(name, goap.Done) && !slices.Contains(measured, name)
	}), err
}

// otherActions lists the ids of the actions that are not among the given ones.
func otherActions(actions []wire.Action, ids []string) (others []string) {
	for _, action := range actions {
		if !slices.Contains(ids, action.ID) {
			others = append(others, action.ID)
		}
	}
	return others
}
