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

// These conditions are for Table.Forgotten. They call the row t, and what is being forgotten f:
//
//	f.spellings  the forgotten text, in each way that it may be stored
//	f.runs       the ids of the forgotten runs
//	f.task       the forgotten task's id
//	f.remnants   the texts that only those runs had
//	f.lessons   the ids of the lessons that go with them
var (
	// HasText holds for a row that has the forgotten text.
	HasText = Mentions("f.spellings")
	// IsDerived also holds for a row that was computed from the forgotten runs or lessons.
	IsDerived = Mentions("f.spellings || f.remnants || f.patterns")
	// WithAnyRun is for a model that is trained on all runs together, and so goes when any run does.
	WithAnyRun = `cardinality(f.runs) > 0 OR ` + HasText
)

const (
	// OfTask holds for a row of the forgotten task.
	OfTask = `f.task <> '' AND t.task_id = f.task`
	// Never is for a table that holds no text from runs, or that forget edits in place.
	Never = "false"

	rowText = `(SELECT string_agg(value::text, ' ') FROM jsonb_each(to_jsonb(t) - '{project,embedding,centroid,embedder}'::text[]))`
)

// Mentions holds for a row that has one of some texts, in any column and any case.
// A match inside the name of one of Nightlearn's own JSON fields does not count.
func Mentions(texts string) string {
	return `(cardinality(` + texts + `) > 0 AND EXISTS (
		SELECT FROM (SELECT ` + Folded(rowText) + ` OFFSET 0) AS whole(text), unnest(` + texts + `) AS wanted
		WHERE strpos(whole.text, ` + Folded("wanted") + `) > 0
			AND (f.field_names = '' OR strpos(regexp_replace(whole.text, f.field_names, '', 'g'), ` + Folded("wanted") + `) > 0)))`
}

// Folded puts a text into small letters. In a database with the C locale, lower knows only ASCII, so f lists the other letters that matter.
func Folded(text string) string {
	return `lower(CASE WHEN f.other_cases = '' THEN ` + text + ` ELSE translate(` + text + `, f.other_cases, f.small_letters) END)`
}
