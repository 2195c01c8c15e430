package runner

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "agent_runs", Forgotten: `t.id = ANY(f.runs) OR ` + table.HasText, Expires: table.Expiry{After: table.MetricDays, Since: "created_at"}},
}
