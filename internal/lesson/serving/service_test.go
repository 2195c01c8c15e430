package serving_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestRecallServesAFixUntilItIsRetired(t *testing.T) {
	f := testcore.New(t)
	f.Capture(t, testcore.Stumbles(6)...)
	f.Sleep(t)

	request := wire.RecallRequest{AgentType: "coder", Error: testcore.Stumble, ErrorOnly: true}
	advice := testdb.Must(f.Advice.Recall(t.Context(), f.Project, request))(t)
	require.Len(t, advice.Patterns, 1)
	assert.Contains(t, advice.Text, "`just test`")

	testdb.Must(f.Lessons.Decide(t.Context(), f.Project, advice.Patterns[0].ID, "retire", wire.Decision{}))(t)
	advice = testdb.Must(f.Advice.Recall(t.Context(), f.Project, request))(t)
	assert.Empty(t, advice.Patterns)
}

func TestAConversationKeepsItsDrawAndTheHoldoutSetsHowManyGoWithout(t *testing.T) {
	for holdout, wanted := range map[float64]int{0: 60, 0.5: 30} {
		f := testcore.New(t, func(c *config.Config) { c.Trials.Holdout = holdout })
		testdb.Must(f.Lessons.Add(t.Context(), f.Project, wire.NewPattern{Description: "Keep commits small."}))(t)

		told := 0
		for i := range 60 {
			request := wire.RecallRequest{AgentType: "coder", ConversationID: fmt.Sprint("c", i)}
			first := testdb.Must(f.Advice.Recall(t.Context(), f.Project, request))(t)
			again := testdb.Must(f.Advice.Recall(t.Context(), f.Project, request))(t)
			require.Len(t, again.Patterns, len(first.Patterns))
			told += len(first.Patterns)
		}
		assert.InDelta(t, wanted, told, 24*holdout)
	}
}
