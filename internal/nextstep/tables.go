package nextstep

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{
		Name: "step_networks", Forgotten: table.WithAnyRun,
		OfAgent: `true`, IsRemade: true,
		Expires: table.Expiry{After: table.RunDays, Since: "trained_at"},
	},
}
