package lesson

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "patterns", Forgotten: `t.id = ANY(f.patterns)`, OfAgent: `lesson->'agentTypes' = jsonb_build_array($2::text)`},
	{Name: "pattern_versions", Forgotten: `t.pattern_id = ANY(f.patterns)`},
	{Name: "feedback", Forgotten: `t.pattern_id = ANY(f.patterns) OR ` + table.OfTask + ` OR ` + table.HasText},
	// A project's near misses share one row, from which forget takes single items.
	{Name: "near_misses", Forgotten: table.Never, IsRemade: true},
}
