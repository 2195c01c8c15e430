package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func runOfSteps(id string, steps int) client.Experience {
	run := client.Experience{ID: id, AgentType: "coder"}
	for i := range steps {
		run.Steps = append(run.Steps, client.Step{Action: "shell", Input: fmt.Sprint("make part", i)})
	}
	return run
}

func TestLateOutcomesAreKeptInAnyOrder(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	failed := client.LateOutcome{Success: new(false)}
	stored := func(id string) client.Experience {
		_, body := send(t, http.MethodGet, route(s.Client, "experiences/"+id), nil)
		return fromJSON[client.Experience](t, body)
	}

	// The outcome comes first, between the two versions, last, or at the same time.
	var runs sync.WaitGroup
	for i := range 24 {
		id := fmt.Sprint("run-", i)
		outcome := func() { must(s.SetOutcome(t.Context(), id, failed))(t) }
		if i%4 == 3 {
			runs.Go(outcome)
		}

		for version := range 3 {
			if version == i%4 {
				outcome()
			}
			if version < 2 {
				require.Equal(t, 1, must(s.Record(t.Context(), runOfSteps(id, version+1)))(t).Accepted)
			}
		}
		runs.Wait()

		assert.Len(t, stored(id).Steps, 2, id)
		assert.Equal(t, failed.Success, stored(id).Execution.Success, id)
	}

	traceID := strings.Repeat("ab", 16)
	for i := range 2 {
		span := fmt.Sprintf(`{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": %q, "spanId": "%016d", "name": "grep",
			"attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}}]}]}]}]}`, traceID, i+1)
		status, _ := send(t, http.MethodPost, route(s.Client, "traces"), strings.NewReader(span))
		require.Equal(t, http.StatusOK, status)
		if i == 0 {
			must(s.SetOutcome(t.Context(), "trace-"+traceID, failed))(t)
		}
	}
	assert.Len(t, stored("trace-"+traceID).Steps, 2)
	assert.Equal(t, failed.Success, stored("trace-"+traceID).Execution.Success)
}

func TestNamesAndClocksThatAreSlightlyOff(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	var runs []client.Experience
	for i, name := range []string{"DocWriter", " DocWriter\t", "docwriter", "DOCWRITER "} {
		run := client.Experience{ID: fmt.Sprint(i), AgentType: name, TaskType: name, Execution: client.Execution{Success: new(i > 0)}}
		if i == 0 {
			run.Timestamp = time.Now().AddDate(40, 0, 0)
		}
		runs = append(runs, run)
	}
	testenv.Learn(t, s.Client, runs...)

	status := must(s.Status(t.Context(), ""))(t)
	require.Len(t, status.Agents, 1)
	assert.Equal(t, 4, must(s.Status(t.Context(), "DocWriter"))(t).Runs)

	_, baselines := send(t, http.MethodGet, route(s.Client, "baselines"), nil)
	require.Len(t, fromJSON[client.Page[client.Baseline]](t, baselines).Items, 1)
	assert.Contains(t, baselines, `"runs":3`, "the run from the future does not count yet")

	id := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"spellcheck"}, AgentTypes: []string{"docwriter"}}))(t).ID
	advice := must(s.Recall(t.Context(), client.RecallRequest{AgentType: " docWRITER", Preview: true}))(t)
	require.Len(t, advice.Patterns, 1)
	assert.Equal(t, id, advice.Patterns[0].ID)
}
