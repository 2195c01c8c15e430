package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
	"github.com/nightlearn/nightlearn/internal/run"
)

// The conditions below are about a row t. They see what is being forgotten as f: the spellings of its text, its runs, its task,
// the remnants, which are the texts that only those runs had, the patterns that go with them, the cases of the text's letters,
// and the names of Nightlearn's own fields that have the text in them.
const (
	forgetting = `WITH f AS (
		SELECT $2::text[] AS spellings, $3::text[] AS runs, $4::text AS task, $5::text[] AS remnants, $6::text[] AS patterns,
			$7::text AS other_cases, $8::text AS small_letters, $9::text AS field_names) `

	rowText = `(SELECT string_agg(value::text, ' ') FROM jsonb_each(to_jsonb(t) - '{project,embedding,centroid,embedder}'::text[]))`
	ofTask  = `f.task <> '' AND t.task_id = f.task`
)

// mentions holds for a row that has one of some texts, in any column and any case.
func mentions(texts string) string {
	return `(cardinality(` + texts + `) > 0 AND EXISTS (
		SELECT FROM (SELECT ` + folded(rowText) + ` OFFSET 0) AS whole(text), unnest(` + texts + `) AS wanted
		WHERE strpos(whole.text, ` + folded("wanted") + `) > 0
			AND (f.field_names = '' OR strpos(regexp_replace(whole.text, f.field_names, '', 'g'), ` + folded("wanted") + `) > 0)))`
}

// folded puts a text into small letters. In a database with the C locale, lower knows only ASCII, so f lists the other letters that matter.
func folded(text string) string {
	return `lower(CASE WHEN f.other_cases = '' THEN ` + text + ` ELSE translate(` + text + `, f.other_cases, f.small_letters) END)`
}

// casesOf pairs each other case of a text's letters beyond ASCII with its small letter, in the form that translate takes.
func casesOf(text string) (otherCases, smallLetters string) {
	seen := map[rune]bool{}
	for _, letter := range text {
		if letter <= unicode.MaxASCII || seen[letter] {
			continue
		}

		small := unicode.ToLower(letter)
		for variant := letter; !seen[variant]; variant = unicode.SimpleFold(variant) {
			seen[variant] = true
			if variant != small {
				otherCases += string(variant)
				smallLetters += string(small)
			}
		}
	}
	return otherCases, smallLetters
}

var (
	hasText   = mentions("f.spellings")
	isDerived = mentions("f.spellings || f.remnants || f.patterns")
)

// forgetRules says which rows of each table go. A table that is not listed is searched for the text, and fails a test.
var forgetRules = map[string]string{
	"experiences":   `t.id = ANY(f.runs)`,
	"runs":          `t.id = ANY(f.runs)`,
	"run_outlines":  `t.id = ANY(f.runs)`,
	"swept_runs":    `t.id = ANY(f.runs) OR ` + hasText,
	"run_errors":    `t.run_id = ANY(f.runs)`,
	"late_outcomes": `t.id = ANY(f.runs) OR ` + hasText,
	"spans":         `EXISTS (SELECT FROM unnest(f.runs) AS run WHERE strpos(run, t.trace_id) > 0) OR ` + hasText,
	"texts": hasText + ` OR cardinality(f.runs) > 0 AND NOT EXISTS (
		SELECT FROM runs r WHERE r.project = $1 AND r.text_hash = t.hash AND r.id <> ALL(f.runs))`,

	"patterns":         `t.id = ANY(f.patterns)`,
	"pattern_versions": `t.pattern_id = ANY(f.patterns)`,
	"observations":     `t.run_id = ANY(f.runs) OR t.pattern_id = ANY(f.patterns) OR ` + hasText,
	"feedback":         `t.pattern_id = ANY(f.patterns) OR ` + ofTask + ` OR ` + hasText,
	"recalls":          ofTask + ` OR ` + mentions("f.spellings || f.remnants"),
	"routes":           `t.run_id = ANY(f.runs) OR ` + hasText,

	"topics":        isDerived,
	"concepts":      isDerived,
	"concept_edges": isDerived,
	"dreams":        isDerived,
	"insights":      isDerived,
	"q_values":      isDerived,
	"alerts":        isDerived,
	"reports":       isDerived,
	// These are made from all runs together, and are made again.
	"step_networks": `cardinality(f.runs) > 0 OR ` + hasText,
	"rankings":      `cardinality(f.runs) > 0 OR ` + hasText,

	"cycles":          hasText,
	"phases":          hasText,
	"agents":          hasText,
	"disabled_agents": hasText,
	"memories":        hasText,
	"library":         hasText,
	"plans":           hasText,
	"pursuits":        hasText,
	"plan_steps":      hasText,
	"agent_runs":      `t.id = ANY(f.runs) OR ` + hasText,
	"scenarios":       hasText,
	"rehearsals":      `t.pattern_id = ANY(f.patterns) OR ` + hasText,
	"tallies":         hasText,
	"snapshots":       hasText,
	"spellings":       hasText,
	"dismissals":      hasText,

	// Their rows stay. Forget takes the text out of the first three, and the others hold none from runs.
	"near_misses": "false",
	"projects":    "false",
	"audit":       "false",
	"tokens":      "false",
	"tombstones":  "false",
	"aliases":     "false",
}

var errPreview = errors.New("only a preview")

// erasure is one forget, inside its transaction.
type erasure struct {
	tx                  *db.Project
	text, task          string
	spellings, remnants []string
	wire.Forgotten
}

// Erase deletes what a request names and what was derived from it. Without Confirm it does the same and rolls back,
// so that a preview cannot differ from the deed.
func Erase(ctx context.Context, p *db.Project, r wire.ForgetRequest) (wire.Forgotten, error) {
	e := &erasure{text: r.Text, task: r.Task, spellings: []string{}, remnants: []string{}}
	e.Forgotten = wire.Forgotten{Deleted: r.Confirm, Runs: []string{}, Patterns: []string{}, Rows: map[string]int{}}
	if r.Text != "" {
		e.spellings = tombstone.Spellings(r.Text)
	}

	// The tombstones are committed before the search. A run that the search misses was stored later, and its capture then sees them.
	if r.Confirm {
		err := p.Locked(ctx, func(tx *db.Project, _ *db.Progress) error { return tombstone.Save(ctx, tx, tombstone.For(p.Name, r)) })
		if err != nil {
			return e.Forgotten, err
		}
	}

	err := p.Locked(ctx, func(tx *db.Project, _ *db.Progress) error {
		e.tx = tx
		if err := e.carryOut(ctx, r); err != nil || r.Confirm {
			return err
		}
		return errPreview
	})
	if errors.Is(err, errPreview) {
		err = nil
	}
	return e.Forgotten, err
}

func (e *erasure) carryOut(ctx context.Context, r wire.ForgetRequest) error {
	if err := e.findRuns(ctx, r.Run); err != nil {
		return fmt.Errorf("find the runs: %w", err)
	}
	if err := e.findRemnants(ctx); err != nil {
		return fmt.Errorf("find what only those runs had: %w", err)
	}
	if err := e.findPatterns(ctx); err != nil {
		return fmt.Errorf("find the lessons: %w", err)
	}

	if err := run.Tally(ctx, e.tx, nil, e.Runs); err != nil {
		return err
	}

	if err := e.deleteRows(ctx); err != nil {
		return err
	}
	if err := e.deleteNearMisses(ctx); err != nil {
		return fmt.Errorf("delete the near misses: %w", err)
	}
	if err := e.deleteCopies(ctx); err != nil {
		return fmt.Errorf("delete other projects' copies of the lessons: %w", err)
	}
	return e.bury(ctx)
}

func (e *erasure) args() []any {
	otherCases, smallLetters := casesOf(e.text)

	var fieldNames string
	if e.text != "" {
		fieldNames = tombstone.FieldsLike(e.text)
	}
	return []any{e.spellings, e.Runs, e.task, e.remnants, e.Patterns, otherCases, smallLetters, fieldNames}
}

func (e *erasure) findRuns(ctx context.Context, run string) error {
	found, err := db.Collect(ctx, e.tx, "find runs", pgx.RowTo[string], forgetting+`
		SELECT t.id FROM experiences t, f WHERE project = $1 AND (t.id = $10 OR f.task <> '' AND t.body->>'taskId' = f.task OR `+hasText+`)
		UNION SELECT t.id FROM swept_runs t, f WHERE project = $1 AND (t.id = $10 OR `+ofTask+`)
		UNION SELECT t.id FROM runs t, f WHERE project = $1 AND `+hasText+`
		UNION SELECT x.id FROM spans t JOIN experiences x ON x.project = $1 AND strpos(x.id, t.trace_id) > 0, f WHERE t.project = $1 AND `+hasText+`
		ORDER BY 1`, append(e.args(), run)...)
	e.Runs = model.NotNil(found)
	return err
}

// findRemnants lists the texts in the runs' features that no other run has. Whatever was learned with one of them in it
// came from these runs. Their starts are enough, as lessons and concepts cut long texts short.
func (e *erasure) findRemnants(ctx context.Context) error {
	const shortest, longest = 8, 60
	if len(e.Runs) == 0 {
		return nil
	}

	texts := `SELECT left(leaf #>> '{}', $4) FROM runs, jsonb_path_query(features::jsonb, 'strict $.** ? (@.type() == "string")') AS leaf WHERE project = $1`
	remnants, err := db.Collect(ctx, e.tx, "find remnants", pgx.RowTo[string], `
		WITH unshared(text) AS (`+texts+` AND id = ANY($2) EXCEPT `+texts+` AND id <> ALL($2))
		SELECT text FROM unshared WHERE length(text) >= $3`, e.Runs, shortest, longest)

	for _, remnant := range remnants {
		e.remnants = append(e.remnants, tombstone.Spellings(remnant)...)
	}
	return err
}

// findPatterns takes those that have the text in any version, the learned ones that rest on the runs, and their copies.
// A pattern that a person or a trial ruled out stays unless it has their words, or it would be learned and served again.
func (e *erasure) findPatterns(ctx context.Context) error {
	found, err := db.Collect(ctx, e.tx, "find lessons", pgx.RowTo[string], forgetting+`,
		every AS (
			SELECT id, lesson, embedded FROM patterns WHERE project = $1
			UNION ALL SELECT pattern_id, lesson, '' FROM pattern_versions WHERE project = $1),
		direct AS (
			SELECT t.id FROM every t JOIN patterns now ON now.project = $1 AND now.id = t.id, f
			WHERE `+hasText+` OR now.lesson->>'source' NOT IN ('person', 'import') AND (`+mentions("f.remnants")+`
				OR t.lesson->'supportingExperiences' ?| f.runs AND coalesce(now.lesson->>'verdict', '') NOT IN ('person', 'trial')))
		SELECT id FROM direct
		UNION SELECT id FROM patterns WHERE project = $1 AND lesson->'origin'->>'patternId' IN (SELECT id FROM direct)
		ORDER BY 1`, e.args()...)
	e.Patterns = model.NotNil(found)
	return err
}

// deleteRows goes backwards, so that rows are counted before a cascade takes them.
func (e *erasure) deleteRows(ctx context.Context) error {
	for _, table := range slices.Backward(projectTables) {
		condition, isListed := forgetRules[table]
		if !isListed {
			condition = hasText
		}

		deleted, err := e.tx.Affect(ctx, "delete rows", forgetting+`DELETE FROM `+table+` t USING f WHERE t.project = $1 AND (`+condition+`)`, e.args()...)
		if err != nil {
			return fmt.Errorf("delete from %s: %w", table, err)
		}
		if deleted > 0 {
			e.Rows[table] += deleted
		}
	}

	// A phase that is computing may have read any of those rows, and must start its step again.
	return e.tx.Exec(ctx, "delete rows", `UPDATE projects SET revision = revision + 1, deletions = deletions + 1 WHERE project = $1`)
}

// deleteNearMisses keeps the unrelated ones, which share a row with those that go.
func (e *erasure) deleteNearMisses(ctx context.Context) error {
	var deleted int
	err := e.tx.Row(ctx, "delete near misses", forgetting+`,
		judged AS (
			SELECT t.miss, t.place, `+isDerived+` AS goes
			FROM f, (SELECT miss, place FROM near_misses, jsonb_array_elements(misses) WITH ORDINALITY AS listed(miss, place) WHERE project = $1) t),
		rewritten AS (
			UPDATE near_misses SET misses = (SELECT coalesce(jsonb_agg(miss ORDER BY place), '[]') FROM judged WHERE NOT goes) WHERE project = $1)
		SELECT count(*) FROM judged WHERE goes`, e.args()...).Scan(&deleted)

	if deleted > 0 {
		e.Rows["near_misses"] = deleted
	}
	return err
}

// deleteCopies follows the patterns into the other projects that they were offered to.
func (e *erasure) deleteCopies(ctx context.Context) error {
	type copies struct {
		Project string
		IDs     []string
	}

	elsewhere, err := db.Collect(ctx, e.tx, "delete copies", pgx.RowToStructByPos[copies], `
		SELECT project, array_agg(id) FROM patterns
		WHERE project <> $1 AND lesson->'origin'->>'project' = $1 AND lesson->'origin'->>'patternId' = ANY($2)
		GROUP BY project ORDER BY project`, e.Patterns)
	if err != nil {
		return err
	}

	for _, c := range elsewhere {
		other := &erasure{tx: e.tx.Other(c.Project), spellings: []string{}, remnants: []string{}}
		other.Forgotten = wire.Forgotten{Runs: []string{}, Patterns: c.IDs, Rows: e.Rows}
		if err := other.deleteRows(ctx); err != nil {
			return err
		}
	}
	return nil
}

// bury blanks the text in the rows that stay, and stores the tombstones of the runs that were found.
func (e *erasure) bury(ctx context.Context) error {
	// Counting a deletion makes a phase that has already read its runs start again.
	err := e.tx.Exec(ctx, "bury", forgetting+`,
		blanked AS (
			UPDATE audit SET subject = '' FROM f
			WHERE project = $1 AND EXISTS (SELECT FROM unnest(f.spellings) AS wanted WHERE strpos(`+folded("to_json(subject)::text")+`, `+folded("wanted")+`) > 0))
		UPDATE projects t SET deletions = deletions + 1, hand_offs = CASE WHEN `+hasText+` THEN '{}' ELSE hand_offs END
		FROM f WHERE project = $1`, e.args()...)
	if err != nil {
		return err
	}

	return tombstone.Save(ctx, e.tx, db.Column(e.Runs, func(id string) tombstone.Stone { return tombstone.ForID(e.tx.Name, tombstone.Run, id) }))
}
