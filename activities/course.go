package activities

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
	"github.com/nightlearn/nightlearn/internal/planning/library"
	"github.com/nightlearn/nightlearn/internal/planning/prompt"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
)

// Executor is how an action is carried out.
type Executor string

// The executors.
const (
	ByCommand Executor = "command"
	// ByAgent waits for one of the user's agents to claim the step. ByRunner starts an agent for it.
	ByAgent      Executor = "agent"
	ByRunner     Executor = "runner"
	BySleepCycle Executor = "sleep-cycle"
	ByLessonList Executor = "lesson-list"
)

// builtIn gives the learning actions their executors. They need no workspace.
var builtIn = map[string]Executor{"run-sleep-cycle": BySleepCycle, "list-lessons": ByLessonList}

// PlannedStep is an action with its executor.
type PlannedStep struct {
	Action     string        `json:"action"`
	Executor   Executor      `json:"executor"`
	Repeatable bool          `json:"repeatable"`
	Limit      time.Duration `json:"limit"`
	Cost       float64       `json:"cost"`
	Duration   float64       `json:"duration"`
}

// Course is a plan for a real run. It has no steps if the goal is met, or if Why says that there is no plan.
type Course struct {
	Steps []PlannedStep `json:"steps"`
	Why   string        `json:"why,omitempty"`
}

// workspace reads the operator's file anew each time, so that an edit needs no restart.
func (a *Activities) workspace(project string) (*workspace.Workspace, error) {
	all, err := workspace.Load(a.Settings.Plans.FileToRead())
	if w := all[project]; w != nil {
		return w, nil
	}
	return &workspace.Workspace{}, err
}

func errNoWorkspace(project string) error {
	return model.Errorf(model.ErrInvalid, "the worker does not know where project %s is; run `nightlearn plan setup` in its repository", project)
}

// world is what a pursuit plans and works with.
type world struct {
	*workspace.Workspace
	pursuit  Pursuit
	project  *db.Project
	settings *config.Config

	work    planning.PursuitWork
	actions []wire.Action
	goal    wire.Facts
}

func (a *Activities) world(ctx context.Context, p Pursuit) (w world, err error) {
	if err := a.requireOpenPursuit(ctx, p); err != nil {
		return w, err
	}
	w = world{pursuit: p, project: a.Store.Project(p.Project), settings: a.Settings}

	w.Workspace, err = a.workspace(p.Project)
	if err != nil {
		return w, err
	}

	w.work, err = planning.LoadWork(ctx, w.project, p.ID)
	if err != nil {
		return w, err
	}

	known, err := library.Load(ctx, w.project)
	if err != nil {
		return w, err
	}

	w.actions = known.Actions
	w.goal, err = library.Conditions(known, p.GoalName, p.Goal)
	return w, err
}

func (w world) inCopy() bool { return w.work.Base != "" }

func (w world) goalLabel() string { return cmp.Or(w.pursuit.GoalName, prompt.Facts(w.goal)) }

func (w world) action(id string) (wire.Action, bool) {
	if i := slices.IndexFunc(w.actions, func(a wire.Action) bool { return a.ID == id }); i >= 0 {
		return w.actions[i], true
	}
	return wire.Action{}, false
}

// step gives an action its executor, which is empty if it has none.
func (w world) step(action wire.Action) PlannedStep {
	step := PlannedStep{Action: action.ID, Repeatable: true, Cost: *cmp.Or(action.Cost, new(1.0)), Duration: action.Duration}

	switch command, bound := w.Commands[action.ID]; {
	case bound:
		step.Executor = ByCommand
		step.Repeatable = command.Repeatable
		step.Limit = command.Timeout()
	case slices.Contains(w.Agents, action.ID):
		step.Executor = ByAgent
		step.Repeatable = !slices.Contains(w.Once, action.ID)
		step.Limit = w.settings.Plans.AgentTimeout
	case w.inCopy() && library.IsForRunner(action, w.Actions):
		step.Executor = ByRunner
		step.Limit = w.settings.Runner.Timeout
	default:
		step.Executor = builtIn[action.ID]
		step.Limit = time.Minute
	}

	if w.inCopy() {
		step.Limit += copyTime + w.Setup.Timeout()
	}
	return step
}

// runnable lists the actions that have an executor.
func (w world) runnable() (ids []string) {
	for _, action := range w.actions {
		if w.step(action).Executor != "" {
			ids = append(ids, action.ID)
		}
	}
	return ids
}

// compile poses the problem from a state, without the actions that have no executor.
func (w world) compile(state wire.Facts) (*goap.Task, error) {
	problem := wire.Problem{State: wire.Facts{}, Goal: w.goal, Actions: w.actions, Constraints: w.pursuit.Constraints}
	maps.Copy(problem.State, w.Assumed(state))
	maps.Copy(problem.State, state)

	problem.Constraints.ExcludedActions = slices.Concat(problem.Constraints.ExcludedActions, library.Others(w.actions, w.runnable()))
	return goap.Compile(problem)
}

// PlanCourse makes the pursuit's plan with the given number.
func (a *Activities) PlanCourse(ctx context.Context, p Pursuit, number int, state wire.Facts) (course Course, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()

	w, err := a.world(ctx, p)
	if err != nil {
		return course, err
	}

	task, err := w.compile(state)
	if err != nil {
		return course, err
	}
	if task.Met() {
		// "No vulnerabilities" holds in any state that does not mention them, which is no measurement.
		return w.requireSensors(course, model.SortedKeys(state))
	}

	plan, err := library.Solve(ctx, w.project, task)
	if err != nil {
		return course, err
	}
	if err := planning.SavePursuitPlan(ctx, w.project, p.ID, number, plan); err != nil {
		return course, err
	}
	if !plan.Solved {
		return Course{Why: fmt.Sprintf("no plan (%s): %s%s", plan.Reason, strings.Join(plan.Why, "; "), w.hint())}, nil
	}

	for _, id := range plan.Actions {
		action, _ := w.action(id)
		course.Steps = append(course.Steps, w.step(action))
	}

	// An agent is not paid to reach what could never be seen.
	if slices.ContainsFunc(course.Steps, func(step PlannedStep) bool { return step.Executor == ByRunner }) {
		return w.requireSensors(course, w.Measured(state))
	}
	return course, nil
}

// requireSensors returns the course if all the goal's facts are among those that are measured.
func (w world) requireSensors(course Course, measured []string) (Course, error) {
	missing, err := library.Unmeasured(w.goal, measured)
	if len(missing) > 0 {
		return Course{Why: "no sensor measures " + strings.Join(missing, ", ")}, err
	}
	return course, err
}

// hint says what a project with no plan may lack.
func (w world) hint() string {
	switch {
	case w.Dir == "":
		return "; " + errNoWorkspace(w.pursuit.Project).Error()
	case !w.settings.Runner.IsOn() && len(w.Agents) == 0:
		return "; steps that need an agent can run once runner.nightlyTokens is set"
	default:
		return ""
	}
}
