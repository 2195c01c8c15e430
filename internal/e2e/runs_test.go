package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestRunsAreFilteredAlikeBeforeAndAfterACycle(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }

	stumble := stumbles(0, 1, "pnpm vitest run")[0]
	stumble.ID = "a/stumble"
	stumble.Timestamp = day(2)
	stumble.TaskID = "ticket-7"
	corrected := client.Experience{
		ID: "corrected", AgentType: "writer", Timestamp: day(3), Context: client.RunContext{Corrections: []string{"No, use tabs."}, ConversationID: "chat"},
		Execution: client.Execution{Input: object{"task": "Rewrite the ÜBERSICHT page"}, Success: new(false)},
	}
	passed := client.Experience{ID: "passed", AgentType: "coder", Timestamp: day(1), Execution: client.Execution{Success: new(true)}}
	must(s.Record(ctx, stumble, corrected, passed))(t)

	for _, when := range []string{"before a cycle", "after it"} {
		for filter, want := range map[client.RunFilter][]string{
			{}:                                {"corrected", "a/stumble", "passed"},
			{AgentType: "coder"}:              {"a/stumble", "passed"},
			{TaskType: "web"}:                 {"a/stumble"},
			{TaskID: "ticket-7"}:              {"a/stumble"},
			{ConversationID: "chat"}:          {"corrected"},
			{Outcome: client.RunSucceeded}:    {"passed"},
			{With: "errors"}:                  {"a/stumble"},
			{With: "corrections"}:             {"corrected"},
			{Search: "page übersicht"}:        {"corrected"},
			{Search: "script MISSING npm"}:    {"a/stumble"},
			{From: day(2), Until: day(3)}:     {"a/stumble"},
			{AgentType: "writer", Given: "x"}: nil,

			{ErrorID: model.ErrorID(`Missing script: "test"`)}: {"a/stumble"},
		} {
			var ids []string
			for _, run := range must(client.Collect(s.Runs(ctx, filter), 0))(t) {
				ids = append(ids, run.ID)
			}
			assert.Equal(t, want, ids, "%s: %+v", when, filter)
		}
		testenv.Learn(t, s.Client)
	}

	must(s.SetOutcome(ctx, "passed", client.LateOutcome{Success: new(false)}))(t)
	assert.Len(t, must(client.Collect(s.Runs(ctx, client.RunFilter{Outcome: client.RunFailed}), 0))(t), 2, "a late outcome counts at once")
	assert.Empty(t, must(client.Collect(s.Runs(ctx, client.RunFilter{Outcome: client.RunSucceeded}), 0))(t))

	status, _ := send(t, http.MethodGet, route(s.Client, "runs?cursor=1.AA"), nil)
	assert.Equal(t, http.StatusUnprocessableEntity, status)
}

func TestAListOfRunsPagesThroughEqualTimesAndSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), slices.Concat(shift(0, 0.5), shift(1, 0.5), shift(2, 0.5))...))(t)

	_, body := send(t, http.MethodGet, route(s.Client, "runs"), nil)
	assert.Equal(t, 100, fromJSON[client.RunList](t, body).Unlisted)

	testenv.Learn(t, s.Client, stumbles(0, 150, "make check")...)
	seen := model.GroupBy(must(client.Collect(s.Runs(t.Context(), client.RunFilter{}), 0))(t), func(run client.RunOutline) string { return run.ID })
	assert.Len(t, seen, 450)
}

func TestARecurringErrorHasItsLessonAndItsRatesBeforeAndAfter(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	testenv.Learn(t, s.Client, append(stumbles(0, 20, "pnpm vitest run"), shift(0, 0.5)[0])...)

	advised := stumbles(20, 30, "pnpm vitest run")
	for i := 1; i < len(advised); i++ {
		advised[i].Steps = advised[i].Steps[4:]
	}
	testenv.Learn(t, s.Client, advised...)

	all := must(client.Collect(s.RecurringErrors(ctx, client.ErrorFilter{}), 0))(t)
	require.Len(t, all, 1)
	e := must(s.RecurringError(ctx, all[0].ID))(t)
	assert.Equal(t, []any{21, 42, []string{"npm test"}}, []any{e.Tasks, e.StepsLost, e.Commands})
	assert.Equal(t, []client.Incidence{{Runs: 21, Hit: 20}, {Runs: 10, Hit: 1}}, []client.Incidence{e.History.Before, e.History.After})
	require.NotEmpty(t, e.Patterns)
	assert.Equal(t, []string{"pnpm vitest run"}, e.Patterns[0].Actions)

	must(s.Forget(ctx, client.ForgetRequest{Text: "Missing script", Confirm: true}))(t)
	assert.Empty(t, must(client.Collect(s.RecurringErrors(ctx, client.ErrorFilter{}), 0))(t))
}

func TestADismissedNearMissComesBackWhenItHasDoubled(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	failing := runsIn("", runtest.Repeat(8, "make e2e !! Error: cannot find a browser"))
	testenv.Learn(t, s.Client, failing[:4]...)

	must(s.Dismiss(ctx, must(s.Inbox(ctx))(t).Items[0].ID))(t)
	testenv.Learn(t, s.Client, failing[4:7]...)
	inbox := must(s.Inbox(ctx))(t)
	assert.Equal(t, []int{0, 1}, []int{inbox.Total, len(inbox.Dismissed)})

	testenv.Learn(t, s.Client, failing[7])
	assert.Equal(t, 1, must(s.Inbox(ctx))(t).Total)

	must(s.AddPattern(ctx, client.NewPattern{Error: "cannot find a browser", Actions: []string{"make browsers"}}))(t)
	assert.Zero(t, must(s.Inbox(ctx))(t).Total, "a lesson answers it at once")
}
