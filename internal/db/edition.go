package db

import (
	"context"
)

// Edition tells whether what was read from a project still holds.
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

// Edition reads the project's present one. That of a project that does not exist is zero.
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
