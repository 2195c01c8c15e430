package wire

import "time"

// RunAdvice says what a run's agent was told, what was kept from it, and what it made of that.
type RunAdvice struct {
	RunID string `json:"runId"`
	// Recalls counts the calls for advice that the run quotes, as far as they are still stored.
	Recalls int `json:"recalls"`
	// Control is set if the task was drawn to get no learned advice at all. What it would have got is not recorded.
	Control bool `json:"control,omitempty"`
	// Items has each pattern once, in the order that it first came up.
	Items []Told `json:"items"`
}

// Told is one pattern that was given to a run, or withheld from it.
type Told struct {
	PatternID string `json:"patternId"`
	// Pattern is the version that held at the time. It is absent if the pattern has been deleted.
	Pattern  *Pattern `json:"pattern,omitempty"`
	Withheld bool     `json:"withheld"`
	Moment   Moment   `json:"moment" enum:"before,after_error,unknown"`
	// Via says what the advice answered. It is absent where that was not recorded.
	Via Via `json:"via,omitempty" enum:"briefing,task,step,error"`
	// At and Chance are absent for advice that only the run's own record names. Chance is that of being given.
	At     time.Time `json:"at,omitzero" required:"false"`
	Chance float64   `json:"chance,omitempty"`
	// Followed says whether the run did as the pattern says, also where it was withheld. It is null if the steps cannot show that.
	Followed *bool `json:"followed"`
	// ErrorStep had the pattern's error, and ActionStep first did what it advises. They count from 1, and are absent for none.
	ErrorStep  int `json:"errorStep,omitempty"`
	ActionStep int `json:"actionStep,omitempty"`
	// ErrorAt and ActionAt are the same two steps, each by its own run.
	ErrorAt  *StepPlace `json:"errorAt,omitempty"`
	ActionAt *StepPlace `json:"actionAt,omitempty"`
}

// StepPlace names a step of a run. Steps count from 1.
type StepPlace struct {
	RunID string `json:"runId"`
	Step  int    `json:"step"`
}

// Via is the kind of recall that gave a piece of advice.
type Via string

// The kinds of recall.
const (
	ViaBriefing Via = "briefing"
	ViaTask     Via = "task"
	ViaStep     Via = "step"
	ViaError    Via = "error"
)

// Moment says when advice was asked for.
type Moment string

// The moments.
const (
	Beforehand    Moment = "before" // before the task, or before a step
	AfterError    Moment = "after_error"
	UnknownMoment Moment = "unknown" // the run names the pattern, and no recall does
)

// Conversation is a coding agent's conversation, or any other task that asked for advice under one id.
type Conversation struct {
	ID        string    `json:"id"`
	AgentType string    `json:"agentType"`
	Began     time.Time `json:"began"`
	// Told and Withheld count patterns.
	Told     int `json:"told"`
	Withheld int `json:"withheld"`
}

// ConversationAdvice says what the agent was told in a conversation, what was kept from it, and what it made of that.
type ConversationAdvice struct {
	ID        string `json:"id"`
	AgentType string `json:"agentType,omitempty"`
	// Task is the first prompt, and Turns counts those that are stored so far.
	Task  string `json:"task,omitempty"`
	Turns int    `json:"turns"`
	// Control is set if the conversation was drawn to get no learned advice at all.
	Control bool `json:"control,omitempty"`
	// Items has each pattern once. Its steps are counted over the turns from the one in which it came up.
	Items []Told `json:"items"`
}
