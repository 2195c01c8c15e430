package qvalue

import (
	"strings"

	"github.com/nightlearn/nightlearn/internal/project/table"
)

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{
		Name: "q_values", Forgotten: table.IsDerived,
		OfAgent: `agent = $2 OR action = $2 AND algorithm IN ('` + strings.Join(OfRouting, `', '`) + `')`,
		Expires: table.Expiry{After: table.RunDays, Since: "updated_at", Only: `starts_with(state, '` + StepState + `')`},
	},
}
