package table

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
