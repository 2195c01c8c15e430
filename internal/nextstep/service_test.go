package nextstep_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/nextstep"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestWhatFollowedAnErrorIsSuggestedAfterACycle(t *testing.T) {
	f := testcore.New(t)
	nextstep.Register(f.Core)
	runs := testcore.Stumbles(8)
	f.Capture(t, runs...)
	f.Sleep(t)

	ranked := testdb.Must(nextstep.Rank(t.Context(), f.Project, wire.NextStepRequest{TaskType: "web", Steps: runs[0].Steps[:2]}))(t)
	require.NotEmpty(t, ranked.Items)
	assert.Equal(t, "just test", ranked.Items[0].Action)
}
