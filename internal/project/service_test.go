package project_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func learned(t *testing.T) testcore.Fixture {
	t.Helper()
	f := testcore.New(t)
	f.Capture(t, testcore.Stumbles(6)...)
	f.Sleep(t)
	return f
}

func TestForgettingPreviewsDeletesAndKeepsOut(t *testing.T) {
	f := learned(t)
	request := wire.ForgetRequest{Text: "just test"}
	preview := testdb.Must(f.Projects.Forget(t.Context(), f.Project, request))(t)
	assert.Len(t, preview.Runs, 6)

	request.Confirm = true
	deed := testdb.Must(f.Projects.Forget(t.Context(), f.Project, request))(t)
	assert.Equal(t, preview.Rows, deed.Rows)

	f.Capture(t, testcore.Stumbles(7)...)
	var export strings.Builder
	require.NoError(t, f.Projects.Export(t.Context(), f.Project, &export))
	assert.NotContains(t, export.String(), "just test")
}

func TestAnExportIsRestoredWholeAndOnce(t *testing.T) {
	f := learned(t)
	var export strings.Builder
	require.NoError(t, f.Projects.Export(t.Context(), f.Project, &export))

	other := f.Pool.Project("other")
	first := testdb.Must(f.Projects.Restore(t.Context(), other, strings.NewReader(export.String())))(t)
	second := testdb.Must(f.Projects.Restore(t.Context(), other, strings.NewReader(export.String())))(t)
	assert.Equal(t, []int{0, first.Accepted}, []int{second.Accepted, second.Duplicates})

	wanted := testdb.Must(lesson.All(t.Context(), f.Project))(t)
	restored := testdb.Must(lesson.All(t.Context(), other))(t)
	assert.Equal(t, wanted, restored)
}

func TestResettingOneAgentTypeLeavesTheOthers(t *testing.T) {
	f := learned(t)
	f.Capture(t, model.Record{AgentType: "tester"})

	status := testdb.Must(f.Projects.Reset(t.Context(), f.Project, wire.Reset{Confirm: "test", AgentType: "coder"}))(t)
	assert.Equal(t, 1, status.Runs)

	status = testdb.Must(f.Projects.Reset(t.Context(), f.Project, wire.Reset{Confirm: "test"}))(t)
	assert.Zero(t, status.Runs)
}
