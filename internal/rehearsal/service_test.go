package rehearsal_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// started counts the workflows that would have been started.
type started struct {
	rehearsal.Workflows
	count int
}

func (s *started) Rehearse(context.Context, string, string) error {
	s.count++
	return nil
}

func TestALessonHasOneRehearsalAtATimeAndNoneWithoutARunner(t *testing.T) {
	f := testcore.New(t)
	workflows := &started{}
	rehearsals := rehearsal.Register(f.Core, workflows)
	subject := testdb.Must(f.Lessons.Add(t.Context(), f.Project, wire.NewPattern{Description: "Keep commits small."}))(t)

	first := testdb.Must(rehearsals.Start(t.Context(), f.Project, wire.RehearsalRequest{PatternID: subject.ID}))(t)
	again := testdb.Must(rehearsals.Start(t.Context(), f.Project, wire.RehearsalRequest{PatternID: subject.ID}))(t)
	assert.Equal(t, []any{first.ID, 1}, []any{again.ID, workflows.count})

	_, err := rehearsals.Worker.BeginRehearsal(t.Context(), rehearsal.Ref{Project: "test", ID: first.ID})
	require.ErrorContains(t, err, "the runner is off")
}
