package dream

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "concepts", Forgotten: table.IsDerived, IsRemade: true},
	{Name: "concept_edges", Forgotten: table.IsDerived, IsRemade: true},
	{Name: "dreams", Forgotten: table.IsDerived, Expires: table.Expiry{After: table.MetricDays, Since: "created_at"}},
	{
		Name: "insights", Forgotten: table.IsDerived,
		Expires: table.Expiry{After: table.InsightDays, Since: "created_at", Only: `insight->>'status' <> 'applied'`},
	},
}
