// Package table is how a feature declares its tables, so that export, forget, merge, reset and the sweep cover them.
package table

import (
	"slices"

	"github.com/nightlearn/nightlearn/internal/config"
)

// Table describes a table whose rows each belong to a project. All conditions are SQL about one row.
type Table struct {
	Name string

	// Forgotten holds for the rows that `forget` deletes. It is built from the conditions in this package.
	Forgotten string
	// OfAgent holds for the rows that go when the agent type $2 is reset. If it is empty, none do.
	OfAgent string
	// Working holds for a row that shows a workflow at work. The project cannot be renamed while there is one.
	Working string
	// Expires says when the sweep deletes a row. If it is zero, rows are kept.
	Expires Expiry
	// IsRemade marks what a cycle derives from all of a project's runs together. A merge drops it, and the next cycle makes it again.
	IsRemade bool
}

// Expiry is a table's retention.
type Expiry struct {
	// After picks the setting that says for how many days rows are kept.
	After func(config.Retention) int
	// Since is the column from which a row's age is counted.
	Since string
	// Only, if set, is a further condition.
	Only string
}

// RunDays is the retention of runs, and of what is recorded along with them.
func RunDays(keep config.Retention) int { return keep.RunDays }

// InsightDays is the retention of insights.
func InsightDays(keep config.Retention) int { return keep.InsightDays }

// MetricDays is the retention of figures, and of the records of cycles, plans and rehearsals.
func MetricDays(keep config.Retention) int { return keep.MetricDays }

// Projects is the table of the projects themselves, which all others refer to.
var Projects = Table{Name: "projects", Forgotten: Never, IsRemade: true}

// Set lists tables, each after those that it refers to.
type Set []Table

// Has reports whether a table is in the set.
func (s Set) Has(name string) bool {
	return slices.ContainsFunc(s, func(t Table) bool { return t.Name == name })
}
