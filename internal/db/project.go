package db

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Project reads and writes one project. Each of its statements gets the project's name as $1.
type Project struct {
	Conn
	Name string
	// pool is nil inside a transaction.
	pool *Pool
}

// Project returns a handle. The project itself is made by its first write.
func (s *Pool) Project(name string) *Project {
	p := projectOn(s.pool, name)
	p.pool = s
	return p
}

func projectOn(q querier, name string) *Project {
	return &Project{Conn: Conn{querier: q, leading: []any{name}}, Name: name}
}

// Other returns a handle on another project, in the same transaction.
func (p *Project) Other(name string) *Project { return projectOn(p.querier, name) }

// Global runs statements in the same transaction that do not take the project's name.
func (p *Project) Global() Conn { return Conn{querier: p.querier, readOnly: p.readOnly} }

// ReadOnly returns a handle whose writes PostgreSQL refuses, for code that must leave its writes until it holds the lock.
func (p *Project) ReadOnly() *Project {
	reader := *p
	reader.readOnly = p.pool.pool
	return &reader
}

// Transact runs work in a transaction, which is rolled back if the work fails.
func (p *Project) Transact(ctx context.Context, work func(tx *Project) error) error {
	if p.readOnly != nil {
		return pgx.BeginTxFunc(ctx, p.readOnly, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error { return work(projectOn(tx, p.Name)) })
	}
	return pgx.BeginFunc(ctx, p.querier, func(tx pgx.Tx) error { return work(projectOn(tx, p.Name)) })
}

// Exists reports whether anything was ever written to the project.
func (p *Project) Exists(ctx context.Context) (exists bool, err error) {
	err = p.Row(ctx, "look for the project", `SELECT `+ProjectExists).Scan(&exists)
	return exists, err
}

// HasRows reports whether the project has anything in a table.
func (p *Project) HasRows(ctx context.Context, table string) (has bool, err error) {
	err = p.Row(ctx, "look into "+table, `SELECT EXISTS (SELECT FROM `+pgx.Identifier{table}.Sanitize()+` WHERE project = $1)`).Scan(&has)
	return has, err
}

// ProjectExists is a condition on the project $1.
const ProjectExists = `EXISTS (SELECT FROM projects WHERE project = $1)`

// EnsureProject looks first, since a conflict with a row that a phase has updated would wait for that phase.
const EnsureProject = `
	INSERT INTO projects (project) SELECT $1 WHERE NOT ` + ProjectExists + `
	ON CONFLICT DO NOTHING`

// Revise raises the project's revision, which makes every process read its lessons again.
func (p *Project) Revise(ctx context.Context) (revision int64, err error) {
	err = p.Row(ctx, "raise the project's revision", `UPDATE projects SET revision = revision + 1 WHERE project = $1 RETURNING revision`).Scan(&revision)
	return revision, err
}

// Head identifies the state of a project's lessons. Every recall reads it, to see whether the lessons in memory are still current.
type Head struct {
	Revision int64
	Lineage  string
}

// Head reads the project's revision, and whether any project is in an idle cycle.
func (p *Project) Head(ctx context.Context) (head Head, napping bool, err error) {
	err = p.Row(ctx, "read the project's revision", `
		SELECT coalesce(max(revision), 0), coalesce(max(lineage::text), ''),
			EXISTS (SELECT FROM cycles WHERE status = 'running' AND trigger = 'idle')
		FROM projects WHERE project = $1`).Scan(&head.Revision, &head.Lineage, &napping)
	return head, napping, err
}

// Edition is a key for caches: it changes whenever the project's runs or lessons do.
type Edition struct {
	Runs    RunsEdition
	Lessons LessonsEdition
}

// RunsEdition changes when runs are taken in, derived again or deleted.
type RunsEdition struct {
	Lineage             string
	Digested, Deletions int64
	Outdated            int
}

// LessonsEdition changes when lessons are written or deleted.
type LessonsEdition struct {
	Lineage             string
	Revision, Deletions int64
	Count               int
}

// Edition reads the project's present edition. It is zero if the project does not exist.
func (p *Project) Edition(ctx context.Context, featureVersion int) (e Edition, err error) {
	err = p.Row(ctx, "read the project's edition", `
		SELECT coalesce(max(lineage::text), ''), coalesce(max(digested), 0), coalesce(max(deletions), 0), coalesce(max(revision), 0),
			(SELECT count(*) FROM runs WHERE project = $1 AND version < $2), (SELECT count(*) FROM patterns WHERE project = $1)
		FROM projects WHERE project = $1`, featureVersion).
		Scan(&e.Runs.Lineage, &e.Runs.Digested, &e.Runs.Deletions, &e.Lessons.Revision, &e.Runs.Outdated, &e.Lessons.Count)

	e.Lessons.Lineage = e.Runs.Lineage
	e.Lessons.Deletions = e.Runs.Deletions
	return e, err
}
