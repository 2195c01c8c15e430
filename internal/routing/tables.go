package routing

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{
		Name: "routes", Forgotten: `t.run_id = ANY(f.runs) OR ` + table.HasText,
		OfAgent: `$2 IN (agent_type, ran_by)`,
		Expires: table.Expiry{After: table.RunDays, Since: "created_at"},
	},
}
