package wire

import "time"

// Check is a rule that a program can judge from an agent's commands and edits. Exactly one of its fields is set.
// Patterns are RE2, and globs start at the repository's root.
type Check struct {
	Never   *Never   `json:"never,omitempty"`
	Require *Require `json:"require,omitempty"`
}

// Never forbids a command, or an edit.
type Never struct {
	Command string   `json:"command,omitempty" doc:"A pattern that no simple command may match."`
	Paths   []string `json:"paths,omitempty" doc:"Globs of the files that may not be edited."`
	Adds    string   `json:"adds,omitempty" doc:"A pattern. Only an edit that adds a matching line is then forbidden."`
}

// Require says what is owed after an edit: a command, or an edit of other files.
type Require struct {
	Paths   []string `json:"paths,omitempty" doc:"Globs of the files whose edits count. Any file when absent."`
	Command string   `json:"command,omitempty" doc:"A pattern for the command that must run, without failing, after the last such edit."`
	Edit    []string `json:"edit,omitempty" doc:"Globs of which one must be edited too."`
	Before  Deadline `json:"before,omitempty" doc:"commit, push or finish."`
}

// Deadline is the moment by which a requirement must be met.
type Deadline string

// The deadlines.
const (
	BeforeCommit Deadline = "commit"
	BeforePush   Deadline = "push"
	// BeforeFinish is the end of a turn that the user did not interrupt.
	BeforeFinish Deadline = "finish"
)

// Enforcement says what the hooks do about a lesson's checks.
type Enforcement string

// The levels of enforcement. A lesson without checks has none.
const (
	// Counted checks stop nothing. Their breaches are only reported.
	Counted Enforcement = "counted"
	// Enforced checks stop a call once. If the agent makes it again, it runs.
	Enforced Enforcement = "enforced"
	// Strict checks stop a call every time.
	Strict Enforcement = "strict"
)

// IsOn reports whether calls are stopped.
func (e Enforcement) IsOn() bool { return e == Enforced || e == Strict }

// CheckOrigin says who made a lesson's checks.
type CheckOrigin string

// The origins.
const (
	ChecksFromWords   CheckOrigin = "words"
	ChecksFromModel   CheckOrigin = "model"
	ChecksFromHistory CheckOrigin = "history"
	ChecksFromPerson  CheckOrigin = "person"
	ChecksFromTeam    CheckOrigin = "team"
)

// EnforceRequest sets a lesson's enforcement.
type EnforceRequest struct {
	Enforcement Enforcement `json:"enforcement,omitempty" enum:"counted,enforced,strict" doc:"enforced when absent."`
	IfVersion   int         `json:"ifVersion,omitempty" minimum:"0" doc:"The version whose checks were seen."`
}

// BacktestRequest asks how a check would have done.
type BacktestRequest struct {
	Check Check `json:"check"`
	// Since leaves the earlier runs to CheckBacktest.Earlier.
	Since *time.Time `json:"since,omitempty" doc:"When the rule was written. Earlier runs are counted apart."`
}

// CheckBacktest is what history shows about some checks. It counts conversations, each with its subagents.
type CheckBacktest struct {
	// Occasions counts the conversations in which the rule came up, whether they kept it or not.
	Occasions int `json:"occasions"`
	// BrokenIn has the task ids of those that broke it, the latest first.
	BrokenIn []string `json:"brokenIn"`
	// Examples are the first breach in each of the latest of those.
	Examples []Breach `json:"examples"`

	// Since is when the rule was written, if that is known. Earlier then counts the conversations from before.
	Since   *time.Time   `json:"since,omitempty"`
	Earlier *BreachCount `json:"earlier,omitempty"`

	// Weeks are those in which it came up, oldest first, and include the earlier ones.
	Weeks []BreachWeek `json:"weeks,omitempty"`
}

// BreachWeek counts the conversations in which a rule first came up in one week.
type BreachWeek struct {
	// Monday is the week's start, in UTC.
	Monday time.Time `json:"monday"`
	BreachCount
}

// BreachCount counts conversations.
type BreachCount struct {
	Occasions int `json:"occasions"`
	Broken    int `json:"broken"`
}

// Breach is the step at which a check was broken.
type Breach struct {
	TaskID string    `json:"taskId"`
	RunID  string    `json:"runId"`
	At     time.Time `json:"at"`
	// Step counts from 1. For a breach at the end of a turn, it is the turn's last step.
	Step int    `json:"step"`
	What string `json:"what"`
}

// Catch is one time that a hook found a breach coming.
type Catch struct {
	PatternID string       `json:"pattern_id"`
	Outcome   CatchOutcome `json:"outcome"`
}

// CatchOutcome says what came of a catch.
type CatchOutcome string

// The outcomes.
const (
	// Mended means that the agent was stopped, and then kept the rule.
	Mended CatchOutcome = "mended"
	// Unmended means that it was stopped or told, and went on all the same.
	Unmended CatchOutcome = "unmended"
	// Overridden means that it was not stopped, since the user had asked for it.
	Overridden CatchOutcome = "overridden"
)

// Caught counts catches, and compares the breach rate of enforced rules before and since they were enforced.
type Caught struct {
	// Enforced counts the rules.
	Enforced int `json:"enforced"`
	// Stopped counts the breaches that were stopped, of which the agent then mended some.
	Stopped    int `json:"stopped"`
	Mended     int `json:"mended"`
	Overridden int `json:"overridden"`

	Before BreachCount `json:"before"`
	Since  BreachCount `json:"since"`
}
