package ranking

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "rankings", Forgotten: table.WithAnyRun, IsRemade: true},
}
