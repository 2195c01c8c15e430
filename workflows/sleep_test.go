package workflows_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/activities"
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/workflows"
)

var allPhases = []wire.PhaseName{wire.N1, wire.N2, wire.N3, wire.REM}

// sleeper runs a SleepCycle on a clock that skips, where each call of a phase takes a minute.
type sleeper struct {
	*testsuite.TestWorkflowEnvironment
	opening cycle.Opening
	// answer decides how a call of a phase ends. The attempt is Temporal's, from 1.
	answer func(name wire.PhaseName, attempt int32) (wire.CycleStatus, error)

	calls   []wire.PhaseName
	endings []cycle.Ending
}

func newSleeper() *sleeper {
	s := &sleeper{TestWorkflowEnvironment: new(testsuite.WorkflowTestSuite).NewTestWorkflowEnvironment(), opening: cycle.Opening{Budget: time.Hour}}
	s.answer = func(wire.PhaseName, int32) (wire.CycleStatus, error) { return wire.Completed, nil }

	s.SetStartWorkflowOptions(sdk.StartWorkflowOptions{ID: workflows.SleepID("shop")})
	s.RegisterWorkflow(workflows.SleepCycle)
	s.RegisterActivity(new(activities.Cycles))
	s.RegisterActivity(new(activities.Rehearsals))

	s.OnActivity("BeginCycle", mock.Anything, mock.Anything).Return(func(context.Context, cycle.Request) (cycle.Opening, error) {
		return s.opening, nil
	})
	s.OnActivity("EndCycle", mock.Anything, mock.Anything, mock.Anything).Return(func(_ context.Context, _ cycle.Request, end cycle.Ending) error {
		s.endings = append(s.endings, end)
		return nil
	})

	for _, name := range allPhases {
		s.OnActivity(string(name), mock.Anything, mock.Anything).After(time.Minute).Return(func(ctx context.Context, _ cycle.Request) (wire.Phase, error) {
			s.calls = append(s.calls, name)
			status, err := s.answer(name, activity.GetInfo(ctx).Attempt)
			return wire.Phase{Name: name, Status: status}, err
		})
	}
	return s
}

func (s *sleeper) signalAfter(delay time.Duration, name string, payload any) {
	s.RegisterDelayedCallback(func() { s.SignalWorkflow(name, payload) }, delay)
}

func (s *sleeper) start(queue ...cycle.Request) {
	s.ExecuteWorkflow(workflows.SleepCycle, workflows.SleepInput{Request: cycle.Request{Project: "shop", ID: "first"}, Queue: queue})
}

func (s *sleeper) sleep(t *testing.T) (status workflows.SleepStatus) {
	t.Helper()

	s.start()
	require.NoError(t, s.GetWorkflowResult(&status))
	require.Equal(t, []cycle.Ending{status.Ending}, s.endings, "the ending is recorded once")
	return status
}

func TestACycleGoesThroughItsPhasesInOrder(t *testing.T) {
	s := newSleeper()

	assert.Equal(t, wire.Completed, s.sleep(t).Status)
	assert.Equal(t, allPhases, s.calls)
}

func TestANapGoesOnInThePhaseThatWasWoken(t *testing.T) {
	for i, phase := range allPhases {
		s := newSleeper()
		s.opening.From = phase

		s.sleep(t)
		assert.Equal(t, allPhases[i:], s.calls)
	}
}

func TestAWakeEndsTheCycleInEachPhase(t *testing.T) {
	for i, phase := range allPhases {
		t.Run(string(phase), func(t *testing.T) {
			s := newSleeper()
			s.signalAfter(time.Duration(i)*time.Minute+time.Second, workflows.WakeSignal, wire.Wake{AgentID: "tester", Reason: "work"})

			status := s.sleep(t)
			assert.Equal(t, cycle.Ending{Status: wire.Woken, WokenBy: &wire.Wake{AgentID: "tester", Reason: "work"}}, status.Ending)
			require.Len(t, status.Phases, i+1, "no later phase begins")
			assert.Equal(t, wire.Woken, status.Phases[i].Status)
		})
	}
}

func TestAWakeThatIsWordedWronglyStillWakes(t *testing.T) {
	s := newSleeper()
	s.signalAfter(time.Second, workflows.WakeSignal, "now, please")

	assert.Equal(t, &wire.Wake{Reason: "now, please"}, s.sleep(t).WokenBy)
}

func TestACancelledCycleIsRecordedAsWoken(t *testing.T) {
	s := newSleeper()
	s.RegisterDelayedCallback(s.CancelWorkflow, time.Second)

	assert.Equal(t, &wire.Wake{Reason: "the workflow was cancelled"}, s.sleep(t).WokenBy)
}

func TestAPhaseWithABacklogIsCalledUntilTheBudgetIsUsedUp(t *testing.T) {
	s := newSleeper()
	s.opening.Budget = 150 * time.Second
	s.answer = func(wire.PhaseName, int32) (wire.CycleStatus, error) { return wire.Running, nil }

	status := s.sleep(t)
	assert.Equal(t, &wire.Wake{Reason: "its time budget of 2m30s was used up"}, status.WokenBy)
	assert.Equal(t, []wire.PhaseName{wire.N1, wire.N1}, s.calls[:2])
	assert.Len(t, status.Phases, 1)
}

func TestAPhaseIsTriedAgainThroughAnOutage(t *testing.T) {
	s := newSleeper()
	s.answer = func(name wire.PhaseName, attempt int32) (wire.CycleStatus, error) {
		if name == wire.N2 && attempt < 3 {
			return "", errors.New("the database is away")
		}
		return wire.Completed, nil
	}

	assert.Equal(t, wire.Completed, s.sleep(t).Status)
	assert.Equal(t, []wire.PhaseName{wire.N1, wire.N2, wire.N2, wire.N2, wire.N3, wire.REM}, s.calls)
}

func TestAFinalErrorFailsTheCycleAndNamesThePhase(t *testing.T) {
	s := newSleeper()
	s.answer = func(wire.PhaseName, int32) (wire.CycleStatus, error) {
		return "", temporal.NewNonRetryableApplicationError("no room", "Failed", nil)
	}

	s.start()
	require.ErrorContains(t, s.GetWorkflowError(), "no room")
	assert.Equal(t, []cycle.Ending{{Status: wire.Failed, Error: string(wire.N1) + ": no room"}}, s.endings)
	assert.Len(t, s.calls, 1)
}

func TestRequestsQueueOnceEachAndContinueAsNew(t *testing.T) {
	s := newSleeper()
	for i, id := range []string{"first", "third", "second", "third"} {
		s.signalAfter(time.Duration(1+i)*time.Second, workflows.RequestSignal, cycle.Request{ID: id})
	}

	s.start(cycle.Request{Project: "shop", ID: "second"})

	var continued *workflow.ContinueAsNewError
	require.ErrorAs(t, s.GetWorkflowError(), &continued)

	var next workflows.SleepInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	assert.Equal(t, workflows.SleepInput{Request: cycle.Request{Project: "shop", ID: "second"}, Queue: []cycle.Request{{Project: "shop", ID: "third"}}}, next)
}

func TestTheStatusQueryNamesTheRunningPhase(t *testing.T) {
	s := newSleeper()

	var status workflows.SleepStatus
	s.RegisterDelayedCallback(func() {
		answer, err := s.QueryWorkflow(workflows.StatusQuery)
		require.NoError(t, err)
		require.NoError(t, answer.Get(&status))
	}, 90*time.Second)

	s.sleep(t)
	assert.Equal(t, wire.N2, status.Phase)
	assert.Equal(t, wire.Running, status.Status)
}

func TestACycleUnderAnotherIDHandsOver(t *testing.T) {
	s := newSleeper()
	s.SetStartWorkflowOptions(sdk.StartWorkflowOptions{ID: "by-hand"})
	s.signalAfter(90*time.Second, workflows.WakeSignal, wire.Wake{Reason: "work"})

	status := s.sleep(t)
	assert.Equal(t, workflows.SleepID("shop"), status.HandedTo)
	assert.Equal(t, &wire.Wake{Reason: "work"}, status.WokenBy, "the wake is passed on")
}
