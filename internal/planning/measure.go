package planning

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
	"github.com/nightlearn/nightlearn/internal/runner"
)

// AgentType is that of the runs in which a goal's commands are stored.
const AgentType = "planner"

// Measurement is the world after a step.
type Measurement struct {
	State  wire.Facts `json:"state"`
	Status string     `json:"status"`
	Met    bool       `json:"met"`
	// OnCourse says whether the rest of the plan still reaches the goal.
	OnCourse bool `json:"onCourse"`
	// Fatal says why no other plan can help.
	Fatal string `json:"fatal,omitempty"`
}

// MeasureStep senses the state after a step, holds the step's promises against it, and stores the step as a run.
func (wk *Worker) MeasureStep(ctx context.Context, step Execution, before wire.Facts, rest []string) (m Measurement, err error) {
	s, err := wk.open(ctx, step)
	if err != nil {
		return m, err
	}

	if s.Executor == ByRunner {
		m, err = wk.measureAgentWork(ctx, s, before)
	} else {
		m, err = wk.measureOtherWork(ctx, s, before)
	}
	if err != nil {
		return m, err
	}
	if err := markMeasured(ctx, s.world.project, s.ID); err != nil {
		return m, err
	}

	task, err := s.world.compile(m.State)
	if err != nil {
		return m, err
	}
	m.Met = task.Met() && m.Fatal == ""
	_, m.OnCourse = task.Check(rest)
	return m, saveState(ctx, s.world.project, s.Pursuit.ID, m.State)
}

// measureOtherWork is for a step whose changes are already made, and so cannot be refused. If they weaken the tests, the pursuit fails.
func (wk *Worker) measureOtherWork(ctx context.Context, s *openStep, before wire.Facts) (m Measurement, err error) {
	patch, err := loadPatch(ctx, s.world.project, s.Pursuit.ID)
	if err != nil {
		return m, err
	}
	now, weakened, err := wk.inspect(ctx, s.world, patch)
	if err != nil {
		return m, err
	}

	if weakened == "" {
		m, err = s.accept(ctx, before, now)
	} else {
		m, err = s.reject(ctx, before, weakened)
		m.State = now.facts
		m.Fatal = s.Action + " weakened the tests: " + weakened
	}
	if err != nil {
		return m, err
	}
	return m, s.remember(ctx, m.Status)
}

// measureAgentWork takes the runner's changes into the pursuit only if they leave the tests as demanding as they were.
func (wk *Worker) measureAgentWork(ctx context.Context, s *openStep, before wire.Facts) (m Measurement, err error) {
	if s.state.Status == StepInterrupted {
		return Measurement{State: before, Status: StepInterrupted, Fatal: s.state.Output}, nil
	}

	project := s.world.project
	work, err := runner.LoadWork(ctx, project, s.runID())
	if err != nil {
		return m, err
	}
	if work.Judged {
		// An earlier attempt has decided, and the pursuit's patch is as it left it.
		work.Patch, err = loadPatch(ctx, project, s.Pursuit.ID)
		if err != nil {
			return m, err
		}
	}

	now, weakened, err := wk.inspect(ctx, s.world, work.Patch)
	if err != nil {
		return m, err
	}

	if weakened == "" {
		if err := savePatch(ctx, project, s.Pursuit.ID, work.Patch); err != nil {
			return m, err
		}
		m, err = s.accept(ctx, before, now)
	} else {
		m, err = s.reject(ctx, before, weakened+". Its changes were undone")
	}
	if err != nil {
		return m, err
	}
	return m, wk.runner.SettleWork(ctx, project, s.runID(), s.world.Dir, work, m.Status == StepSucceeded)
}

// inspect measures the pursuit's site, and says how its tests have been weakened since the pursuit began.
func (wk *Worker) inspect(ctx context.Context, w world, patch []byte) (now measured, weakened string, err error) {
	err = wk.atSite(ctx, w, patch, func(at *runner.Site) (err error) {
		now, err = measure(ctx, at)
		return err
	})
	if err != nil || w.work.Census == nil || now.census == nil {
		return now, "", err
	}
	return now, capture.Clean(strings.Join(weakenings(w.work, now), "; ")), nil
}

func weakenings(work PursuitWork, now measured) []string {
	found := work.Census.Weakenings(now.census)

	// A test runner's own count catches what the text does not show. Tests that fail may have been cut short.
	first, _ := work.First["tests.total"].(float64)
	ran, counted := now.facts["tests.total"].(float64)
	if len(found) == 0 && counted && ran < first && now.facts["tests.passing"] == true {
		found = append(found, fmt.Sprintf("only %v tests ran, and %v did before", ran, first))
	}
	return found
}

// accept takes a measurement as the new state, and checks that a step which ended well had its effects.
func (s *openStep) accept(ctx context.Context, before wire.Facts, now measured) (Measurement, error) {
	m := Measurement{State: wire.Facts{}, Status: s.state.Status}

	// Of the old state, only the facts that say which steps were done are kept. All others are measured again.
	maps.Copy(m.State, before)
	maps.DeleteFunc(m.State, func(name string, _ any) bool { return !strings.HasPrefix(name, goap.Done) })
	maps.Copy(m.State, now.facts)

	work := s.world.work
	work.Findings = now.findings
	if err := saveWork(ctx, s.world.project, s.Pursuit.ID, work); err != nil || m.Status != StepSucceeded {
		return m, err
	}

	kept, err := goap.Settle(s.action, before, m.State)
	if err != nil || kept {
		return m, err
	}
	m.Status = StepDiverged
	return m, markDiverged(ctx, s.world.project, s.ID)
}

func (s *openStep) reject(ctx context.Context, before wire.Facts, why string) (Measurement, error) {
	s.state.Output = "The step was rejected: " + why + "."
	return Measurement{State: before, Status: StepFailed}, rejectStep(ctx, s.world.project, s.ID, s.state.Output)
}

// remember stores a step as a run. The runner's steps have runs of their own.
func (s *openStep) remember(ctx context.Context, status string) error {
	move := wire.Step{Action: s.Action}
	if argv := s.world.Commands[s.Action].Argv; argv != nil {
		move = wire.Step{Action: "shell", Input: strings.Join(argv, " ")}
	}
	if status == StepFailed {
		move.Error = cmp.Or(s.state.Output, "failed")
	}

	run := model.Record{
		ID: "step-" + model.Hash(s.ID), AgentID: s.state.AgentID, AgentType: cmp.Or(s.action.AgentType, AgentType), TaskType: "plan-step", TaskID: s.Pursuit.ID,
		Execution: wire.Execution{Input: map[string]any{"task": s.task()}, Duration: &s.state.Duration},
		Context:   wire.RunContext{DecisionsMade: []string{s.Action}},
		Steps:     []wire.Step{move},
	}
	if status != StepInterrupted {
		run.Execution.Success = new(status == StepSucceeded)
	}

	parsed, err := runner.ParseRun(run)
	if err != nil {
		return err
	}
	return runner.InsertRun(ctx, s.world.project, parsed)
}
