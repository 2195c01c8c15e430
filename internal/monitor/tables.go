package monitor

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "snapshots", Forgotten: table.HasText, IsRemade: true, Expires: table.Expiry{After: table.MetricDays, Since: "taken_at"}},
	{Name: "alerts", Forgotten: table.IsDerived, IsRemade: true, Expires: table.Expiry{After: table.MetricDays, Since: "cleared_at"}},
	{Name: "reports", Forgotten: table.IsDerived, IsRemade: true},
	{Name: "dismissals", Forgotten: table.HasText},
}
