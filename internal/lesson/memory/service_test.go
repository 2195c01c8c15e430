package memory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestANoteIsPrivateUnlessItIsShared(t *testing.T) {
	f := testcore.New(t)
	for namespace, key := range map[string]string{"private": "mine", "shared": "ours"} {
		testdb.Must(f.Notes.Remember(t.Context(), f.Project, wire.Memory{AgentID: "a", Namespace: namespace, Key: key, Value: "the port is 8080"}))(t)
	}

	for agent, wanted := range map[string]int{"a": 2, "b": 1} {
		page := testdb.Must(f.Notes.Memories(t.Context(), f.Project, db.Window{Limit: 10}, wire.MemoryQuery{AgentID: agent, Text: "port"}))(t)
		assert.Len(t, page.Items, wanted, agent)
	}
}

func TestANoteThatPersistsBecomesALesson(t *testing.T) {
	f := testcore.New(t)
	note := testdb.Must(f.Notes.Remember(t.Context(), f.Project, wire.Memory{AgentID: "a", Key: "style", Value: "Prefer table tests.", Persist: true}))(t)

	made := testdb.Must(lesson.Load(t.Context(), f.Project, note.PatternID))(t)
	assert.Equal(t, "Prefer table tests.", made.Description)
}
