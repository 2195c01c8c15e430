// Package qvalue stores Q-values: how good an action has turned out in a state. Routing and next steps both learn them.
package qvalue

import (
	"context"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
)

// The algorithms under which routing keeps its values. The state is a task type, and the action an agent type.
// The first two are learned from routed tasks, and the others from the rest of history.
const (
	Rewards     = "routing"
	Costs       = "routing-cost"
	PastRewards = "routing-history"
	PastCosts   = "routing-history-cost"
)

// OfRouting lists them.
var OfRouting = []string{Rewards, Costs, PastRewards, PastCosts}

// StepState starts each state that was learned from steps. It tells them from imported states under the same algorithm.
const StepState = "step|"

// maxQValues is how many values one request may set.
const maxQValues = 1000

// Top lists the highest Q-values.
func Top(ctx context.Context, p *db.Project, limit int, f wire.QFilter) (wire.Page[wire.QValue], error) {
	return db.Whole(topActions(ctx, p, limit, f))
}

// Set stores values. With keepSeasoned, as for an import, it leaves a stored value that has as many visits.
func Set(ctx context.Context, p *db.Project, values []wire.QValue, keepSeasoned bool) (wire.Receipt, error) {
	receipt := wire.Receipt{Rejected: []wire.Rejection{}}
	if len(values) > maxQValues {
		return receipt, model.Errorf(model.ErrTooLarge, "a request may have at most %d Q-values", maxQValues)
	}

	for i := range values {
		capture.CleanAll(&values[i].Algorithm, &values[i].Agent, &values[i].State, &values[i].Action)
	}
	err := p.Locked(ctx, func(tx *db.Project, _ *db.Progress) (err error) {
		receipt.Accepted, err = Save(ctx, tx, values, keepSeasoned)
		return err
	})
	receipt.Duplicates = len(values) - receipt.Accepted
	return receipt, err
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{
		Name: "q_values", Forgotten: table.IsDerived,
		OfAgent: `agent = $2 OR action = $2 AND algorithm IN ('` + strings.Join(OfRouting, `', '`) + `')`,
		Expires: table.Expiry{After: table.RunDays, Since: "updated_at", Only: `starts_with(state, '` + StepState + `')`},
	},
}
