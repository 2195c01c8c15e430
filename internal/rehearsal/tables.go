package rehearsal

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "scenarios", Forgotten: table.HasText, Expires: table.Expiry{After: table.MetricDays, Since: "created_at"}},
	{
		Name: "rehearsals", Forgotten: `t.pattern_id = ANY(f.patterns) OR ` + table.HasText, Working: `status = 'running'`,
		Expires: table.Expiry{After: table.MetricDays, Since: "ended_at"},
	},
}
