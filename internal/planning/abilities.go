package planning

import (
	"slices"
	"strings"
	"sync"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
)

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
