package project

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

// handOverRuns hands runs, listed by their new project, over to those projects, and deletes what this one learned from them.
// The other projects learn that again. What a person or a trial has decided cannot be learned again, so it goes along with its runs,
// or stays if they part. It counts the runs that left and the lessons that went.
func (s *Service) handOverRuns(ctx context.Context, p *db.Project, runs map[string][]string) (moved wire.RunsMoved, err error) {
	err = p.Locked(ctx, func(tx *db.Project, _ *db.Progress) error {
		e := &erasure{tables: s.Tables, tx: tx, spellings: []string{}, remnants: []string{}}
		e.Rows = map[string]int{}

		var handedOver []string
		for _, to := range model.SortedKeys(runs) {
			copied, err := copyRuns(ctx, tx, to, runs[to])
			if err != nil {
				return fmt.Errorf("copy runs to project %s: %w", to, err)
			}
			if err := copyTombstones(ctx, tx, to, len(copied) > 0); err != nil {
				return fmt.Errorf("tell project %s what was forgotten: %w", to, err)
			}
			lessons, err := copySettledLessons(ctx, tx, to, copied)
			if err != nil {
				return fmt.Errorf("copy lessons to project %s: %w", to, err)
			}

			e.Runs = append(e.Runs, copied...)
			handedOver = append(handedOver, lessons...)
		}
		if len(e.Runs) == 0 {
			return nil
		}

		if err := e.release(ctx, handedOver); err != nil {
			return fmt.Errorf("delete what was learned from the moved runs: %w", err)
		}
		moved = wire.RunsMoved{Runs: len(e.Runs), Patterns: len(e.Patterns)}
		return nil
	})
	return moved, err
}

// copyRuns returns those of the ids that this project has.
func copyRuns(ctx context.Context, p *db.Project, to string, ids []string) ([]string, error) {
	return db.Collect(ctx, p.Other(to), "copy runs", pgx.RowTo[string], `
		WITH leaving AS (SELECT * FROM experiences WHERE project = $2 AND id = ANY($3)),
		project AS (INSERT INTO projects (project) SELECT $1 WHERE EXISTS (SELECT FROM leaving) ON CONFLICT DO NOTHING),
		copied AS (
			INSERT INTO experiences (project, id, seq, agent_type, hashes, body)
			SELECT $1, id, nextval('experiences_seq_seq'), agent_type, hashes, body FROM (SELECT * FROM leaving ORDER BY seq) oldest_first
			ON CONFLICT DO NOTHING)
		SELECT id FROM leaving`, p.Name, ids)
}

// copyTombstones keeps what was forgotten here from being imported there. A forgotten text goes only where this project's runs do.
func copyTombstones(ctx context.Context, p *db.Project, to string, withTexts bool) error {
	return p.Exec(ctx, "copy tombstones", `
		INSERT INTO tombstones (project, kind, digest, length, checksum, salt)
		SELECT $2, kind, digest, length, checksum, coalesce(nullif(salt, ''), $1) FROM tombstones
		WHERE project = $1 AND ($3 OR kind <> 'text') ON CONFLICT DO NOTHING`, to, withTexts)
}

// copySettledLessons copies the lessons that a person or a trial has decided on, and that rest on these runs alone. It returns their ids.
// Of two copies of a lesson, the other project's stays only if a person has decided on it.
func copySettledLessons(ctx context.Context, p *db.Project, to string, runs []string) ([]string, error) {
	ids, err := db.Collect(ctx, p, "copy settled lessons", pgx.RowTo[string], `
		SELECT id FROM patterns WHERE project = $1 AND (`+decided+` OR status = 'proven' OR lesson->>'verdict' = 'trial')
			AND lesson->'supportingExperiences'->0 IS NOT NULL AND lesson->'supportingExperiences' <@ to_jsonb($2::text[])`, model.NotNil(runs))
	if err != nil || len(ids) == 0 {
		return nil, err
	}

	for _, statement := range []string{
		// A new lineage makes every process read the lessons again, and the deletion makes a cycle there compute again.
		`UPDATE projects SET lineage = gen_random_uuid(), deletions = deletions + 1,
			(revision, nights) = (SELECT max(revision) + 1, max(nights) FROM projects WHERE project IN ($1, $2))
		WHERE project = $2 AND cardinality($3::text[]) > 0`,
		`DELETE FROM patterns WHERE project = $2 AND project <> $1 AND id = ANY($3) AND NOT ` + decided,
		`WITH copied AS (
			INSERT INTO patterns (project, id, status, revision, lesson)
			SELECT $2, id, status, revision, lesson FROM patterns WHERE project = $1 AND id = ANY($3) ON CONFLICT DO NOTHING RETURNING id)
		INSERT INTO pattern_versions (project, pattern_id, version, lesson, status, at)
		SELECT $2, pattern_id, version, lesson, status, at FROM pattern_versions WHERE project = $1 AND pattern_id IN (SELECT id FROM copied)`,
	} {
		if err := p.Exec(ctx, "copy settled lessons", statement, to, ids); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// release deletes runs and what was derived from them as a forget does, but leaves no tombstone.
func (e *erasure) release(ctx context.Context, handedOver []string) error {
	if err := e.findRemnants(ctx); err != nil {
		return err
	}
	if err := e.findLessons(ctx); err != nil {
		return err
	}

	undecided, err := db.Collect(ctx, e.tx, "find the undecided lessons", pgx.RowTo[string], `SELECT id FROM patterns WHERE project = $1 AND id = ANY($2) AND NOT `+decided, e.Patterns)
	if err != nil {
		return err
	}
	e.Patterns = model.NotNil(model.Set(append(undecided, handedOver...)...))

	if err := run.Tally(ctx, e.tx, nil, e.Runs); err != nil {
		return err
	}
	return e.deleteRows(ctx)
}
