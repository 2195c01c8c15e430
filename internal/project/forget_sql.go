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
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
	"github.com/nightlearn/nightlearn/internal/run"
)

// forgetting defines the row f, which the conditions of package table refer to. Its values are those of erasure.args.
const forgetting = `WITH f AS (
	SELECT $2::text[] AS spellings, $3::text[] AS runs, $4::text AS task, $5::text[] AS remnants, $6::text[] AS patterns,
		$7::text AS other_cases, $8::text AS small_letters, $9::text AS field_names) `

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

var errPreview = errors.New("only a preview")

// erasure is one forget, inside its transaction.
type erasure struct {
	tx                  *db.Project
	tables              table.Set
	text, task          string
	spellings, remnants []string
	wire.Forgotten
}

// Erase deletes what a request names and what was derived from it. Without Confirm it does the same and rolls back,
// so that a preview cannot differ from the deed.
func (s *Service) Erase(ctx context.Context, p *db.Project, r wire.ForgetRequest) (wire.Forgotten, error) {
	e := &erasure{tables: s.Tables, text: r.Text, task: r.Task, spellings: []string{}, remnants: []string{}}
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
	if err := e.dropQuotations(ctx); err != nil {
		return err
	}
	if err := e.findLessons(ctx); err != nil {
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
		SELECT t.id FROM experiences t, f WHERE project = $1 AND (t.id = $10 OR f.task <> '' AND t.body->>'taskId' = f.task OR `+table.HasText+`)
		UNION SELECT t.id FROM swept_runs t, f WHERE project = $1 AND (t.id = $10 OR `+table.OfTask+`)
		UNION SELECT t.id FROM runs t, f WHERE project = $1 AND `+table.HasText+`
		UNION SELECT x.id FROM spans t JOIN experiences x ON x.project = $1 AND strpos(x.id, t.trace_id) > 0, f WHERE t.project = $1 AND `+table.HasText+`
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

// dropQuotations takes the user's words in the forgotten runs out of the lessons that will stay, such as a rule that they had to repeat.
func (e *erasure) dropQuotations(ctx context.Context) error {
	const isForgotten = `(q->>'runId' = ANY(f.runs) OR f.task <> '' AND q->>'taskId' = f.task)`

	for _, name := range []string{"patterns", "pattern_versions"} {
		err := e.tx.Exec(ctx, "take quotations out of "+name, forgetting+`
			UPDATE `+name+` SET lesson = jsonb_set(lesson, '{said}',
				(SELECT coalesce(jsonb_agg(q), '[]') FROM jsonb_array_elements(lesson->'said') q WHERE `+isForgotten+` IS NOT TRUE))
			FROM f WHERE project = $1 AND EXISTS (SELECT FROM jsonb_array_elements(lesson->'said') q WHERE `+isForgotten+`)`, e.args()...)
		if err != nil {
			return err
		}
	}
	return nil
}

// findLessons takes those that have the text in any version, the learned ones that rest on the runs, and their copies.
// A lesson that a person or a trial ruled out stays unless it has their words, or it would be learned and served again.
func (e *erasure) findLessons(ctx context.Context) error {
	found, err := db.Collect(ctx, e.tx, "find lessons", pgx.RowTo[string], forgetting+`,
		every AS (
			SELECT id, lesson, embedded FROM patterns WHERE project = $1
			UNION ALL SELECT pattern_id, lesson, '' FROM pattern_versions WHERE project = $1),
		direct AS (
			SELECT t.id FROM every t JOIN patterns now ON now.project = $1 AND now.id = t.id, f
			WHERE `+table.HasText+` OR now.lesson->>'source' NOT IN ('person', 'import') AND (`+table.Mentions("f.remnants")+`
				OR t.lesson->'supportingExperiences' ?| f.runs AND coalesce(now.lesson->>'verdict', '') NOT IN ('person', 'trial')))
		SELECT id FROM direct
		UNION SELECT id FROM patterns WHERE project = $1 AND lesson->'origin'->>'patternId' IN (SELECT id FROM direct)
		ORDER BY 1`, e.args()...)
	e.Patterns = model.NotNil(found)
	return err
}

// deleteRows goes backwards, so that rows are counted before a cascade takes them.
func (e *erasure) deleteRows(ctx context.Context) error {
	for _, t := range slices.Backward(e.tables) {
		deleted, err := e.tx.Affect(ctx, "delete from "+t.Name,
			forgetting+`DELETE FROM `+t.Name+` t USING f WHERE t.project = $1 AND (`+t.Forgotten+`)`, e.args()...)
		if err != nil {
			return err
		}
		if deleted > 0 {
			e.Rows[t.Name] += deleted
		}
	}

	// A phase that is computing may have read any of those rows, and must start its step again.
	return e.tx.Exec(ctx, "count the deletion", `UPDATE projects SET revision = revision + 1, deletions = deletions + 1 WHERE project = $1`)
}

// deleteNearMisses keeps the unrelated ones, which share a row with those that go.
func (e *erasure) deleteNearMisses(ctx context.Context) error {
	var deleted int
	err := e.tx.Row(ctx, "delete near misses", forgetting+`,
		judged AS (
			SELECT t.miss, t.place, `+table.IsDerived+` AS goes
			FROM f, (SELECT miss, place FROM near_misses, jsonb_array_elements(misses) WITH ORDINALITY AS listed(miss, place) WHERE project = $1) t),
		rewritten AS (
			UPDATE near_misses SET misses = (SELECT coalesce(jsonb_agg(miss ORDER BY place), '[]') FROM judged WHERE NOT goes) WHERE project = $1)
		SELECT count(*) FROM judged WHERE goes`, e.args()...).Scan(&deleted)

	if deleted > 0 {
		e.Rows["near_misses"] = deleted
	}
	return err
}

// deleteCopies follows the lessons into the other projects that they were offered to.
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
		other := &erasure{tables: e.tables, tx: e.tx.Other(c.Project), spellings: []string{}, remnants: []string{}}
		other.Forgotten = wire.Forgotten{Runs: []string{}, Patterns: c.IDs, Rows: e.Rows}
		if err := other.deleteRows(ctx); err != nil {
			return err
		}
	}
	return nil
}

// bury removes the text from the rows that are not deleted. It also stores a tombstone for each deleted run, so that it cannot be imported again.
func (e *erasure) bury(ctx context.Context) error {
	// Counting a deletion makes a phase that has already read its runs start again.
	err := e.tx.Exec(ctx, "blank the forgotten text", forgetting+`,
		blanked AS (
			UPDATE audit SET subject = '' FROM f
			WHERE project = $1 AND EXISTS (SELECT FROM unnest(f.spellings) AS wanted WHERE strpos(`+table.Folded("to_json(subject)::text")+`, `+table.Folded("wanted")+`) > 0))
		UPDATE projects t SET deletions = deletions + 1, hand_offs = CASE WHEN `+table.HasText+` THEN '{}' ELSE hand_offs END
		FROM f WHERE project = $1`, e.args()...)
	if err != nil {
		return err
	}

	return tombstone.Save(ctx, e.tx, db.Column(e.Runs, func(id string) tombstone.Stone { return tombstone.ForID(e.tx.Name, tombstone.Run, id) }))
}
