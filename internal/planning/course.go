package planning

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
	"github.com/nightlearn/nightlearn/internal/planning/goap"
	"github.com/nightlearn/nightlearn/internal/planning/prompt"
	"github.com/nightlearn/nightlearn/internal/runner"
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

// world is what a pursuit plans and works with.
type world struct {
	*workspace.Workspace
	pursuit  Goal
	project  *db.Project
	settings *config.Config

	work    PursuitWork
	actions []wire.Action
	goal    wire.Facts
}

func (wk *Worker) world(ctx context.Context, p Goal) (w world, err error) {
	if err := wk.requireOpenPursuit(ctx, p); err != nil {
		return w, err
	}
	w = world{pursuit: p, project: wk.Pool.Project(p.Project), settings: wk.Settings}

	w.Workspace, err = wk.runner.Workspace(p.Project)
	if err != nil {
		return w, err
	}

	w.work, err = loadWork(ctx, w.project, p.ID)
	if err != nil {
		return w, err
	}

	known, err := LoadLibrary(ctx, w.project)
	if err != nil {
		return w, err
	}

	w.actions = known.Actions
	w.goal, err = conditionsOf(known, p.GoalName, p.Goal)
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
	case w.inCopy() && isForRunner(action, w.Actions):
		step.Executor = ByRunner
		step.Limit = w.settings.Runner.Timeout
	default:
		step.Executor = builtIn[action.ID]
		step.Limit = time.Minute
	}

	if w.inCopy() {
		step.Limit += runner.CopyTime + w.Setup.Timeout()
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

	problem.Constraints.ExcludedActions = slices.Concat(problem.Constraints.ExcludedActions, otherActions(w.actions, w.runnable()))
	return goap.Compile(problem)
}

// PlanCourse makes the pursuit's plan with the given number.
func (wk *Worker) PlanCourse(ctx context.Context, p Goal, number int, state wire.Facts) (course Course, err error) {
	w, err := wk.world(ctx, p)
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

	plan, err := solve(ctx, w.project, task)
	if err != nil {
		return course, err
	}

	// A plan past the limit is never carried out, so it is not listed.
	if number <= wk.Settings.Plans.MaxReplans {
		if err := savePursuitPlan(ctx, w.project, p.ID, number, plan); err != nil {
			return course, err
		}
	}
	if !plan.Solved {
		return Course{Why: fmt.Sprintf("no plan (%s): %s%s", plan.Reason, strings.Join(plan.Why, "; "), w.hint())}, nil
	}

	for _, id := range plan.Actions {
		action, _ := w.action(id)
		course.Steps = append(course.Steps, w.step(action))
	}

	// No agent is started for a goal that no sensor could confirm.
	if slices.ContainsFunc(course.Steps, func(step PlannedStep) bool { return step.Executor == ByRunner }) {
		return w.requireSensors(course, w.Measured(state))
	}
	return course, nil
}

// requireSensors returns the course if all the goal's facts are among those that are measured.
func (w world) requireSensors(course Course, measured []string) (Course, error) {
	missing, err := unmeasured(w.goal, measured)
	if len(missing) > 0 {
		return Course{Why: "no sensor measures " + strings.Join(missing, ", ")}, err
	}
	return course, err
}

// hint says what a project with no plan may lack.
func (w world) hint() string {
	switch {
	case w.Dir == "":
		return "; " + runner.ErrNoWorkspace(w.pursuit.Project).Error()
	case !w.settings.Runner.IsOn() && len(w.Agents) == 0:
		return "; steps that need an agent can run once runner.nightlyTokens is set"
	default:
		return ""
	}
}
