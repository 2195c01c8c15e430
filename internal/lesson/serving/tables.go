package serving

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{
		Name: "recalls", Forgotten: table.OfTask + ` OR ` + table.Mentions("f.spellings || f.remnants"),
		OfAgent: `agent_type = $2`,
		Expires: table.Expiry{After: table.RunDays, Since: "created_at"},
	},
	{
		Name: "observations", Forgotten: `t.run_id = ANY(f.runs) OR t.pattern_id = ANY(f.patterns) OR ` + table.HasText,
		OfAgent: `agent_type = $2`,
		Expires: table.Expiry{After: table.RunDays, Since: "created_at"},
	},
}
