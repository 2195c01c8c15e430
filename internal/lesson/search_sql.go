package lesson

import (
	"context"
	"strings"
	"unicode"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Filter narrows a list of lessons. Empty fields match all.
type Filter struct {
	Statuses                    []string
	Source, AgentType, TaskType string
	// From is the agent type that a transfer came from.
	From string
	// Search has words that must all occur in a lesson, in any order and case.
	Search string

	// signature is the search as an error's signature, with its paths and numbers masked. A lesson may have its words instead.
	signature string
	// answering has the ids of the lessons that are about an error in the search. They match too.
	answering []string
}

// searchedText is all of a lesson that people may look for. Its lists are JSON, whose escapes are undone.
const searchedText = `lower(concat_ws(' ', id, lesson->>'description', lesson->'wording'->>'text', replace(concat_ws(' ',
	lesson->>'actions', lesson->>'avoid', lesson->>'agentTypes', lesson->>'taskTypes', lesson->'when'->'errors',
	lesson->'when'->'value', lesson->'when'->'topicLabel', lesson->'file'->'path'), '\\', '\')))`

// where returns the filter as a condition. Its parameters start at $3.
func (f Filter) where() (condition string, args []any) {
	words := model.SearchWords(f.Search)
	capitals, smallLetters := caseTable(words)

	return `($3::text[] IS NULL OR status = ANY($3)) AND ($4 = '' OR lesson->>'source' = $4) AND ` + ForAgent("$5") + `
		AND ($6 = '' OR lesson->'taskTypes' IN ('[]', 'null') OR lesson->'taskTypes' ? $6)
		AND ($7 = '' OR lesson->'origin'->>'agentType' = $7)
		AND ($8::text[] IS NULL OR id = ANY($12::text[]) OR (
			SELECT text LIKE ALL($8) OR text LIKE ALL($9::text[])
			FROM (SELECT CASE WHEN $10 = '' THEN ` + searchedText + ` ELSE translate(` + searchedText + `, $10, $11) END OFFSET 0) AS searched(text)))`,
		[]any{f.Statuses, f.Source, f.AgentType, f.TaskType, f.From, db.Containing(words), db.Containing(model.SearchWords(f.signature)), capitals, smallLetters, f.answering}
}

// caseTable pairs the words' letters beyond ASCII with their capitals, which lower() leaves alone in the C locale.
func caseTable(words []string) (capitals, smallLetters string) {
	for _, letter := range strings.Join(words, "") {
		if capital := unicode.ToUpper(letter); letter > unicode.MaxASCII && capital != letter && !strings.ContainsRune(smallLetters, letter) {
			capitals += string(capital)
			smallLetters += string(letter)
		}
	}
	return capitals, smallLetters
}

// LoadPage lists lessons.
func LoadPage(ctx context.Context, p *db.Project, w db.Window, f Filter) (wire.Page[*model.Lesson], error) {
	condition, args := f.where()
	return db.Page[*model.Lesson](ctx, p, "list the lessons", w, `SELECT seq, lesson FROM patterns WHERE project = $1 AND `+condition, args...)
}

// countByStatus counts by status the lessons that pass a filter. It is nil if there are none.
func countByStatus(ctx context.Context, p *db.Project, f Filter) (counts map[wire.Status]int, err error) {
	condition, args := f.where()

	// The condition leaves $2 to a list's cursor.
	err = p.Row(ctx, "read lesson counts", `
		SELECT json_object_agg(status, n) FROM (
			SELECT status, count(*) AS n FROM patterns WHERE project = $1 AND $2 AND `+condition+` GROUP BY 1) s`, append([]any{true}, args...)...).Scan(&counts)
	return counts, err
}

// loadErrors returns the signatures of each lesson that has any, by its id.
func loadErrors(ctx context.Context, p *db.Project) (signatures map[string][]string, err error) {
	err = p.Row(ctx, "read the lessons' errors", `
		SELECT json_object_agg(id, lesson->'when'->'errors') FROM patterns WHERE project = $1 AND lesson->'when' ? 'errors'`).Scan(&signatures)
	return signatures, err
}
