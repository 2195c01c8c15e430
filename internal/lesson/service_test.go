package lesson_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestAPersonWritesEditsRetiresAndRollsBackALesson(t *testing.T) {
	f := testcore.New(t)
	added := testdb.Must(f.Lessons.Add(t.Context(), f.Project, wire.NewPattern{Description: "Keep commits small."}))(t)
	assert.Equal(t, wire.Trial, added.Status)

	edited := testdb.Must(f.Lessons.Amend(t.Context(), f.Project, added.ID, wire.PatternEdit{Description: new("Keep commits tiny.")}))(t)
	_, err := f.Lessons.Decide(t.Context(), f.Project, added.ID, "retire", wire.Decision{IfVersion: added.Version})
	require.ErrorIs(t, err, model.ErrConflict, "the decision was made on a version that is gone")

	retired := testdb.Must(f.Lessons.Decide(t.Context(), f.Project, added.ID, "retire", wire.Decision{IfVersion: edited.Version}))(t)
	assert.Equal(t, wire.Retired, retired.Status)

	back := testdb.Must(f.Lessons.Decide(t.Context(), f.Project, added.ID, "rollback", wire.Decision{Version: added.Version}))(t)
	assert.Equal(t, []any{wire.Trial, "Keep commits small."}, []any{back.Status, back.Description})

	versions := testdb.Must(lesson.Versions(t.Context(), f.Project, added.ID))(t)
	assert.Len(t, versions.Items, 4)
}

func TestALessonIsFoundByItsWordsInAnyOrder(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, testcore.Stumbles(6)...)
	f.Sleep(t)

	for search, isFound := range map[string]bool{"script missing": true, "cargo": false} {
		page := testdb.Must(lesson.List(t.Context(), f.Project, db.Window{Limit: 10}, lesson.Filter{Search: search}))(t)
		assert.Equal(t, isFound, len(page.Items) > 0, search)
	}
}
