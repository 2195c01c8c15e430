package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/nextstep"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func routed(r client.Route, success *bool) client.Experience {
	return client.Experience{ID: r.RouteID, RouteID: r.RouteID, AgentType: r.AgentType, TaskType: "spelled otherwise", Execution: client.Execution{Success: success}}
}

func TestRoutingLearnsFromAColdStart(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Routing.Exploration = 0 })
	ctx := t.Context()
	random := rand.New(rand.NewPCG(1, 1))
	skill := map[string]float64{"fair": 0.5, "good": 0.9, "poor": 0.2}
	late := 0
	for i := range 200 {
		r := must(s.Route(ctx, client.RouteRequest{TaskType: "web", Candidates: []string{"fair", "good", "poor"}}))(t)
		require.False(t, r.Explored)
		must(s.Record(ctx, routed(r, new(random.Float64() < skill[r.AgentType]))))(t)
		if i >= 100 && r.AgentType == "good" {
			late++
		}
	}

	assert.Greater(t, late, 85)
	routes := must(client.Collect(s.Routes(ctx), 0))(t)
	require.Len(t, routes, 200)
	assert.NotNil(t, routes[0].Outcome.Reward)
	assert.Contains(t, ok(t, s.Client, "route", "--task-type", "web"), "STATIC LEARNED WEIGHT")
	assert.Contains(t, run(t, s.In("empty"), "", "route").notice, "candidates")
}

func TestRoutingStartsFromHistory(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Routing.Exploration = 0 })
	ctx := t.Context()
	var runs []client.Experience
	for i := range 90 {
		agent := []string{"fair", "good", "poor"}[i%3]
		success := agent == "good" || agent == "fair" && i%2 == 0
		runs = append(runs, client.Experience{ID: fmt.Sprint(i), AgentType: agent, TaskType: "web", Execution: client.Execution{Success: &success}})
	}
	testenv.Learn(t, s.Client, runs...)

	ask := client.RouteRequest{TaskType: "web", Candidates: []string{"fair", "good", "poor"}}
	first := must(s.Route(ctx, ask))(t)
	assert.Equal(t, "good", first.AgentType)

	run := routed(first, new(true))
	run.TaskType = "web"
	testenv.Learn(t, s.Client, run)
	best := must(s.Route(ctx, ask))(t).Scores[0]
	assert.Equal(t, []any{"good", 1, 30}, []any{best.AgentType, best.Visits, best.HistoryTasks}, "a routed run is no history")
}

func TestEachOutcomeCountsOnce(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	ask := client.RouteRequest{TaskType: "web", Candidates: []string{"only"}}
	learned := func() client.QValue {
		return must(client.Collect(s.QValues(ctx, client.QFilter{Algorithm: "routing", State: "web", Action: "only"}), 0))(t)[0]
	}
	var agents sync.WaitGroup
	for i := range 40 {
		agents.Go(func() {
			run := routed(must(s.Route(ctx, ask))(t), new(i%4 > 0))
			retry := run
			retry.ID += "-retry"
			must(s.Record(ctx, run, run))(t)
			must(s.Record(ctx, run, retry))(t)
		})
	}

	agents.Wait()
	testenv.Learn(t, s.Client)
	assert.Equal(t, 40, learned().Visits)
	assert.InDelta(t, 0.75, learned().Value, 1e-9)

	unknown := routed(must(s.Route(ctx, ask))(t), nil)
	must(s.Record(ctx, unknown))(t)
	assert.Equal(t, 40, learned().Visits, "an unknown outcome is no failure")
	must(s.SetOutcome(ctx, unknown.ID, client.LateOutcome{Success: new(false)}))(t)
	must(s.SetOutcome(ctx, unknown.ID, client.LateOutcome{Success: new(true)}))(t)
	testenv.Learn(t, s.Client)
	assert.Equal(t, 41, learned().Visits)
	assert.InDelta(t, 31.0/41, learned().Value, 1e-9, "a corrected outcome replaces the earlier one")
}

func TestAbsurdRecordsStopNothing(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	ask := client.RouteRequest{Candidates: []string{"only"}, CostWeight: new(1e6)}
	for i, size := range []float64{1e308, 1e308, 5e-324, 0} {
		run := routed(must(s.Route(ctx, ask))(t), new(true))
		run.Outcome.CostUSD = &size
		run.Execution.Duration = &size
		run.Timestamp = time.Date([]int{2, 9999, 2500, 2026}[i], 1, 1, 0, 0, 0, 0, time.UTC)
		testenv.Learn(t, s.Client, run)
	}

	_, reply := send(t, http.MethodPost, route(s.Client, "experiences"), strings.NewReader(`{"agentType": "a", "timestamp": "9999-12-31T23:00:00-10:00"}`))
	assert.Contains(t, reply, "outside the years")
	assert.Equal(t, 4, must(s.Route(ctx, ask))(t).Scores[0].Visits)
	for _, command := range []string{"metrics", "trends", "baselines"} {
		ok(t, s.Client, "learn", command, "--format", "json")
	}
}

func TestAFragileFleetIsCritical(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	var runs []client.Experience
	for i, agent := range "abcdef" {
		runs = append(runs, client.Experience{ID: fmt.Sprint(i), TaskID: "relay", AgentType: string(agent)})
	}

	ask := client.RouteRequest{Candidates: []string{"a", "b"}}
	assert.False(t, must(s.Route(t.Context(), ask))(t).Critical)
	testenv.Learn(t, s.Client, runs...)
	assert.True(t, must(s.Route(t.Context(), ask))(t).Critical)
}

func TestNextStepsAndQValues(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	failure := client.Step{Action: "shell", Input: "npm test", Error: "Missing script: test"}
	var runs []client.Experience
	for i := range 40 {
		next := client.Step{Action: "shell", Input: "npm install"}
		works := i%4 == 0
		if works {
			next.Input = "pnpm vitest"
		}
		if i%8 == 1 {
			next.Input, works = "rm -rf node_modules", true
		}
		runs = append(runs, client.Experience{
			ID: fmt.Sprint(i), AgentType: "coder", TaskType: "web", Steps: []client.Step{failure, next}, Execution: client.Execution{Success: &works},
		})
	}

	testenv.Learn(t, s.Client, runs...)
	testenv.Learn(t, s.Client, client.Experience{AgentType: "other"})
	for _, algorithm := range []string{"", "sarsa", "q-learning", "actor-critic", "policy-gradient", "dqn", "a2c"} {
		steps := must(s.NextSteps(ctx, client.NextStepRequest{AgentType: "newcomer", TaskType: "web", Steps: []client.Step{failure}, Algorithm: algorithm}))(t).Items
		require.Len(t, steps, 2, algorithm)
		assert.Equal(t, []any{"pnpm vitest", 10}, []any{steps[0].Action, steps[0].Visits}, "%s prefers what works to what is common", algorithm)
		assert.Equal(t, cmp.Or(algorithm, nextstep.Default), steps[0].Algorithm)
	}
	assert.Regexp(t, `^COMMAND .* pnpm vitest .* 10 .*npm install`,
		ok(t, s.Client, "next-steps", "--task-type", "web", "--step", "npm test", "--error", "Missing script: test"))

	ok(t, s.Client, "q-values", "set", "7", "--algorithm", "mine", "--state", strings.Repeat("long ", 1500), "--action", "go")
	assert.Contains(t, ok(t, s.Client, "q-values", "top", "--limit", "1"), "go 7.000")
	exported := write(t, filepath.Join(t.TempDir(), "q.jsonl"), run(t, s.Client, "", "q-values", "export").out)
	ok(t, s.In("copy"), "import", exported)
	assert.ElementsMatch(t, must(client.Collect(s.QValues(ctx, client.QFilter{}), 0))(t), must(client.Collect(s.In("copy").QValues(ctx, client.QFilter{}), 0))(t))
}

func TestRecallAdaptsToFeedbackAndRollsBack(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	troubles := strings.Fields("midnight spinner cookie deadlock rounding encoding paging uploads")
	var patterns []client.Pattern
	for i := range troubles {
		patterns = append(patterns, must(s.AddPattern(ctx, client.NewPattern{Actions: []string{fmt.Sprint("remedy", i)}}))(t))
	}

	testenv.Learn(t, s.Client, client.Experience{AgentType: "coder"})
	var runs []client.Experience
	for i := range 240 {
		trouble := rand.New(rand.NewPCG(uint64(i), 1)).IntN(len(troubles))
		run := client.Experience{ID: fmt.Sprint(i), TaskID: fmt.Sprint("task", i), AgentType: "coder"}
		run.Execution.Input = map[string]any{"task": fmt.Sprint("trouble with ", troubles[trouble], " in part ", i)}
		must(s.Feedback(ctx, patterns[trouble].ID, client.Feedback{AgentID: "coder", TaskID: run.TaskID, Helpful: true}))(t)
		runs = append(runs, run)
	}

	right := func() (n int) {
		for i, trouble := range troubles {
			ask := client.RecallRequest{AgentType: "coder", Input: map[string]any{"task": "trouble with " + trouble}, Preview: true}
			if must(s.Recall(ctx, ask))(t).Patterns[0].ID == patterns[i].ID {
				n++
			}
		}
		return n
	}

	plain := right()
	assert.Less(t, plain, 4)
	testenv.Learn(t, s.Client, runs...)
	assert.GreaterOrEqual(t, right(), 7)
	assert.Contains(t, ok(t, s.Client, "ranking", "list"), "a trained adapter ranked later tasks better")

	ok(t, s.Client, "ranking", "rollback", "0")
	testenv.Learn(t, s.Client, client.Experience{ID: "more", AgentType: "coder"})
	assert.Equal(t, plain, right(), "the same tasks do not bring it back")
	ok(t, s.Client, "ranking", "rollback", "1")
	assert.GreaterOrEqual(t, right(), 7)
}
