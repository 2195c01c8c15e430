package project

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
)

// decided holds for a lesson that a person has decided on.
const decided = `(lesson ? 'pinned' OR lesson ? 'approved' OR coalesce(lesson->>'verdict', '') = 'person')`

// Aliases returns the project that each alias stands for.
func Aliases(ctx context.Context, pool *db.Pool) (aliases map[string]string, err error) {
	err = pool.Row(ctx, "read aliases", `SELECT coalesce(json_object_agg(alias, project), '{}') FROM aliases`).Scan(&aliases)
	return aliases, err
}

// Existing returns those of the names that are projects, in the given order.
func Existing(ctx context.Context, pool *db.Pool, names []string) ([]string, error) {
	return db.Collect(ctx, pool, "look for the projects", pgx.RowTo[string], `
		SELECT name FROM unnest($1::text[]) WITH ORDINALITY AS asked(name, place) JOIN projects ON project = name ORDER BY place`, names)
}

// addAlias gives the project another name, unless that is taken.
func addAlias(ctx context.Context, p *db.Project, alias string) error {
	return p.Exec(ctx, "add alias", `INSERT INTO aliases SELECT $2, $1 WHERE NOT EXISTS (SELECT FROM projects WHERE project = $2) ON CONFLICT DO NOTHING`, alias)
}

// moveRows moves all of the project's rows to another name, which may be a project already, and leaves its own name as an alias.
func (s *Service) moveRows(ctx context.Context, p *db.Project, to string) (wire.Moved, error) {
	m := move{to: to, tables: append(slices.Clone(s.Tables), table.Table{Name: "tombstones"}), Moved: wire.Moved{Project: to, Overlaps: map[string]int{}}}
	err := p.Transact(ctx, func(tx *db.Project) error {
		m.from = tx
		return m.carryOut(ctx)
	})
	return m.Moved, err
}

// move is one rename or merge, inside its transaction. Its statements have the two names as $1 and $2.
type move struct {
	from    *db.Project
	to      string
	tables  table.Set
	isMerge bool
	wire.Moved
}

func (m *move) carryOut(ctx context.Context) error {
	locked, err := db.Collect(ctx, m.from, "lock and prepare the projects", pgx.RowTo[string], `SELECT project FROM projects WHERE project IN ($1, $2) ORDER BY project FOR UPDATE`, m.to)
	if err != nil || !slices.Contains(locked, m.from.Name) {
		return err
	}

	m.isMerge = slices.Contains(locked, m.to)
	if m.isMerge {
		if err := m.prepareMerge(ctx); err != nil {
			return err
		}
	}

	err = m.from.Exec(ctx, "lock and prepare the projects", `UPDATE tombstones SET salt = $1 WHERE project = $1 AND salt = ''`)
	if err != nil {
		return err
	}

	for _, t := range m.tables {
		if m.isMerge && t.IsRemade {
			continue
		}
		if err := m.copyRows(ctx, t.Name); err != nil {
			return err
		}
	}

	if err := m.tables.Empty(ctx, m.from); err != nil {
		return err
	}
	return m.redirect(ctx)
}

func (m *move) prepareMerge(ctx context.Context) error {
	// A turn of a conversation has the same id wherever it was stored. Other runs may share an id by chance.
	clashes, err := db.Collect(ctx, m.from, "prepare merge", pgx.RowTo[string], `
		SELECT id FROM experiences ours JOIN experiences theirs USING (id)
		WHERE ours.project = $1 AND theirs.project = $2 AND NOT ours.hashes && theirs.hashes
			AND ours.body->'context'->'conversation_id' IS NULL LIMIT 1`, m.to)
	if err != nil {
		return err
	}
	if len(clashes) > 0 {
		return model.Errorf(model.ErrConflict, "both projects have a run %q, with other content, and a merge would lose one; nothing was changed", clashes[0])
	}

	for _, statement := range []string{
		// Of two copies of a lesson, one that a person has decided on stays.
		`DELETE FROM patterns WHERE project = $2 AND NOT ` + decided + ` AND id IN (SELECT id FROM patterns WHERE project = $1 AND ` + decided + `)`,
		`DELETE FROM patterns WHERE project = $1 AND id IN (SELECT id FROM patterns WHERE project = $2)`,
		`UPDATE experiences SET state = 'new', attempts = 0, failure = NULL WHERE project = $1 AND $2 <> ''`,
		// A new lineage id makes every process drop its cached lessons.
		`UPDATE projects SET lineage = gen_random_uuid(), deletions = deletions + 1,
			(revision, nights) = (SELECT max(revision) + 1, max(nights) FROM projects WHERE project IN ($1, $2)) WHERE project = $2`,
	} {
		if err := m.from.Exec(ctx, "prepare merge", statement, m.to); err != nil {
			return err
		}
	}

	return nil
}

// copyRows inserts copies, since the foreign keys do not let a project's name be updated.
func (m *move) copyRows(ctx context.Context, table string) error {
	names, order, err := portableColumns(ctx, m.from, table)
	if err != nil {
		return err
	}
	if order == "seq" {
		names = append(names, "seq")
	}
	list := strings.Join(names, ", ")

	var found, copied int
	err = m.from.Row(ctx, "move "+table, `
		WITH copied AS (INSERT INTO `+table+` (project, `+list+`) SELECT $2, `+list+` FROM `+table+` WHERE project = $1 ON CONFLICT DO NOTHING RETURNING 1)
		SELECT (SELECT count(*) FROM `+table+` WHERE project = $1), count(*) FROM copied`, m.to).Scan(&found, &copied)

	if found > copied {
		m.Overlaps[table] = found - copied
	}
	switch table {
	case "experiences":
		m.Runs = copied
	case "patterns":
		m.Patterns = copied
	}

	return err
}

// redirect points all that names the old project to the new one.
func (m *move) redirect(ctx context.Context) error {
	for _, statement := range []string{
		`UPDATE tokens SET name = name || ' (' || $1 || ')' WHERE project = $1 AND name IN (SELECT name FROM tokens WHERE project = $2)`,
		`UPDATE tokens SET project = $2 WHERE project = $1`,
		`UPDATE audit SET project = $2 WHERE project = $1`,
		`UPDATE patterns SET lesson = jsonb_set(lesson, '{origin,project}', to_jsonb($2::text)) WHERE lesson->'origin'->>'project' = $1`,
		`UPDATE aliases SET project = $2 WHERE project = $1`,
		`DELETE FROM aliases WHERE alias IN ($1, $2)`,
		`INSERT INTO aliases VALUES ($1, $2)`,
	} {
		if err := m.from.Exec(ctx, "point the old name to the new one", statement, m.to); err != nil {
			return err
		}
	}
	return nil
}
