package planning

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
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

// Execution is one execution of a planned step.
type Execution struct {
	Pursuit Goal   `json:"pursuit"`
	ID      string `json:"id"`
	PlannedStep
	// WorkflowID is that of the plan, which is told when an agent reports. The activity fills it in.
	WorkflowID string `json:"-"`
	// Overdue ends a step that still waits for an agent.
	Overdue bool `json:"overdue,omitempty"`
	// Cycle is how the cycle ended that the workflow ran for this step.
	Cycle wire.CycleStatus `json:"cycle,omitempty"`
	// CycleID names that cycle. It is still running if it was queued behind another.
	CycleID string `json:"cycleId,omitempty"`
}

// openStep is a step with all that is known about it.
type openStep struct {
	Execution
	world  world
	action wire.Action
	state  StepState
}

// outcome is how a step stands.
type outcome struct{ status, output string }

var stillRunning = outcome{status: StepRunning}

// open lists the step, unless an earlier attempt has.
func (wk *Worker) open(ctx context.Context, step Execution) (*openStep, error) {
	w, err := wk.world(ctx, step.Pursuit)
	if err != nil {
		return nil, err
	}

	action, known := w.action(step.Action)
	if !known || w.step(action).Executor != step.Executor {
		return nil, model.Errorf(model.ErrConflict, "action %s has changed since it was planned", step.Action)
	}
	s := &openStep{Execution: step, world: w, action: action}

	listed := wire.PlanStep{ID: s.ID, PursuitID: s.Pursuit.ID, Action: s.Action, Description: action.Description, Status: StepRunning}
	if s.Executor == ByAgent {
		if err := wk.offer(ctx, s, &listed); err != nil {
			return nil, err
		}
	}

	s.state, err = insertStep(ctx, w.project, NewStep{
		PlanStep: listed, WorkflowID: s.WorkflowID, AgentType: action.AgentType, Repeatable: s.Repeatable,
	})
	return s, err
}

// offer gives a step that is about to be listed what the agent that claims it needs.
func (wk *Worker) offer(ctx context.Context, s *openStep, step *wire.PlanStep) error {
	step.Status = StepOffered
	step.Dir = s.world.Dir

	pursuit, err := loadPursuit(ctx, s.world.project, s.Pursuit.ID)
	if err != nil || slices.ContainsFunc(pursuit.Steps, func(listed wire.PlanStep) bool { return listed.ID == s.ID }) {
		return err
	}
	step.Prompt, _, err = wk.brief(ctx, s, pursuit, s.action.AgentType)
	return err
}

// RunStep carries out a step, or looks how an agent is getting on with it. It reports whether the step has ended.
func (wk *Worker) RunStep(ctx context.Context, step Execution) (ended bool, err error) {
	s, err := wk.open(ctx, step)
	if err != nil {
		return false, err
	}
	if s.state.Status != StepOffered && s.state.Status != StepRunning {
		return true, nil
	}

	result, err := wk.carryOut(ctx, s)
	if err != nil || result == stillRunning {
		return false, err
	}
	return true, endStep(ctx, s.world.project, s.ID, result.status, transcript.Abridge(capture.Clean(result.output)))
}

func (wk *Worker) carryOut(ctx context.Context, s *openStep) (outcome, error) {
	switch {
	case s.Executor == ByAgent:
		return s.awaitReport(), nil
	case !s.state.Fresh && !s.Repeatable:
		return outcome{StepInterrupted, "a crash left its result unknown, and it is not safe to repeat"}, nil
	case s.Executor == ByRunner:
		return wk.runStepAgent(ctx, s)
	case s.Executor == BySleepCycle:
		return s.awaitCycle(ctx)
	case s.Executor == ByLessonList:
		return s.listLessons(ctx)
	default:
		return wk.runCommand(ctx, s)
	}
}

// awaitReport gives up on a step that no agent will report on. A report itself ends the step in the database.
func (s *openStep) awaitReport() outcome {
	abandoned := s.state.LeaseUntil != nil && s.state.LeaseUntil.Before(time.Now())
	if s.Overdue || abandoned && !s.Repeatable {
		return outcome{StepInterrupted, "no agent reported in time"}
	}
	return stillRunning
}

// awaitCycle gives up the folder while the step waits. Its cycle may be queued behind one whose nightly goals need that folder.
func (s *openStep) awaitCycle(ctx context.Context) (outcome, error) {
	result, err := s.cycleOutcome(ctx)
	if err != nil || s.world.inCopy() {
		return result, err
	}
	if result == stillRunning {
		return result, leaveFolder(ctx, s.world.project, s.Pursuit.ID)
	}

	holder, err := takeFolder(ctx, s.world)
	if holder != "" {
		return stillRunning, err
	}
	return result, err
}

// cycleOutcome says how a step stands that asked for a cycle.
func (s *openStep) cycleOutcome(ctx context.Context) (outcome, error) {
	ending := s.Cycle
	if ending == wire.Running && s.Pursuit.InCycle {
		// The queued cycle starts only after this one, which is waiting for this goal. Waiting for it would never end.
		return outcome{StepSucceeded, "tonight's cycle has just been through its phases, and another follows the goals"}, nil
	}

	if ending == wire.Running {
		queued, err := cycle.Load(ctx, s.world.project, s.CycleID)
		if err == nil {
			ending = queued.Status
		} else if !errors.Is(err, model.ErrNotFound) {
			return outcome{}, err
		}
	}

	switch output := "the cycle is " + string(ending); {
	case ending == wire.Completed:
		return outcome{StepSucceeded, output}, nil
	case ending == wire.Running && !s.Overdue:
		return stillRunning, nil
	default:
		return outcome{StepFailed, output}, nil
	}
}

func (s *openStep) listLessons(ctx context.Context) (outcome, error) {
	lessons, err := lesson.All(ctx, s.world.project, wire.Trial, wire.Proven)

	lines := []string{model.Count(len(lessons), "lesson")}
	for _, l := range lessons {
		lines = append(lines, l.Description)
	}
	return outcome{StepSucceeded, strings.Join(lines, "\n")}, err
}

func (wk *Worker) runCommand(ctx context.Context, s *openStep) (result outcome, err error) {
	patch, err := loadPatch(ctx, s.world.project, s.Pursuit.ID)
	if err != nil {
		return result, err
	}

	err = wk.atSite(ctx, s.world, patch, func(at *runner.Site) error {
		if at.Copy != nil {
			if err := at.Copy.BeginWork(ctx); err != nil {
				return err
			}
		}

		result = commandOutcome(ctx, at.Workspace, at.Commands[s.Action])
		if ctx.Err() != nil || at.Copy == nil || result.status != StepSucceeded {
			return ctx.Err()
		}
		return s.keepChanges(ctx, at)
	})
	return result, err
}

func commandOutcome(ctx context.Context, w *workspace.Workspace, command workspace.Command) outcome {
	result, err := w.Run(ctx, command)

	switch output := result.Stdout + result.Stderr; {
	case err != nil:
		return outcome{StepFailed, err.Error()}
	case result.TimedOut:
		return outcome{StepFailed, output + "\ntimed out after " + command.Timeout().String()}
	case result.OK():
		return outcome{StepSucceeded, output}
	default:
		return outcome{StepFailed, fmt.Sprintf("Exit code %d\n%s", result.ExitCode, output)}
	}
}

// keepChanges adds what a command changed to the pursuit's patch. The new files of a command that only checks are its reports.
func (s *openStep) keepChanges(ctx context.Context, at *runner.Site) (err error) {
	keep := at.Copy.KeepAll
	if onlyRecords(s.action) {
		keep = at.Copy.KeepEdits
	}
	if err := keep(ctx); err != nil {
		return err
	}

	at.Patch, err = at.Copy.Patch(ctx)
	if err != nil {
		return err
	}
	return savePatch(ctx, s.world.project, s.Pursuit.ID, at.Patch)
}
