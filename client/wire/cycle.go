package wire

import "time"

// Cycle is one sleep of a project.
type Cycle struct {
	ID      string      `json:"id"`
	Project string      `json:"project"`
	Status  CycleStatus `json:"status"`
	Trigger Trigger     `json:"trigger"`
	// AgentType is set when the cycle took in one agent's new runs only.
	AgentType string `json:"agentType,omitempty"`
	// WorkflowRun is the run id of its Temporal workflow, once it has begun.
	WorkflowRun string `json:"workflowRun,omitempty"`
	// Phases holds those that have begun. A running cycle with none is queued.
	Phases    []Phase    `json:"phases"`
	WokenBy   *Wake      `json:"wokenBy,omitempty"`
	Error     string     `json:"error,omitempty"`
	CreatedAt time.Time  `json:"createdAt"`
	EndedAt   *time.Time `json:"endedAt,omitempty"`
}

// CycleStatus is the state of a cycle or of one of its phases.
type CycleStatus string

// The states.
const (
	Running   CycleStatus = "running"
	Completed CycleStatus = "completed"
	Woken     CycleStatus = "woken"
	Failed    CycleStatus = "failed"
)

// Trigger says what started a cycle.
type Trigger string

// The triggers.
const (
	Manual  Trigger = "manual"
	Nightly Trigger = "nightly"
	Idle    Trigger = "idle"
)

// PhaseName names a phase, and the Temporal activity that runs it.
type PhaseName string

// The phases, in order.
const (
	N1  PhaseName = "N1Capture"
	N2  PhaseName = "N2Process"
	N3  PhaseName = "N3Consolidate"
	REM PhaseName = "REMDream"
)

// Phase reports the committed work of one phase.
type Phase struct {
	Name      PhaseName      `json:"name"`
	Status    CycleStatus    `json:"status"`
	Counts    map[string]int `json:"counts"`
	Summary   string         `json:"summary"`
	StartedAt time.Time      `json:"startedAt"`
	EndedAt   *time.Time     `json:"endedAt,omitempty"`
}

// CycleRequest asks for a cycle by hand.
type CycleRequest struct {
	Wait      bool   `json:"wait,omitempty" doc:"Reply when the cycle has ended."`
	AgentType string `json:"agentType,omitempty" maxLength:"256" doc:"Take in this agent's new runs only."`
}

// Wake says who ends a cycle early, and why.
type Wake struct {
	AgentID string `json:"agentId,omitempty" maxLength:"256"`
	Reason  string `json:"reason,omitempty" maxLength:"2000"`
}

// WakeResult tells whether there was a cycle to wake.
type WakeResult struct {
	WasAsleep bool `json:"wasAsleep"`
	// Stopped counts the rehearsals, and the pursuits in a copy, that were told to stop.
	Stopped int `json:"stopped,omitempty"`
}

// Schedule is the state of one Temporal schedule.
type Schedule struct {
	Name string `json:"name"`
	// ID is its id in Temporal. That is its name, unless someone else's schedule had it.
	ID     string      `json:"id,omitempty"`
	Paused bool        `json:"paused"`
	When   string      `json:"when"`
	Next   []time.Time `json:"next"`
	Last   *time.Time  `json:"last,omitempty"`
}

// ScheduleOperation is something to do to a schedule.
type ScheduleOperation string

// The operations.
const (
	PauseSchedule   ScheduleOperation = "pause"
	ResumeSchedule  ScheduleOperation = "resume"
	TriggerSchedule ScheduleOperation = "trigger"
)

// IsQueued reports whether no worker has begun the cycle yet.
func (c Cycle) IsQueued() bool { return c.Status == Running && c.WorkflowRun == "" }
