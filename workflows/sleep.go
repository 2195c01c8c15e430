package workflows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/model"
)

// The signals and the query of a SleepCycle.
const (
	// WakeSignal carries an optional wire.Wake.
	WakeSignal = "wake"
	// RequestSignal carries an cycle.Request, to run after the present one.
	RequestSignal = "request"
	// StatusQuery answers with a SleepStatus.
	StatusQuery = "status"
)

// SleepID is the workflow id of a project's cycles. Being fixed, it keeps a project from running two at once.
func SleepID(project string) string { return "sleep-" + project }

// SleepInput is the optional argument of SleepCycle.
type SleepInput struct {
	cycle.Request
	// Queue holds the cycles that were asked for while an earlier one ran.
	Queue []cycle.Request `json:"queue,omitempty"`
}

// SleepStatus is the result of a SleepCycle, and the answer to its query.
type SleepStatus struct {
	CycleID string `json:"cycleId"`
	Project string `json:"project"`
	cycle.Ending
	Phase  wire.PhaseName `json:"phase,omitempty"`
	Phases []wire.Phase   `json:"phases"`
	// HandedTo is the workflow that runs the cycle, if this one was started under another id.
	HandedTo string `json:"handedTo,omitempty"`
}

type phasePlan struct {
	name wire.PhaseName
	// limit is the longest that one attempt at the phase may take.
	limit   time.Duration
	summary string
}

// phasesFrom returns the named phase and those after it, or all if none is named.
func phasesFrom(first wire.PhaseName) []phasePlan {
	start := slices.IndexFunc(phases, func(p phasePlan) bool { return p.name == first })
	return phases[max(0, start):]
}

// phases are in order.
var phases = []phasePlan{
	{wire.N1, 5 * time.Minute, "Take in new runs and embed their texts"},
	{wire.N2, 10 * time.Minute, "Replay, find topics, mine candidates"},
	{wire.N3, 15 * time.Minute, "Weigh trials, admit, merge, transfer, sweep"},
	{wire.REM, 20 * time.Minute, "Dream up hypotheses and test them"},
}

// SleepCycle takes a project through N1, N2, N3 and REM, and then starts the next cycle that was asked for, if any.
func SleepCycle(ctx workflow.Context, in SleepInput) (SleepStatus, error) {
	s := newSleep(ctx, in.Request)
	if err := model.CheckProject(s.cycle.Project); err != nil {
		return s.status, temporal.NewNonRetryableApplicationError(err.Error(), "Invalid", nil)
	}
	if err := workflow.SetQueryHandler(ctx, StatusQuery, func() (SleepStatus, error) { return s.status, nil }); err != nil {
		return s.status, err
	}
	if workflow.GetInfo(ctx).WorkflowExecution.ID != SleepID(s.cycle.Project) {
		return s.handOver(ctx)
	}

	failure := s.run(ctx)
	if err := s.recordEnding(ctx); err != nil {
		return s.status, err
	}

	if queue := s.collectRequests(ctx, in.Queue); len(queue) > 0 {
		return s.status, workflow.NewContinueAsNewError(ctx, SleepCycle, SleepInput{Request: queue[0], Queue: queue[1:]})
	}
	return s.status, failure
}

// sleep is one run of SleepCycle.
type sleep struct {
	cycle   cycle.Request
	opening cycle.Opening
	status  SleepStatus
}

// newSleep fills in what a start from Temporal's own tools leaves out.
func newSleep(ctx workflow.Context, c cycle.Request) *sleep {
	c.Project = cmp.Or(c.Project, model.DefaultProject)
	c.Trigger = cmp.Or(c.Trigger, wire.Manual)
	c.ID = cmp.Or(c.ID, workflow.GetInfo(ctx).OriginalRunID)

	status := SleepStatus{CycleID: c.ID, Project: c.Project, Phases: []wire.Phase{}}
	status.Status = wire.Running
	return &sleep{cycle: c, status: status}
}

// run goes through the phases and the night's goals until it is woken, and sets the ending. It returns an error only for a failed cycle.
func (s *sleep) run(ctx workflow.Context) error {
	if err := s.recordBeginning(ctx); err != nil {
		return s.fail(err)
	}
	if ended := s.opening.Ended; ended != nil {
		s.status.Ending = *ended
		return nil
	}

	asleep, wake := workflow.WithCancel(ctx)
	defer wake()

	var wokenBy *wire.Wake
	workflow.Go(asleep, func(ctx workflow.Context) {
		wokenBy = s.awaitWake(ctx)
		wake()
	})

	if err := s.runPhases(ctx, asleep); err != nil {
		return s.fail(err)
	}
	if asleep.Err() == nil {
		pursueNightly(asleep, s.cycle, s.opening.Goals)
	}

	if asleep.Err() != nil {
		s.status.Ending = cycle.Ending{Status: wire.Woken, WokenBy: cmp.Or(wokenBy, &wire.Wake{Reason: "the workflow was cancelled"})}
	} else {
		s.status.Status = wire.Completed
	}
	return nil
}

// recordBeginning and recordEnding run even in a cancelled workflow, so that every cycle is listed with how it ended.
func (s *sleep) recordBeginning(ctx workflow.Context) error {
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	return workflow.ExecuteActivity(shortActivity(lasting, "List the cycle"), cycles.BeginCycle, s.cycle).Get(lasting, &s.opening)
}

func (s *sleep) recordEnding(ctx workflow.Context) error {
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	options := shortActivity(lasting, "Record the cycle as "+string(s.status.Status))
	if err := workflow.ExecuteActivity(options, cycles.EndCycle, s.cycle, s.status.Ending).Get(lasting, nil); err != nil {
		return err
	}

	s.show(ctx, "")
	return nil
}

// runPhases returns without an error as soon as asleep is cancelled.
func (s *sleep) runPhases(ctx, asleep workflow.Context) error {
	for _, phase := range phasesFrom(s.opening.From) {
		s.show(ctx, phase.name)

		// A phase sees in the database that its cycle has ended, so a wake need not wait for its next heartbeat.
		err := s.runPhase(workflow.WithWaitForCancellation(longActivity(asleep, phase.summary, phase.limit), false))
		if temporal.IsCanceledError(asleep.Err()) {
			return nil
		}
		if err != nil {
			return err
		}
	}

	return nil
}

// runPhase calls the present phase until it is through its backlog.
func (s *sleep) runPhase(ctx workflow.Context) error {
	s.status.Phases = append(s.status.Phases, wire.Phase{Name: s.status.Phase, Status: wire.Running, StartedAt: workflow.Now(ctx)})
	report := &s.status.Phases[len(s.status.Phases)-1]

	for report.Status == wire.Running {
		if err := workflow.ExecuteActivity(ctx, string(report.Name), s.cycle).Get(ctx, report); err != nil {
			return err
		}
		workflow.SetCurrentDetails(ctx, s.details())
	}
	return nil
}

func (s *sleep) fail(err error) error {
	s.status.Ending = cycle.Ending{Status: wire.Failed, Error: strings.TrimPrefix(string(s.status.Phase)+": "+Cause(err), ": ")}
	return err
}

// awaitWake returns who woke the cycle, or nil if the context ended first.
func (s *sleep) awaitWake(ctx workflow.Context) (wokenBy *wire.Wake) {
	budget := workflow.NewTimerWithOptions(ctx, s.opening.Budget, workflow.TimerOptions{Summary: "The cycle's time budget"})
	workflow.NewSelector(ctx).
		AddReceive(workflow.GetSignalChannel(ctx, WakeSignal), func(c workflow.ReceiveChannel, _ bool) { wokenBy = receiveWake(ctx, c) }).
		AddFuture(budget, func(f workflow.Future) {
			if f.Get(ctx, nil) == nil {
				wokenBy = &wire.Wake{Reason: fmt.Sprintf("its time budget of %s was used up", s.opening.Budget)}
			}
		}).Select(ctx)
	return wokenBy
}

// receiveWake takes any payload: a wake that is worded wrongly must still wake.
func receiveWake(ctx workflow.Context, c workflow.ReceiveChannel) *wire.Wake {
	var payload json.RawMessage
	c.Receive(ctx, &payload)

	var wake wire.Wake
	if len(payload) > 0 && json.Unmarshal(payload, &wake) != nil {
		wake.Reason = strings.Trim(string(payload), `"`)
	}
	return &wake
}

// collectRequests adds the requests that have arrived to the queue. Wakes that came too late for this cycle are not for the next.
func (s *sleep) collectRequests(ctx workflow.Context, queue []cycle.Request) []cycle.Request {
	for wakes := workflow.GetSignalChannel(ctx, WakeSignal); wakes.Len() > 0; {
		receiveWake(ctx, wakes)
	}

	for {
		var request cycle.Request
		if !workflow.GetSignalChannel(ctx, RequestSignal).ReceiveAsync(&request) {
			return queue
		}

		// The request that started this workflow arrives as a signal too.
		if request.ID != s.cycle.ID && !slices.ContainsFunc(queue, func(c cycle.Request) bool { return c.ID == request.ID }) {
			request.Project = s.cycle.Project
			queue = append(queue, request)
		}
	}
}

// show tells the Web UI which phase the cycle is in or, at the end, how it ended.
func (s *sleep) show(ctx workflow.Context, phase wire.PhaseName) {
	if n := len(s.status.Phases); n > 0 && s.status.Phases[n-1].Status == wire.Running {
		s.status.Phases[n-1].Status = s.status.Status
	}
	s.status.Phase = phase

	workflow.SetCurrentDetails(ctx, s.details())
	if !s.opening.SearchAttributes {
		return
	}
	err := workflow.UpsertTypedSearchAttributes(ctx, ProjectAttribute.ValueSet(s.cycle.Project), PhaseAttribute.ValueSet(cmp.Or(string(phase), string(s.status.Status))))
	if err != nil {
		workflow.GetLogger(ctx).Warn("could not set the search attributes", "error", err)
	}
}

// details is Markdown. It has no text from users but the project's name, whose alphabet is safe.
func (s *sleep) details() string {
	lines := []string{fmt.Sprintf("Project `%s`: **%s** %s\n", s.cycle.Project, s.status.Status, s.status.Phase)}
	for _, phase := range s.status.Phases {
		lines = append(lines, fmt.Sprintf("- **%s**: %s", phase.Name, cmp.Or(phase.Summary, string(phase.Status))))
	}
	return strings.Join(lines, "\n")
}
