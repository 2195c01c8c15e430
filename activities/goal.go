package activities

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/plan/goap"
	"github.com/nightlearn/nightlearn/internal/plan/library"
	"github.com/nightlearn/nightlearn/internal/plan/workspace"
)

// Pursuit identifies an attempt at a goal.
type Pursuit struct {
	Project string `json:"project"`
	ID      string `json:"id"`
	// InCycle marks a nightly goal, which the project's cycle waits for.
	InCycle bool `json:"inCycle,omitempty"`
	client.PursuitRequest
}

// Executor is how an action is carried out.
type Executor string

// The executors.
const (
	ByCommand    Executor = "command"
	ByAgent      Executor = "agent"
	BySleepCycle Executor = "sleep-cycle"
	ByLessonList Executor = "lesson-list"
)

// builtIn gives the learning actions their executors. They need no workspace.
var builtIn = map[string]Executor{"run-sleep-cycle": BySleepCycle, "list-lessons": ByLessonList}

// workspace reads the operator's file anew each time, so that an edit needs no restart.
func (a *Activities) workspace(project string) (*workspace.Workspace, error) {
	all, err := workspace.Load(a.Settings.Plans.File)
	if w := all[project]; w != nil {
		return w, nil
	}
	return &workspace.Workspace{}, err
}

// Outset is the first measurement, and the settings that the workflow needs.
type Outset struct {
	State      client.Facts `json:"state"`
	MaxReplans int          `json:"maxReplans"`
}

// BeginPursuit lists the pursuit, stores the workspace's own actions and goals, and measures the state.
func (a *Activities) BeginPursuit(ctx context.Context, p Pursuit) (outset Outset, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()
	project := a.Store.Project(p.Project)
	if err := project.BeginPursuit(ctx, p.ID, p.PursuitRequest); err != nil {
		return outset, err
	}
	if err := project.SetPursuitWorkflow(ctx, p.ID, activity.GetInfo(ctx).WorkflowExecution.ID); err != nil {
		return outset, err
	}
	w, err := a.workspace(p.Project)
	if err != nil {
		return outset, err
	}
	if _, err := project.SaveLibrary(ctx, w.Library, true); err != nil {
		return outset, err
	}
	state, err := w.Sense(ctx)
	if err != nil {
		return outset, err
	}
	state = capture.CleanObject(state)
	return Outset{State: state, MaxReplans: a.Settings.Plans.MaxReplans}, project.SaveState(ctx, p.ID, state)
}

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

func (a *Activities) executor(w *workspace.Workspace, id string) PlannedStep {
	switch c, bound := w.Commands[id]; {
	case bound:
		return PlannedStep{Action: id, Executor: ByCommand, Repeatable: c.Repeatable, Limit: c.Timeout()}
	case slices.Contains(w.Agents, id):
		return PlannedStep{Action: id, Executor: ByAgent, Repeatable: !slices.Contains(w.Once, id), Limit: a.Settings.Plans.AgentTimeout}
	default:
		return PlannedStep{Action: id, Executor: builtIn[id], Repeatable: true, Limit: time.Minute}
	}
}

// world is what a pursuit plans with.
type world struct {
	*workspace.Workspace
	problem client.Problem
}

func (w world) action(id string) (client.Action, bool) {
	if i := slices.IndexFunc(w.problem.Actions, func(a client.Action) bool { return a.ID == id }); i >= 0 {
		return w.problem.Actions[i], true
	}
	return client.Action{}, false
}

// world leaves out the actions that have no executor.
func (a *Activities) world(ctx context.Context, p Pursuit, state client.Facts) (w world, err error) {
	if w.Workspace, err = a.workspace(p.Project); err != nil {
		return w, err
	}
	known, err := library.Load(ctx, a.Store.Project(p.Project))
	if err != nil {
		return w, err
	}
	w.problem = client.Problem{State: state, Actions: known.Actions, Constraints: p.Constraints}
	for _, action := range known.Actions {
		if a.executor(w.Workspace, action.ID).Executor == "" {
			w.problem.Constraints.ExcludedActions = append(slices.Clip(w.problem.Constraints.ExcludedActions), action.ID)
		}
	}
	w.problem.Goal, err = library.Conditions(known, p.GoalName, p.Goal)
	return w, err
}

// PlanCourse makes the pursuit's plan with the given number.
func (a *Activities) PlanCourse(ctx context.Context, p Pursuit, number int, state client.Facts) (course Course, err error) {
	defer heartbeat(ctx)()
	defer func() { err = classify(ctx, err) }()
	w, err := a.world(ctx, p, state)
	if err != nil {
		return course, err
	}
	task, err := goap.Compile(w.problem)
	if err != nil {
		return course, err
	}
	if task.Met() {
		// "No vulnerabilities" holds in any state that does not mention them, which is no measurement.
		goal, err := goap.Flatten(w.problem.Goal)
		if maps.DeleteFunc(goal, func(name string, _ any) bool { return state[name] != nil }); len(goal) > 0 {
			course.Why = "no sensor measures " + strings.Join(model.SortedKeys(goal), ", ")
		}
		return course, err
	}
	project := a.Store.Project(p.Project)
	plan, err := library.Solve(ctx, project, task)
	if err != nil {
		return course, err
	}
	for _, id := range plan.Actions {
		step := a.executor(w.Workspace, id)
		action, _ := w.action(id)
		step.Cost, step.Duration = *cmp.Or(action.Cost, new(1.0)), action.Duration
		course.Steps = append(course.Steps, step)
	}
	if !plan.Solved {
		course.Why = fmt.Sprintf("no plan (%s): %s", plan.Reason, strings.Join(plan.Why, "; "))
	}
	return course, project.SavePursuitPlan(ctx, p.ID, number, plan)
}

// EndPursuit records the ending.
func (a *Activities) EndPursuit(ctx context.Context, p Pursuit, status, reason string) error {
	return classify(ctx, a.Store.Project(p.Project).SetPursuitStatus(ctx, p.ID, status, capture.Clean(reason)))
}

// projectsWithGoals lists those that pursue the nightly goals. A broken file must not cost every project its night.
func (a *Activities) projectsWithGoals(ctx context.Context) []string {
	if len(a.Settings.Plans.NightlyGoals) == 0 {
		return nil
	}
	all, err := workspace.Load(a.Settings.Plans.File)
	if err != nil {
		activity.GetLogger(ctx).Error("tonight's goals are left out", "error", err)
	}
	return model.SortedKeys(all)
}
