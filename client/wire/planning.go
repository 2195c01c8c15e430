package wire

import "time"

// Facts is a state, conditions or effects, with nested or dotted names. An absent fact is false, or 0.
// A condition is a value, or min, max or eq. An effect is a value, set or delta.
type Facts = map[string]any

// Action is something that a plan may do. It never holds a command: those are in the worker's own file.
type Action struct {
	ID            string `json:"id"`
	Description   string `json:"description,omitempty"`
	Category      string `json:"category,omitempty"`
	AgentType     string `json:"agentType,omitempty"`
	Preconditions Facts  `json:"preconditions,omitempty"`
	Effects       Facts  `json:"effects,omitempty"`
	// Cost is 1 when absent.
	Cost *float64 `json:"cost,omitempty"`
	// Duration is the expected time in milliseconds.
	Duration float64 `json:"duration,omitempty"`
	// Record is what executions have shown. The server sets it, and Cost then includes it.
	Record *ActionRecord `json:"record,omitempty"`
}

// ActionRecord sums up an action's latest executions.
type ActionRecord struct {
	Runs      int     `json:"runs"`
	Successes int     `json:"successes"`
	Duration  float64 `json:"duration"`
}

// Goal is a named set of conditions.
type Goal struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Conditions  Facts  `json:"conditions"`
}

// Library is actions and goals.
type Library struct {
	Actions []Action `json:"actions,omitempty"`
	Goals   []Goal   `json:"goals,omitempty"`
}

// Constraints narrow the plans that are allowed, and limit the search.
type Constraints struct {
	MaxCost *float64 `json:"maxCost,omitempty"`
	// MaxDuration is in milliseconds.
	MaxDuration     *float64 `json:"maxDuration,omitempty"`
	ExcludedActions []string `json:"excludedActions,omitempty"`
	// AvailableAgents, if given, leaves out the actions of other agent types.
	AvailableAgents []string `json:"availableAgents,omitempty"`
	MaxSeconds      float64  `json:"maxSeconds,omitempty" minimum:"0" maximum:"60"`
	MaxMemoryMiB    int      `json:"maxMemoryMiB,omitempty" minimum:"0" maximum:"1024"`
}

// Problem asks for the cheapest way from a state to a goal. On a server, GoalName and the library may stand in.
type Problem struct {
	Name        string      `json:"name,omitempty"`
	State       Facts       `json:"state,omitempty"`
	Goal        Facts       `json:"goal,omitempty"`
	GoalName    string      `json:"goalName,omitempty"`
	Actions     []Action    `json:"actions,omitempty"`
	Constraints Constraints `json:"constraints,omitzero" required:"false"`
}

// Plan answers a problem.
type Plan struct {
	Solved  bool     `json:"solved"`
	Optimal bool     `json:"optimal"`
	Cost    float64  `json:"cost"`
	Actions []string `json:"actions"`
	// Reused marks a stored plan that was checked against this problem.
	Reused bool `json:"reused,omitempty"`
	// Reason is "unsolvable" or "limit", and Why explains it.
	Reason string   `json:"reason,omitempty"`
	Why    []string `json:"why,omitempty"`
}

// Suggestion is a goal that is not met, with the cheapest way there.
type Suggestion struct {
	Goal string `json:"goal"`
	Plan Plan   `json:"plan"`
	// Blocked says what the worker lacks to pursue the goal. It is empty if the goal can be run, or if no pursuit has shown that yet.
	Blocked string `json:"blocked,omitempty"`
}

// PursuitRequest asks for a goal, by name or by conditions, to be planned for and carried out.
type PursuitRequest struct {
	GoalName    string      `json:"goalName,omitempty"`
	Goal        Facts       `json:"goal,omitempty"`
	Constraints Constraints `json:"constraints,omitzero" required:"false"`
	// Stepped starts paused.
	Stepped bool `json:"stepped,omitempty"`
	// DryRun measures and plans, and carries out nothing.
	DryRun bool `json:"dryRun,omitempty"`
}

// Pursuit is one attempt at a goal.
type Pursuit struct {
	ID      string         `json:"id"`
	Request PursuitRequest `json:"request"`
	Status  string         `json:"status" enum:"running,paused,met,planned,failed,cancelled"`
	Reason  string         `json:"reason,omitempty"`
	// State is what was last measured.
	State Facts      `json:"state"`
	Plans []Plan     `json:"plans"`
	Steps []PlanStep `json:"steps"`
	// Base is the commit that its copy of the repository started from. It is empty for a pursuit that works in place.
	Base string `json:"base,omitempty"`
	// Branch holds its changes, once it has met its goal in a copy.
	Branch    *Branch   `json:"branch,omitempty"`
	CreatedAt time.Time `json:"createdAt"`

	// Findings are what the failing sensors last printed. Tokens and CostUSD are what the runner's agent has used. A list has none of these.
	Findings string   `json:"findings,omitempty"`
	Tokens   int64    `json:"tokens,omitempty"`
	CostUSD  *float64 `json:"costUsd,omitempty"`
}

// Ended reports whether the pursuit is over.
func (p *Pursuit) Ended() bool { return p.Status != "running" && p.Status != "paused" }

// PlanStep is one execution of an action.
type PlanStep struct {
	ID          string `json:"id"`
	PursuitID   string `json:"pursuitId"`
	Action      string `json:"action"`
	Description string `json:"description,omitempty"`
	// Status "diverged" is a step that ended well, and did not have its effects.
	Status string `json:"status" enum:"offered,running,succeeded,diverged,failed,interrupted"`
	// Unmeasured marks a step that has "succeeded" by its own word. Once its effects are measured, it may be diverged or failed.
	Unmeasured bool   `json:"unmeasured,omitempty"`
	AgentID    string `json:"agentId,omitempty"`
	Output     string `json:"output,omitempty"`
	// Attempt is set for a step that the runner's agent has worked on.
	Attempt *Attempt `json:"attempt,omitempty"`
	// Lease is given to the agent that claims the step, and must be in its report.
	Lease      string     `json:"lease,omitempty"`
	LeaseUntil *time.Time `json:"leaseUntil,omitempty"`
	// Prompt and Dir come with the lease too. The prompt has the goal, the measured state, the failing output and the lessons
	// that apply. Dir is the folder on the worker's machine in which the work is measured.
	Prompt string `json:"prompt,omitempty"`
	Dir    string `json:"dir,omitempty"`
}

// Claim asks for a step that waits for an agent.
type Claim struct {
	AgentID string `json:"agentId" minLength:"1" maxLength:"256"`
	// AgentType, if given, leaves out the steps that are for other types.
	AgentType string `json:"agentType,omitempty" maxLength:"256"`
	Seconds   int    `json:"seconds,omitempty" minimum:"0" maximum:"86400" doc:"The lease; plans.lease when absent."`
}

// Renewal asks for more time on a claimed step.
type Renewal struct {
	StepID  string `json:"stepId" maxLength:"256"`
	Lease   string `json:"lease" maxLength:"256"`
	Seconds int    `json:"seconds,omitempty" minimum:"0" maximum:"86400" doc:"Counted from now; plans.lease when absent."`
}

// Report ends a claimed step. Its effects are measured, whatever it says.
type Report struct {
	StepID  string `json:"stepId" maxLength:"256"`
	Lease   string `json:"lease" maxLength:"256"`
	Success bool   `json:"success"`
	Output  string `json:"output,omitempty"`
}

// Control is something to do to a running pursuit.
type Control string

// The controls. Pause takes effect between steps, and StepOnce lets one step of a paused pursuit run.
const (
	Pause    Control = "pause"
	Resume   Control = "resume"
	StepOnce Control = "step"
	Cancel   Control = "cancel"
)

// World is the state that was last measured.
type World struct {
	// State is empty until a pursuit has measured it. One with DryRun does nothing else.
	State Facts `json:"state"`
	// PursuitID names the pursuit that measured it, and StartedAt is when that began.
	PursuitID string     `json:"pursuitId,omitempty"`
	StartedAt *time.Time `json:"startedAt,omitempty"`
	// GoalsMet lists the library's goals that hold in the state.
	GoalsMet []string `json:"goalsMet"`
	// OpenPursuits lists the ids of those that have not ended, and may be changing it.
	OpenPursuits []string `json:"openPursuits"`
}

// Branch is what a pursuit leaves for review: a new local branch with one commit. It is never pushed.
type Branch struct {
	// Name is such as nightlearn/green-tests-3fa9c1.
	Name      string `json:"name"`
	PursuitID string `json:"pursuitId"`
	// Goal is the goal's name, or its conditions.
	Goal string `json:"goal"`
	// Unfinished marks the work of a nightly goal that was cut short. Its name says so too.
	Unfinished bool `json:"unfinished,omitempty"`
	// Repository is a folder on the worker's machine.
	Repository string `json:"repository"`
	// Base is the commit that the work started from, and Commit the branch's own.
	Base   string        `json:"base"`
	Commit string        `json:"commit"`
	Files  []ChangedFile `json:"files"`
	// Before and After are what the sensors measured.
	Before Facts `json:"before"`
	After  Facts `json:"after"`
	// Tokens and CostUSD are what the agent's runs used. The cost is absent if neither the agent nor the settings give a price.
	Tokens    int64     `json:"tokens"`
	CostUSD   *float64  `json:"costUsd,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// ChangedFile counts the lines that a branch adds to a file and removes from it.
type ChangedFile struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	// Test marks a test or a test's settings, which a reviewer should read first.
	Test bool `json:"test,omitempty"`
}
