package workflows_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	sdk "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/workflows"
)

func TestWhatFollowsTheNightlyPhases(t *testing.T) {
	const lessons = 2

	for name, test := range map[string]struct {
		trigger   wire.Trigger
		goals     []string
		rehearsal wire.RehearsalStatus
		wakeAt    time.Duration

		began  []string
		status wire.CycleStatus
	}{
		"goals, and then rehearsals": {
			trigger: wire.Nightly, goals: []string{"green"}, rehearsal: wire.RehearsalCompleted,
			began: []string{"green", "lesson-0", "lesson-1"}, status: wire.Completed,
		},
		"a goal that fails does not cost the night": {
			trigger: wire.Nightly, goals: []string{"broken", "green"}, rehearsal: wire.RehearsalCompleted,
			began: []string{"broken", "green", "lesson-0", "lesson-1"}, status: wire.Completed,
		},
		"a spent budget ends the rehearsals": {
			trigger: wire.Nightly, rehearsal: wire.RehearsalStopped,
			began: []string{"lesson-0"}, status: wire.Completed,
		},
		"a wake ends it all": {
			trigger: wire.Nightly, goals: []string{"green"}, rehearsal: wire.RehearsalCompleted, wakeAt: 15 * time.Minute,
			began: []string{"green", "lesson-0"}, status: wire.Woken,
		},
		"a cycle by hand spends nothing": {trigger: wire.Manual, status: wire.Completed},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.SetStartWorkflowOptions(sdk.StartWorkflowOptions{ID: workflows.SleepID("shop")})

			var began []string
			b.replace("PursueGoal", func(ctx workflow.Context, p planning.Goal) (end workflows.PursuitEnd, _ error) {
				began = append(began, p.GoalName)
				if p.GoalName == "broken" {
					return end, finalError("no such goal")
				}
				return end, workflow.Sleep(ctx, 10*time.Minute)
			})

			b.replace("Rehearse", func(ctx workflow.Context, r rehearsal.Ref) (workflows.RehearsalEnd, error) {
				began = append(began, r.ID)
				return workflows.RehearsalEnd{Status: test.rehearsal}, workflow.Sleep(ctx, 10*time.Minute)
			})

			skipPhases(b, test.goals)

			b.fake("OpenNightlyRehearsal", 2, func(_ context.Context, _ string, done int) (string, error) {
				if done == lessons {
					return "", nil
				}
				return fmt.Sprint("lesson-", done), nil
			})

			if test.wakeAt > 0 {
				b.at(test.wakeAt, func() { b.SignalWorkflow(workflows.WakeSignal, nil) })
			}
			end := resultOf[workflows.SleepStatus](b, workflows.SleepCycle, workflows.SleepInput{Request: cycle.Request{Project: "shop", Trigger: test.trigger}})

			assert.Equal(t, test.began, began)
			assert.Equal(t, test.status, end.Status)
		})
	}
}

// skipPhases has a cycle get through its phases at once.
func skipPhases(b *bench, goals []string) {
	b.fake("BeginCycle", 1, func(context.Context, cycle.Request) (cycle.Opening, error) {
		return cycle.Opening{Goals: goals, Budget: time.Hour}, nil
	})
	b.fake("EndCycle", 2, func(context.Context, cycle.Request, cycle.Ending) error { return nil })

	for _, phase := range []wire.PhaseName{wire.N1, wire.N2, wire.N3, wire.REM} {
		b.fake(string(phase), 1, func(context.Context, cycle.Request) (wire.Phase, error) {
			return wire.Phase{Name: phase, Status: wire.Completed}, nil
		})
	}
}
