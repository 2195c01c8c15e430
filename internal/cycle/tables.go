package cycle

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "cycles", Forgotten: table.HasText, Working: `status = 'running'`, Expires: table.Expiry{After: table.MetricDays, Since: "ended_at"}},
	{Name: "phases", Forgotten: table.HasText},
	{Name: "agents", Forgotten: table.HasText, Expires: table.Expiry{After: table.RunDays, Since: "seen_at", Only: `NOT profile ? 'capabilities'`}},
	{Name: "disabled_agents", Forgotten: table.HasText},
}
