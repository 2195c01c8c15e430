package planning

import (
	"github.com/nightlearn/nightlearn/internal/project/table"
)

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "library", Forgotten: table.HasText},
	{Name: "plans", Forgotten: table.HasText, Expires: table.Expiry{After: table.MetricDays, Since: "created_at"}},
	{
		Name: "pursuits", Forgotten: table.HasText, Working: pursuitOpen,
		Expires: table.Expiry{After: table.MetricDays, Since: "created_at", Only: `NOT ` + pursuitOpen},
	},
	{Name: "plan_steps", Forgotten: table.HasText},
}
