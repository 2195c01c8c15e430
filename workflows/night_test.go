package workflows_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/workflows"
)

const cycleTime = 10 * time.Minute

var tonight = workflows.NightState{Trigger: wire.Nightly}

// nightWorld stands in for the night's activities, and for its cycles.
type nightWorld struct {
	*bench
	projects []string

	dateIsTaken bool
	// outages is how often listing the projects fails before it works.
	outages int
	// endings has the projects whose cycles do not complete.
	endings map[string]wire.CycleStatus

	claims        int
	started       []string
	running, peak int
}

func newNightWorld(t *testing.T, projects int) *nightWorld {
	t.Helper()

	w := &nightWorld{bench: newBench(t)}
	for i := range projects {
		w.projects = append(w.projects, fmt.Sprintf("p%03d", i))
	}

	w.replace("SleepCycle", w.sleep)
	w.fake("ClaimNight", 1, func(context.Context, time.Time) (cycle.NightClaim, error) {
		w.claims++
		return cycle.NightClaim{Granted: !w.dateIsTaken}, nil
	})
	w.fake("DueProjects", 1, w.due)
	return w
}

func (w *nightWorld) due(_ context.Context, r cycle.DueRequest) ([]string, error) {
	if w.outages > 0 {
		w.outages--
		return nil, errors.New("the database is down")
	}

	rest := w.projects[slices.Index(w.projects, r.After)+1:]
	return rest[:min(len(rest), r.Limit)], nil
}

func (w *nightWorld) sleep(ctx workflow.Context, in workflows.SleepInput) (status workflows.SleepStatus, _ error) {
	w.started = append(w.started, in.Project)
	w.running++
	w.peak = max(w.peak, w.running)

	woken, _ := workflow.GetSignalChannel(ctx, workflows.WakeSignal).ReceiveWithTimeout(ctx, cycleTime, nil)
	w.running--

	switch {
	case w.endings[in.Project] == wire.Failed:
		return status, finalError("N2 failed")
	case woken || w.endings[in.Project] == wire.Woken:
		status.Status = wire.Woken
	default:
		status.Status = wire.Completed
	}
	return status, nil
}

func (w *nightWorld) run(state workflows.NightState) workflows.NightState {
	w.t.Helper()
	return resultOf[workflows.NightState](w.bench, workflows.Night, state)
}

func TestANightSleepsFourProjectsAtATimeAndOutlastsAFailure(t *testing.T) {
	w := newNightWorld(t, 10)
	w.endings = map[string]wire.CycleStatus{"p001": wire.Failed, "p002": wire.Woken}
	w.outages = 3

	end := w.run(tonight)

	assert.ElementsMatch(t, w.projects, w.started)
	assert.Equal(t, 4, w.peak)
	assert.Equal(t, []int{8, 1, 1}, []int{end.Completed, end.Woken, end.Failed}, "completed, woken and failed")
}

func TestADateHasOneNight(t *testing.T) {
	w := newNightWorld(t, 3)
	w.dateIsTaken = true

	assert.False(t, w.run(tonight).Granted)
	assert.Empty(t, w.started)
}

func TestAWakeReachesTheRunningCyclesAndStartsNoMore(t *testing.T) {
	w := newNightWorld(t, 20)
	w.at(cycleTime*3/2, func() { w.SignalWorkflow(workflows.WakeSignal, wire.Wake{Reason: "work has begun"}) })

	end := w.run(tonight)

	assert.Len(t, w.started, 8)
	assert.Equal(t, []int{4, 4}, []int{end.Completed, end.Woken}, "completed and woken")
	assert.Less(t, w.elapsed(), 2*cycleTime)
}

func TestANapTakesOneProjectAtATimeUntilOneIsWoken(t *testing.T) {
	w := newNightWorld(t, 5)
	w.endings = map[string]wire.CycleStatus{"p002": wire.Woken}

	w.run(workflows.NightState{Trigger: wire.Idle})

	assert.Equal(t, w.projects[:3], w.started)
	assert.Equal(t, 1, w.peak)
	assert.Zero(t, w.claims, "a nap takes no date")
}

func TestALongNightContinuesAsNewWhereItStopped(t *testing.T) {
	first := newNightWorld(t, 130)
	next := continuationOf(first.bench, workflows.Night, tonight)

	second := newNightWorld(t, 130)
	end := second.run(next)

	assert.ElementsMatch(t, first.projects, slices.Concat(first.started, second.started))
	assert.Equal(t, 130, end.Completed)
	assert.Zero(t, second.claims, "the date is claimed once")
}
