package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/plan/goap"
	"github.com/nightlearn/nightlearn/internal/store"
)

// The statuses of a step.
const (
	StepOffered     = "offered"
	StepRunning     = "running"
	StepSucceeded   = "succeeded"
	StepDiverged    = "diverged"
	StepFailed      = "failed"
	StepInterrupted = "interrupted"
)

// Step is one execution of a planned step.
type Step struct {
	Pursuit Pursuit `json:"pursuit"`
	ID      string  `json:"id"`
	PlannedStep
	// Overdue ends a step that still waits for an agent.
	Overdue bool `json:"overdue,omitempty"`
	// Cycle is how the cycle ended that the workflow ran for this step.
	Cycle client.CycleStatus `json:"cycle,omitempty"`
	// CycleID names that cycle. It is still running if it was queued behind another.
	CycleID string `json:"cycleId,omitempty"`
}

// open lists the step, unless an earlier attempt has.
func (a *Activities) open(ctx context.Context, s Step) (w world, action client.Action, state store.StepState, err error) {
	if w, err = a.world(ctx, s.Pursuit, nil); err != nil {
		return w, action, state, err
	}
	action, known := w.action(s.Action)
	if !known || a.executor(w.Workspace, s.Action).Executor != s.Executor {
		return w, action, state, model.Errorf(model.ErrConflict, "action %s has changed since it was planned", s.Action)
	}
	listed := client.PlanStep{ID: s.ID, PursuitID: s.Pursuit.ID, Action: s.Action, Description: action.Description, Status: StepRunning}
	if s.Executor == ByAgent {
		listed.Status = StepOffered
	}
	state, err = a.Store.Project(s.Pursuit.Project).OpenStep(ctx, store.NewStep{
		PlanStep: listed, WorkflowID: activity.GetInfo(ctx).WorkflowExecution.ID, AgentType: action.AgentType, Repeatable: s.Repeatable,
	})
	return w, action, state, err
}

// RunStep carries out a step, or looks how an agent is getting on with it. It reports whether the step has ended.
func (a *Activities) RunStep(ctx context.Context, s Step) (ended bool, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()
	w, _, state, err := a.open(ctx, s)
	if err != nil || state.Status != StepOffered && state.Status != StepRunning {
		return true, err
	}
	project, status, output := a.Store.Project(s.Pursuit.Project), StepFailed, ""
	switch abandoned := state.LeaseUntil != nil && state.LeaseUntil.Before(time.Now()); {
	case s.Executor == ByAgent && s.Overdue, s.Executor == ByAgent && abandoned && !s.Repeatable:
		status, output = StepInterrupted, "no agent reported in time"
	case s.Executor == ByAgent:
		return false, nil
	case !state.Fresh && !s.Repeatable:
		status, output = StepInterrupted, "a crash left its result unknown, and it is not safe to repeat"
	case s.Executor == BySleepCycle:
		status, output, err = cycleStepResult(ctx, project, s)
		if err != nil || status == StepRunning {
			return false, err
		}
	case s.Executor == ByLessonList:
		lessons, err := project.Lessons(ctx, client.Trial, client.Proven)
		if status, output = StepSucceeded, model.Count(len(lessons), "lesson"); err != nil {
			return false, err
		}
		for _, l := range lessons {
			output += "\n" + l.Description
		}
	default:
		result, errStart := w.Run(ctx, w.Commands[s.Action])
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		switch output = result.Stdout + result.Stderr; {
		case errStart != nil:
			output = errStart.Error()
		case result.TimedOut:
			output += "\ntimed out after " + s.Limit.String()
		case result.OK():
			status = StepSucceeded
		default:
			output = fmt.Sprintf("Exit code %d\n%s", result.ExitCode, output)
		}
	}
	return true, project.EndStep(ctx, s.ID, status, transcript.Clip(capture.Clean(output)))
}

// cycleStepResult says how a step stands that asked for a cycle.
func cycleStepResult(ctx context.Context, project *store.Project, s Step) (status, output string, err error) {
	ending := s.Cycle
	if ending == client.Running && s.Pursuit.InCycle {
		// Waiting for the queued cycle would be waiting for ourselves.
		return StepSucceeded, "tonight's cycle has just been through its phases, and another follows the goals", nil
	}

	if ending == client.Running {
		cycle, err := project.Cycle(ctx, s.CycleID)
		if err == nil {
			ending = cycle.Status
		} else if !errors.Is(err, model.ErrNotFound) {
			return "", "", err
		}
	}

	switch output = "the cycle is " + string(ending); {
	case ending == client.Completed:
		return StepSucceeded, output, nil
	case ending == client.Running && !s.Overdue:
		return StepRunning, output, nil
	default:
		return StepFailed, output, nil
	}
}

// Measurement is the world after a step.
type Measurement struct {
	State  client.Facts `json:"state"`
	Status string       `json:"status"`
	Met    bool         `json:"met"`
	// OnCourse says whether the rest of the plan still reaches the goal.
	OnCourse bool `json:"onCourse"`
}

// MeasureStep senses the state after a step, holds the step's promises against it, and stores the step as an experience.
func (a *Activities) MeasureStep(ctx context.Context, s Step, before client.Facts, rest []string) (m Measurement, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()
	w, action, step, err := a.open(ctx, s)
	if err != nil {
		return m, err
	}
	sensed, err := w.Sense(ctx)
	if err != nil {
		return m, err
	}
	project := a.Store.Project(s.Pursuit.Project)
	// Only records of steps outlast a measurement.
	m.State, m.Status = maps.Clone(before), step.Status
	maps.DeleteFunc(m.State, func(name string, _ any) bool { return !strings.HasPrefix(name, goap.Done) })
	if m.State == nil {
		m.State = client.Facts{}
	}
	maps.Copy(m.State, capture.CleanObject(sensed))
	if step.Status == StepSucceeded {
		kept, err := goap.Settle(action, before, m.State)
		if err == nil && !kept {
			m.Status, err = StepDiverged, project.MarkDiverged(ctx, s.ID)
		}
		if err != nil {
			return m, err
		}
	}
	w.problem.State = m.State
	task, err := goap.Compile(w.problem)
	if err != nil {
		return m, err
	}
	m.Met = task.Met()
	_, m.OnCourse = task.Check(rest)
	if err := remember(ctx, project, s, action, step, m.Status, w.Commands[s.Action].Argv); err != nil {
		return m, err
	}
	return m, project.SaveState(ctx, s.Pursuit.ID, m.State)
}

func remember(ctx context.Context, project *store.Project, s Step, action client.Action, step store.StepState, status string, argv []string) error {
	move := client.Step{Action: s.Action}
	if argv != nil {
		move = client.Step{Action: "shell", Input: strings.Join(argv, " ")}
	}
	if status == StepFailed {
		move.Error = cmp.Or(step.Output, "failed")
	}
	run := model.Experience{
		ID: "step-" + model.Hash(s.ID), AgentID: step.AgentID, AgentType: cmp.Or(action.AgentType, "planner"), TaskType: "plan-step", TaskID: s.Pursuit.ID,
		Execution: client.Execution{Input: map[string]any{"task": cmp.Or(action.Description, action.ID)}, Duration: &step.Duration},
		Context:   client.RunContext{DecisionsMade: []string{s.Action}}, Steps: []client.Step{move},
	}
	if status != StepInterrupted {
		run.Execution.Success = new(status == StepSucceeded)
	}
	record, err := capture.Encode(run)
	if err != nil {
		return err
	}
	parsed, err := capture.Parse(record, time.Now())
	if err == nil {
		_, err = project.Insert(ctx, []store.Record{{ID: parsed.ID, Agent: parsed.Agent(), Hash: parsed.Hash, Body: parsed.Body}})
	}
	return err
}
