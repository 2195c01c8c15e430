package db_test

import (
	"database/sql"
	"testing"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/schema"
)

func TestARuleThatAnEarlierReleaseMovedGetsItsHeading(t *testing.T) {
	url := testdb.Empty(t)
	conn := testdb.Must(sql.Open("pgx", url))(t)
	defer conn.Close()

	released := testdb.Must(goose.NewProvider(goose.DialectPostgres, conn, schema.Migrations))(t)
	testdb.Must(released.UpTo(t.Context(), 26))(t)
	testdb.Exec(t, url, `INSERT INTO projects (project) VALUES ('p')`)

	rules := []struct {
		section, stored, wanted string
		isMoved, isPinned       bool
	}{
		{"Never do these", "Drop the table", "[Never do these] Drop the table", true, true},
		{"On Windows", "Sign it", "[On Windows] Sign it", true, false},
		{"Never:", "Never: Squash", "Never: Squash", true, false},
		{"AGENTS.md", "Be brief", "Be brief", true, false},
		{"", "Be kind", "Be kind", true, false},
		{"Style", "Use tabs", "Use tabs", false, false},
	}
	for _, r := range rules {
		testdb.Exec(t, url, `INSERT INTO patterns (project, id, status, revision, lesson) VALUES ('p', $1, 'trial', 0,
			jsonb_build_object('description', $1::text, 'file', jsonb_build_object('section', $2::text, 'moved', $3::boolean)))`, r.stored, r.section, r.isMoved)
	}

	testdb.Must(db.Open(t.Context(), url))(t).Close()

	for _, r := range rules {
		var description string
		var isPinned bool
		row := conn.QueryRowContext(t.Context(), `SELECT lesson->>'description', lesson ? 'pinned' FROM patterns WHERE id = $1`, r.stored)
		require.NoError(t, row.Scan(&description, &isPinned))
		assert.Equal(t, r.wanted, description)
		assert.Equal(t, r.isPinned, isPinned, r.stored)
	}
}

func TestLessonsOfEveryReleaseAreConvertedOnce(t *testing.T) {
	url := testdb.Empty(t)
	conn := testdb.Must(sql.Open("pgx", url))(t)
	defer conn.Close()

	testdb.Must(testdb.Must(goose.NewProvider(goose.DialectPostgres, conn, schema.Migrations))(t).UpTo(t.Context(), 26))(t)
	testdb.Exec(t, url, `INSERT INTO projects (project, nights) VALUES ('p', 7)`)
	for id, stored := range map[string]string{
		"merged": `{"status": "retired", "verdict": "merge", "reason": "merged into abc"}`,
		"judged": `{"status": "proven", "trialState": {"odds": 40}, "evidence": {"metric": "tokens", "trial": {"tasks": 90}}}`,
		"obeyed": `{"status": "proven", "version": 3, "prior": 0.5, "trialState": {"odds": 200, "number": 2}, "evidence": {"metric": "steps_lost", "trial": {"tasks": 40}}}`,
	} {
		testdb.Exec(t, url, `INSERT INTO patterns (project, id, status, revision, lesson) VALUES ('p', $1, $2::jsonb->>'status', 0, $2)`, id, stored)
	}

	pool := testdb.Must(db.Open(t.Context(), url))(t)
	defer pool.Close()
	testdb.Exec(t, url, `SELECT convert_lessons('p')`)
	lessons := testdb.Must(lesson.ByID(t.Context(), pool.Project("p"), []string{"merged", "judged", "obeyed"}))(t)

	assert.Equal(t, "abc", lessons["merged"].MergedInto)
	assert.Equal(t, model.TrialState{Odds: 40, Helps: 40}, lessons["judged"].Trial)
	assert.Equal(t, wire.Proven, lessons["judged"].Status)

	obeyed := lessons["obeyed"]
	assert.Equal(t, []any{wire.Trial, 4, model.TrialState{Since: 8, WarmedUp: true, EarlierNumber: 2}}, []any{obeyed.Status, obeyed.Version, obeyed.Trial})
	assert.Nil(t, obeyed.Evidence.Trial)
	assert.Less(t, obeyed.Confidence, 0.5)
}
