package workflows_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/workflows"
)

const armTime = 5 * time.Minute

var aRehearsal = rehearsal.Ref{Project: "shop", ID: "1"}

// rehearsalWorld stands in for a rehearsal's activities, with the real method. The advice helps, unless passes is replaced.
type rehearsalWorld struct {
	*bench
	stage  rehearsal.Stage
	script rehearsal.Script
	limits rehearsal.Limits

	passes func(rehearsal.Arm) bool
	// onArm, if set, gives the result of each attempt at a run.
	onArm  func(rehearsal.Arm) (rehearsal.ArmStatus, error)
	broken bool

	// mu is for the activities of pairs that run at once.
	mu       sync.Mutex
	ran      map[int][]bool
	pairs    []wire.Pair
	recorded []workflows.RehearsalEnd
}

func newRehearsalWorld(t *testing.T) *rehearsalWorld {
	t.Helper()

	w := &rehearsalWorld{
		bench:  newBench(t),
		stage:  rehearsal.Stage{Limit: time.Hour},
		script: rehearsal.Script{Scenarios: []string{"a", "b", "c", "d"}},
		limits: rehearsal.Limits{MaxPairs: 60, Repeats: 100, AtOnce: 2, Margin: 0.2},
		passes: func(arm rehearsal.Arm) bool { return arm.With },
		ran:    map[int][]bool{},
	}

	w.fake("BeginRehearsal", 1, func(context.Context, rehearsal.Ref) (rehearsal.Stage, error) { return w.stage, nil })
	w.fake("NextPairs", 2, func(_ context.Context, r rehearsal.Ref, fresh int) (rehearsal.Turn, error) {
		return w.script.Next(r.ID, w.pairs, fresh, w.limits), nil
	})
	w.fake("RunArm", 1, w.runArm).After(armTime)
	w.fake("JudgeArm", 1, func(context.Context, rehearsal.Arm) (bool, error) { return w.broken, nil })
	w.fake("RecordPair", 1, w.recordPair)
	w.fake("EndRehearsal", 3, func(_ context.Context, _ rehearsal.Ref, status wire.RehearsalStatus, reason string) error {
		w.recorded = append(w.recorded, workflows.RehearsalEnd{Status: status, Reason: reason})
		return nil
	})
	return w
}

func (w *rehearsalWorld) runArm(_ context.Context, arm rehearsal.Arm) (rehearsal.ArmStatus, error) {
	w.mu.Lock()
	defer w.mu.Unlock()

	if w.onArm != nil {
		if status, err := w.onArm(arm); status != rehearsal.ArmRan {
			return status, err
		}
	}
	w.ran[arm.Number] = append(w.ran[arm.Number], arm.With)
	return rehearsal.ArmRan, nil
}

func (w *rehearsalWorld) recordPair(_ context.Context, pair rehearsal.Pair) error {
	w.mu.Lock()
	defer w.mu.Unlock()

	result := wire.Pair{Number: pair.Number, Scenario: pair.Scenario, WithFirst: pair.WithFirst}
	result.With.Passed = w.passes(rehearsal.Arm{Pair: pair, With: true})
	result.Without.Passed = w.passes(rehearsal.Arm{Pair: pair})
	if w.broken {
		result.Error = "not logged in"
	}

	w.pairs = append(w.pairs, result)
	return nil
}

// rehearse also checks that the ending was recorded, once.
func (w *rehearsalWorld) rehearse() workflows.RehearsalEnd {
	w.t.Helper()

	end := resultOf[workflows.RehearsalEnd](w.bench, workflows.Rehearse, aRehearsal)
	assert.Equal(w.t, []workflows.RehearsalEnd{end}, w.recorded)
	return end
}

func TestARehearsalRunsPairsUntilTheAnswerIsClear(t *testing.T) {
	w := newRehearsalWorld(t)

	assert.Equal(t, workflows.RehearsalEnd{Status: wire.RehearsalCompleted, Reason: "the answer was clear after 8 pairs"}, w.rehearse())
	assert.Equal(t, 8*armTime, w.elapsed(), "two pairs run at once, and a pair's runs one after the other")
	for _, pair := range w.pairs {
		assert.Equal(t, []bool{pair.WithFirst, !pair.WithFirst}, w.ran[pair.Number], "the order of pair %d", pair.Number)
	}
}

func TestARehearsalStopsWhenTheBudgetIsSpentAndGoesOnLater(t *testing.T) {
	first := newRehearsalWorld(t)
	first.onArm = func(arm rehearsal.Arm) (rehearsal.ArmStatus, error) {
		if arm.Number > 3 {
			return rehearsal.ArmUnpaid, nil
		}
		return rehearsal.ArmRan, nil
	}
	assert.Equal(t, workflows.RehearsalEnd{Status: wire.RehearsalStopped, Reason: runner.NoBudgetLeft}, first.rehearse())
	require.Len(t, first.pairs, 3)

	second := newRehearsalWorld(t)
	second.pairs = first.pairs
	assert.Equal(t, wire.RehearsalCompleted, second.rehearse().Status)
	assert.Len(t, second.ran, 4, "only the pairs that were missing are run")
}

func TestARunWaitsForAPlaceAndOutlastsAnOutage(t *testing.T) {
	w := newRehearsalWorld(t)
	w.limits.MaxPairs = 1

	attempts := 0
	w.onArm = func(rehearsal.Arm) (rehearsal.ArmStatus, error) {
		attempts++
		switch attempts {
		case 1, 2:
			return rehearsal.ArmWaits, nil
		case 3:
			return "", errors.New("the database is down")
		case 4:
			return "", temporal.NewTimeoutError(enums.TIMEOUT_TYPE_HEARTBEAT, nil)
		default:
			return rehearsal.ArmRan, nil
		}
	}

	assert.Equal(t, "it reached its limit of 1 pair", w.rehearse().Reason)
	assert.Len(t, w.ran[1], 2)
}

func TestABrokenHarnessFailsARehearsalSoon(t *testing.T) {
	w := newRehearsalWorld(t)
	w.broken = true

	assert.Equal(t, workflows.RehearsalEnd{Status: wire.RehearsalFailed, Reason: "the harness is broken: not logged in"}, w.rehearse())
	assert.Len(t, w.ran, 4)
	assert.Len(t, w.ran[1], 1, "after a run that broke, the other is not paid for")
}

func TestAFinalErrorFailsARehearsalWithItsCause(t *testing.T) {
	w := newRehearsalWorld(t)
	w.limits.AtOnce = 1
	w.onArm = func(rehearsal.Arm) (rehearsal.ArmStatus, error) { return "", finalError("the runner is off") }

	w.ExecuteWorkflow(workflows.Rehearse, aRehearsal)

	require.Error(t, w.GetWorkflowError())
	assert.Equal(t, []workflows.RehearsalEnd{{Status: wire.RehearsalFailed, Reason: "the runner is off"}}, w.recorded)
}

func TestACancelledRehearsalKeepsItsFinishedPairs(t *testing.T) {
	w := newRehearsalWorld(t)
	w.at(3*armTime+time.Minute, w.CancelWorkflow)

	assert.Equal(t, wire.RehearsalStopped, w.rehearse().Status)
	assert.Len(t, w.pairs, 2)
}

func TestALongRehearsalContinuesAsNew(t *testing.T) {
	w := newRehearsalWorld(t)
	w.passes = func(arm rehearsal.Arm) bool { return arm.With == (arm.Number%2 == 0) }

	assert.Equal(t, aRehearsal, continuationOf(w.bench, workflows.Rehearse, aRehearsal))
	assert.Len(t, w.pairs, 50)
	assert.Empty(t, w.recorded, "it has not ended")
}

func TestARehearsalTriesOnlyAsManyCommitsAsItNeeds(t *testing.T) {
	w := newRehearsalWorld(t)
	w.stage.Search = &rehearsal.ScenarioSearch{Project: "shop"}
	w.script.Scenarios = nil

	list := rehearsal.Candidates{Wanted: 3, AtOnce: 2, Limit: time.Hour}
	for i := range 10 {
		list.Items = append(list.Items, rehearsal.CandidateCommit{Commit: fmt.Sprint("c", i), Tried: i < 2, Kept: i == 0})
	}
	w.fake("ListCandidates", 1, func(context.Context, rehearsal.ScenarioSearch) (rehearsal.Candidates, error) { return list, nil })

	var tried []string
	w.fake("TryCommit", 2, func(_ context.Context, _, commit string) (bool, error) {
		w.mu.Lock()
		defer w.mu.Unlock()

		tried = append(tried, commit)
		return commit != "c2", nil
	})

	w.fake("CastRehearsal", 2, func(_ context.Context, _ rehearsal.Ref, commits []string) error {
		w.script.Scenarios = commits
		return nil
	})

	assert.Equal(t, wire.RehearsalCompleted, w.rehearse().Status)
	assert.Equal(t, []string{"c2", "c3", "c4"}, slices.Sorted(slices.Values(tried)))
	assert.Equal(t, []string{"c0", "c3", "c4"}, w.script.Scenarios)
}
