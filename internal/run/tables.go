package run

import "github.com/nightlearn/nightlearn/internal/project/table"

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{
		Name: "experiences", Forgotten: `t.id = ANY(f.runs)`,
		OfAgent: `agent_type = $2`,
		Expires: table.Expiry{After: table.RunDays, Since: "received_at", Only: `state <> 'new'`},
	},
	{Name: "runs", Forgotten: `t.id = ANY(f.runs)`, IsRemade: true},
	{Name: "run_outlines", Forgotten: `t.id = ANY(f.runs)`, IsRemade: true},
	{Name: "trails", Forgotten: `t.id = ANY(f.runs)`, IsRemade: true},
	{Name: "typed_turns", Forgotten: `t.id = ANY(f.runs)`},
	{Name: "run_errors", Forgotten: `t.run_id = ANY(f.runs)`, IsRemade: true},
	{Name: "swept_runs", Forgotten: `t.id = ANY(f.runs) OR ` + table.HasText},
	{Name: "texts", Forgotten: table.HasText + ` OR cardinality(f.runs) > 0 AND ` + onlyInForgottenRuns, IsRemade: true},
	{Name: "topics", Forgotten: table.IsDerived, IsRemade: true},
	{Name: "tallies", Forgotten: table.HasText, OfAgent: `agent_type = $2`, IsRemade: true},
	{Name: "spellings", Forgotten: table.HasText},
	{
		Name: "late_outcomes", Forgotten: `t.id = ANY(f.runs) OR ` + table.HasText,
		Expires: table.Expiry{After: table.RunDays, Since: "received_at", Only: `applied_at = 0`},
	},
	{
		Name: "spans", Forgotten: `EXISTS (SELECT FROM unnest(f.runs) AS run WHERE strpos(run, t.trace_id) > 0) OR ` + table.HasText,
		Expires: table.Expiry{After: table.RunDays, Since: "received_at"},
	},
}

const onlyInForgottenRuns = `NOT EXISTS (SELECT FROM runs r WHERE r.project = $1 AND r.text_hash = t.hash AND r.id <> ALL(f.runs))`
