package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestARunSaysWhatItWasToldAndWhatWasWithheld(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	fix := must(s.AddPattern(ctx, client.NewPattern{Description: "Use vitest.", Actions: []string{"pnpm vitest run"}, Error: missingScript}))(t)
	rule := must(s.AddPattern(ctx, client.NewPattern{Description: "Keep commits small.", Pinned: true}))(t)

	runs := stumbles(0, 20, "pnpm vitest run")
	served := map[string]bool{}
	for i := range runs {
		advice := must(s.Recall(ctx, client.RecallRequest{AgentType: "coder", TaskID: fmt.Sprint("task-", i), Error: missingScript, ErrorOnly: true}))(t)
		runs[i].RecallID = advice.RecallID
		runs[i].Context.PatternsUsed = []string{rule.ID, "deleted"}
		served[runs[i].ID] = len(advice.Patterns) > 0
	}
	must(s.Record(ctx, runs...))(t)
	must(s.EditPattern(ctx, fix.ID, client.PatternEdit{Description: new("Use vitest, not npm.")}))(t)

	withheld := 0
	for _, run := range runs {
		advice := must(s.RunAdvice(ctx, run.ID))(t)
		require.Len(t, advice.Items, 3)

		told := advice.Items[0]
		assert.Equal(t, !served[run.ID], told.Withheld, run.ID)
		assert.Equal(t, "Use vitest.", told.Pattern.Description, "it is the version that the run was told")
		assert.Equal(t, []any{client.AfterError, new(true), 3, 5}, []any{told.Moment, told.Followed, told.ErrorStep, told.ActionStep})
		assert.Nil(t, advice.Items[1].Followed, "steps cannot show that free text was followed")
		assert.Nil(t, advice.Items[2].Pattern)

		if told.Withheld {
			withheld++
		}
	}
	assert.NotContains(t, []int{0, len(runs)}, withheld, "both arms were seen")

	_, err := s.RunAdvice(ctx, "nope")
	assert.ErrorContains(t, err, `no run "nope"`)
}
