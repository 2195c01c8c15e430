package workflows_test

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/workflows"
)

const stepTime = time.Minute

// goalWorld stands in for a pursuit's activities. Its goal is met once the action "finish" has succeeded.
type goalWorld struct {
	*bench
	request planning.Goal

	outset planning.Outset
	// plans are handed out in turn, as actions with spaces between. The last one is repeated.
	plans []string
	// statuses has the actions that do not succeed.
	statuses map[string]string
	// onBegin and onStep, if set, give those activities' results.
	onBegin func() planning.Outset
	onStep  func(planning.Execution) (ended bool, err error)

	planned   []planning.Goal
	done      []string
	delivered bool
	recorded  []workflows.PursuitEnd
}

func newGoalWorld(t *testing.T, plans ...string) *goalWorld {
	t.Helper()

	w := &goalWorld{bench: newBench(t), plans: plans, request: planning.Goal{Project: "shop", ID: "1"}}
	w.outset.MaxReplans = 2

	w.fake("BeginPursuit", 1, w.begin)
	w.fake("PlanCourse", 3, w.plan).After(time.Second)
	w.fake("RunStep", 1, w.runStep).After(stepTime)
	w.fake("MeasureStep", 3, w.measure)
	w.fake("DeliverBranch", 1, func(context.Context, planning.Goal) error {
		w.delivered = true
		return nil
	})

	w.fake("EndPursuit", 3, func(_ context.Context, _ planning.Goal, status, reason string) error {
		w.recorded = append(w.recorded, workflows.PursuitEnd{Status: status, Reason: reason})
		return nil
	})
	return w
}

func (w *goalWorld) begin(context.Context, planning.Goal) (planning.Outset, error) {
	if w.onBegin != nil {
		return w.onBegin(), nil
	}
	return w.outset, nil
}

func (w *goalWorld) plan(_ context.Context, p planning.Goal, number int, state wire.Facts) (course planning.Course, _ error) {
	w.planned = append(w.planned, p)
	if state["finished"] == true {
		return course, nil
	}

	for action := range strings.FieldsSeq(w.plans[min(number, len(w.plans)-1)]) {
		course.Steps = append(course.Steps, planning.PlannedStep{Action: action, Executor: planning.ByAgent, Limit: time.Hour, Cost: 2, Duration: 1000})
	}
	if len(course.Steps) == 0 {
		course.Why = "no plan"
	}
	return course, nil
}

func (w *goalWorld) runStep(_ context.Context, step planning.Execution) (bool, error) {
	if w.onStep != nil {
		return w.onStep(step)
	}
	return true, nil
}

func (w *goalWorld) measure(_ context.Context, step planning.Execution, _ wire.Facts, _ []string) (planning.Measurement, error) {
	w.done = append(w.done, step.Action)

	m := planning.Measurement{Status: cmp.Or(w.statuses[step.Action], planning.StepSucceeded), OnCourse: true}
	m.Met = step.Action == "finish" && m.Status == planning.StepSucceeded
	m.State = wire.Facts{"finished": m.Met}
	if step.Action == "delete-tests" {
		m.Status = planning.StepFailed
		m.Fatal = "it weakened the tests"
	}
	return m, nil
}

// pursue also checks that the ending was recorded, once.
func (w *goalWorld) pursue() workflows.PursuitEnd {
	w.t.Helper()

	end := resultOf[workflows.PursuitEnd](w.bench, workflows.PursueGoal, w.request)
	assert.Equal(w.t, []workflows.PursuitEnd{end}, w.recorded)
	return end
}

func (w *goalWorld) steerAt(elapsed time.Duration, control wire.Control) {
	w.at(elapsed, func() { w.SignalWorkflow(workflows.ControlSignal, control) })
}

func (w *goalWorld) expectDoneAt(elapsed time.Duration, actions string) {
	w.at(elapsed, func() { assert.Equal(w.t, actions, strings.Join(w.done, " "), "the actions done after %s", elapsed) })
}

func TestAPursuitPlansUntilItsGoalIsMeasuredAsMet(t *testing.T) {
	failing := map[string]string{"break": planning.StepFailed, "pretend": planning.StepDiverged}

	for name, test := range map[string]struct {
		plans          []string
		done           string
		status, reason string
	}{
		"one plan":              {[]string{"prepare finish"}, "prepare finish", "met", ""},
		"met before its end":    {[]string{"finish tidy"}, "finish", "met", ""},
		"a failure replans":     {[]string{"break tidy", "finish"}, "break finish", "met", ""},
		"a divergence replans":  {[]string{"pretend tidy", "finish"}, "pretend finish", "met", ""},
		"the last plan counts":  {[]string{"break", "break", "finish"}, "break break finish", "met", ""},
		"too many plans":        {[]string{"break"}, "break break break", "failed", "break failed, and the goal is not met; gave up after 3 plans"},
		"no other plan":         {[]string{"break", ""}, "break", "failed", "break failed, and the goal is not met; no plan"},
		"no plan can help then": {[]string{"delete-tests finish", "finish"}, "delete-tests", "failed", "it weakened the tests"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newGoalWorld(t, test.plans...)
			w.statuses = failing
			w.outset.InCopy = true

			assert.Equal(t, workflows.PursuitEnd{Status: test.status, Reason: test.reason}, w.pursue())
			assert.Equal(t, test.done, strings.Join(w.done, " "))
			assert.Equal(t, test.status == "met", w.delivered, "only a goal that is met leaves a branch")
		})
	}
}

func TestADryRunOnlyPlans(t *testing.T) {
	w := newGoalWorld(t, "finish")
	w.request.DryRun = true

	assert.Equal(t, "planned", w.pursue().Status)
	assert.Empty(t, w.done)
}

func TestAGoalThatABranchMeetsIsNotPaidForAgain(t *testing.T) {
	w := newGoalWorld(t, "finish")
	w.outset.MetBy = "nightlearn/green"

	assert.Contains(t, w.pursue().Reason, "nightlearn/green")
	assert.Empty(t, w.planned)
}

func TestConstraintsCoverAllPlansTogether(t *testing.T) {
	w := newGoalWorld(t, "prepare publish", "finish")
	w.statuses = map[string]string{"publish": planning.StepInterrupted}
	w.request.Constraints = wire.Constraints{MaxCost: new(10.0), MaxDuration: new(5000.0)}

	w.pursue()

	left := wire.Constraints{MaxCost: new(6.0), MaxDuration: new(3000.0), ExcludedActions: []string{"publish"}}
	assert.Equal(t, left, w.planned[1].Constraints)
}

func TestAPauseHoldsAPursuitAfterItsPresentStep(t *testing.T) {
	w := newGoalWorld(t, "one two finish")

	w.steerAt(stepTime/2, wire.Pause)
	w.expectDoneAt(24*time.Hour, "one")
	w.steerAt(25*time.Hour, wire.StepOnce)
	w.expectDoneAt(48*time.Hour, "one two")
	w.steerAt(49*time.Hour, wire.Resume)

	assert.Equal(t, "met", w.pursue().Status)
	assert.Greater(t, w.elapsed(), 49*time.Hour)
}

func TestAnInterruptStopsThePresentStepUntilAResume(t *testing.T) {
	w := newGoalWorld(t, "one two finish")

	w.steerAt(stepTime*3/2, workflows.Interrupt)
	w.expectDoneAt(24*time.Hour, "one")
	w.steerAt(25*time.Hour, wire.Resume)

	assert.Equal(t, "met", w.pursue().Status)
	assert.Equal(t, []string{"one", "two", "finish"}, w.done)
}

func TestAPauseAndUnusedPermitsOutlastAPlan(t *testing.T) {
	w := newGoalWorld(t, "break tidy", "one two finish")
	w.statuses = map[string]string{"break": planning.StepFailed}
	w.request.Stepped = true

	w.expectDoneAt(time.Hour, "")
	w.steerAt(2*time.Hour, wire.StepOnce)
	w.steerAt(2*time.Hour+time.Second, wire.StepOnce)
	w.expectDoneAt(3*time.Hour, "break one")
	w.steerAt(4*time.Hour, wire.Resume)

	assert.Equal(t, "met", w.pursue().Status)
}

func TestAPermitGivenBeforeThereIsAPlanIsUsedOnce(t *testing.T) {
	w := newGoalWorld(t, "break", "finish")
	w.statuses = map[string]string{"break": planning.StepFailed}
	w.request.Stepped = true

	w.steerAt(time.Millisecond, wire.StepOnce)
	w.expectDoneAt(time.Hour, "break")
	w.steerAt(2*time.Hour, wire.StepOnce)

	assert.Equal(t, "met", w.pursue().Status)
}

func TestACancelledPursuitRecordsItsEnding(t *testing.T) {
	for name, stepped := range map[string]bool{"in a step": false, "while it is paused": true} {
		t.Run(name, func(t *testing.T) {
			w := newGoalWorld(t, "one finish")
			w.request.Stepped = stepped
			w.outset.InCopy = true
			w.at(stepTime/2, w.CancelWorkflow)

			assert.Equal(t, "cancelled", w.pursue().Status)
			assert.Empty(t, w.done)
			assert.False(t, w.delivered)
		})
	}
}

func TestAStepOutlastsAnOutageAndADeadWorker(t *testing.T) {
	w := newGoalWorld(t, "finish")
	troubles := []error{errors.New("the database is down"), temporal.NewTimeoutError(enums.TIMEOUT_TYPE_HEARTBEAT, nil), nil}

	var ids []string
	w.onStep = func(step planning.Execution) (bool, error) {
		ids = append(ids, step.ID)
		return true, troubles[len(ids)-1]
	}

	assert.Equal(t, "met", w.pursue().Status)
	assert.Equal(t, []string{"goal-1-plan-1-step-1", "goal-1-plan-1-step-1", "goal-1-plan-1-step-1"}, ids, "each attempt is the same step")
}

func TestAFinalErrorFailsAPursuitWithItsCause(t *testing.T) {
	w := newGoalWorld(t, "finish")
	w.onStep = func(planning.Execution) (bool, error) { return false, finalError("action finish has changed") }

	w.ExecuteWorkflow(workflows.PursueGoal, w.request)

	require.Error(t, w.GetWorkflowError())
	assert.Equal(t, []workflows.PursuitEnd{{Status: "failed", Reason: "action finish has changed"}}, w.recorded)
}

func TestAStepThatNoAgentReportsOnBecomesOverdue(t *testing.T) {
	w := newGoalWorld(t, "finish")
	w.onStep = func(step planning.Execution) (bool, error) { return step.Overdue, nil }

	w.pursue()

	assert.InDelta(t, time.Hour, w.elapsed(), float64(3*stepTime))
}

func TestAPursuitWaitsForItsFolder(t *testing.T) {
	w := newGoalWorld(t, "finish")
	w.onBegin = func() planning.Outset {
		if w.elapsed() < time.Hour {
			return planning.Outset{WaitsFor: "another"}
		}
		return w.outset
	}
	w.expectDoneAt(time.Hour-time.Second, "")

	assert.Equal(t, "met", w.pursue().Status)
}

func TestALongWaitForAFolderContinuesAsNewAndStaysPaused(t *testing.T) {
	w := newGoalWorld(t, "finish")
	w.outset.WaitsFor = "another"
	w.steerAt(time.Hour, wire.Pause)

	next := continuationOf(w.bench, workflows.PursueGoal, w.request)

	assert.Equal(t, w.request.ID, next.ID)
	assert.True(t, next.Stepped)
	assert.Empty(t, w.recorded, "it has not ended")
}

func TestANightlyGoalGivesUpOnAFolderThatStaysTaken(t *testing.T) {
	w := newGoalWorld(t, "finish")
	w.request.InCycle = true
	w.outset.WaitsFor = "another"

	w.ExecuteWorkflow(workflows.PursueGoal, w.request)

	assert.InDelta(t, 3, w.elapsed().Hours(), 0.25)
	assert.ErrorContains(t, w.GetWorkflowError(), "another pursuit kept the folder")
}
