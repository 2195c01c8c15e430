package history

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/history/match"
	"github.com/nightlearn/nightlearn/internal/run"
)

// revised is an entry with the revision of the run that it was made from, or 0 for whichever is stored.
type revised struct {
	match.Entry
	revision int
}

// saveEntries passes over a run that has been forgotten or amended meanwhile.
func saveEntries(ctx context.Context, p *db.Project, entries []revised) error {
	type e = revised
	return p.Exec(ctx, "save the runs' words", `
		INSERT INTO run_words AS old
		SELECT $1, given.id, stored.revision, task_id, at, title, words
		FROM unnest($2::text[], $3::int[], $4::text[], $5::timestamptz[], $6::text[], $7::text[]) AS given(id, revision, task_id, at, title, words),
			LATERAL (SELECT revision FROM experiences WHERE project = $1 AND id = given.id FOR KEY SHARE) stored
		WHERE given.revision IN (0, stored.revision) ORDER BY given.id
		ON CONFLICT (project, id) DO UPDATE SET revision = excluded.revision, title = excluded.title, words = excluded.words
		WHERE (old.revision, old.words) <> (excluded.revision, excluded.words)`,
		db.Column(entries, func(e e) string { return e.RunID }), db.Column(entries, func(e e) int { return e.revision }),
		db.Column(entries, func(e e) string { return e.Task }), db.Column(entries, func(e e) time.Time { return storable(e.At) }),
		db.Column(entries, func(e e) string { return e.Title }), db.Column(entries, func(e e) string { return e.Words }))
}

// storable replaces the year 0, which a run's own clock may give and PostgreSQL lacks.
func storable(at time.Time) time.Time {
	if at.Year() < 1 {
		return time.Time{}
	}
	return at
}

// loadUnindexed returns the latest of the runs that wait for a cycle and have no words yet, and counts all of those.
func loadUnindexed(ctx context.Context, p *db.Project, featureVersion, most int) (pending []run.Pending, total int, err error) {
	ids, err := db.Collect(ctx, p, "list the runs without words", pgx.RowTo[string], `
		SELECT id FROM (
			SELECT id, revision, seq FROM experiences WHERE project = $1 AND state = 'new'
			UNION ALL SELECT id, NULL, ordinal FROM runs WHERE project = $1 AND version < $2) e
		WHERE NOT EXISTS (SELECT FROM run_words w WHERE w.project = $1 AND w.id = e.id AND w.revision = coalesce(e.revision, w.revision) OFFSET 0)
		ORDER BY seq DESC`, featureVersion)
	if err != nil || len(ids) == 0 {
		return nil, 0, err
	}

	pending, err = run.Bodies(ctx, p, ids[:min(len(ids), most)])
	return pending, len(ids), err
}

// question asks for the runs that have all of some terms. Those that have the phrase come first, and then the latest.
type question struct {
	terms, phrase []string
	// isPrefix lets each term be the start of a word.
	isPrefix bool
}

func findRuns(ctx context.Context, p *db.Project, q question, narrowing *run.Narrowing) ([]string, error) {
	// No term has a quote or a backslash.
	ending := map[bool]string{false: "'", true: "':*"}[q.isPrefix]
	query := "'/" + p.Name + "' & '" + strings.Join(q.terms, ending+" & '") + ending

	var where db.Conditions
	where.Add(`lexemes_of(project, words) @@ %s::tsquery`, query)
	narrowing.AddTo(&where)

	order := `at DESC, id`
	if len(q.phrase) > 1 {
		order = `strpos(words, ` + where.Arg(" "+strings.Join(q.phrase, " ")+" ") + `) = 0, ` + order
	}

	// The project is compared in a way that no index can serve, so that the index of words is the one used.
	return db.Collect(ctx, p, "search the runs", pgx.RowTo[string], `
		SELECT id FROM (SELECT id, at, words FROM run_words WHERE project || '' = $1`+where.SQL+` ORDER BY at DESC, id LIMIT `+where.Arg(maxHits)+`) latest
		ORDER BY `+order, where.Args...)
}

// hit is a stored run, with the title of its conversation.
type hit struct {
	ID    string
	Body  []byte
	Title string
}

func loadHits(ctx context.Context, p *db.Project, ids []string) ([]hit, error) {
	return db.Collect(ctx, p, "read the runs that were found", pgx.RowToStructByPos[hit], `
		SELECT wanted.id, e.body::text, coalesce((
			SELECT title FROM run_words WHERE project = $1 AND title <> '' AND task_id = (SELECT task_id FROM run_words WHERE project = $1 AND id = wanted.id)
			ORDER BY at LIMIT 1), '')
		FROM unnest($2::text[]) WITH ORDINALITY AS wanted(id, place), LATERAL (SELECT body FROM experiences WHERE project = $1 AND id = wanted.id OFFSET 0) e
		ORDER BY place`, ids)
}
