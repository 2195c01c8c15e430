package wire

import "time"

// Project is a separate memory.
type Project struct {
	Name    string `json:"name"`
	Enabled bool   `json:"enabled"`
	// Due reports whether a cycle would have something to do.
	Due       bool      `json:"due"`
	CreatedAt time.Time `json:"createdAt"`
	// Aliases are its other names.
	Aliases []string `json:"aliases,omitempty"`
}

// LearningStatus says where a project's learning stands.
type LearningStatus struct {
	Project string `json:"project"`
	Enabled bool   `json:"enabled"`
	Runs    int    `json:"runs"`
	// Backlog counts the runs that no cycle has taken in yet.
	Backlog int `json:"backlog"`
	// SetAside counts the runs that kept failing in a cycle; SetAsideRuns shows the latest 20.
	SetAside     int            `json:"setAside"`
	SetAsideRuns []SetAsideRun  `json:"setAsideRuns"`
	Patterns     map[Status]int `json:"patterns"`
	Agents       []AgentStatus  `json:"agents"`
	// Embedder made the stored vectors.
	Embedder  string   `json:"embedder,omitempty"`
	Warnings  []string `json:"warnings"`
	LastCycle *Cycle   `json:"lastCycle,omitempty"`
}

// SetAsideRun is a stored run that cycles skip, with the cause.
type SetAsideRun struct {
	ID    string `json:"id"`
	Error string `json:"error"`
}

// AgentStatus is one agent type's part of a project.
type AgentStatus struct {
	AgentType string `json:"agentType"`
	Enabled   bool   `json:"enabled"`
	Runs      int    `json:"runs"`
	Backlog   int    `json:"backlog"`
}

// Switch turns learning on or off, for a project or for one agent type in it.
type Switch struct {
	Enabled   bool   `json:"enabled"`
	AgentType string `json:"agentType,omitempty" maxLength:"256"`
}

// Reset deletes a project's runs and all that was learned, or one agent type's part of them.
type Reset struct {
	Confirm   string `json:"confirm" doc:"The project's name."`
	AgentType string `json:"agentType,omitempty" maxLength:"256"`
}

// Profile describes what an agent type does. Transfer compares profiles.
type Profile struct {
	AgentType    string   `json:"agentType" minLength:"1" maxLength:"256"`
	Capabilities []string `json:"capabilities,omitempty" maxItems:"200"`
	Frameworks   []string `json:"frameworks,omitempty" maxItems:"200"`
	TaskTypes    []string `json:"taskTypes,omitempty" maxItems:"200"`
}

// Agent is a running instance of an agent type.
type Agent struct {
	ID string `json:"id"`
	Profile
	// BusyUntil is set while a busy mark holds.
	BusyUntil *time.Time `json:"busyUntil,omitempty"`
	SeenAt    time.Time  `json:"seenAt"`
}

// Busy marks an agent as working. The mark expires, so that a crashed agent cannot keep the fleet awake.
type Busy struct {
	AgentType string `json:"agentType,omitempty" maxLength:"256" doc:"For an agent that has not registered."`
	Seconds   int    `json:"seconds,omitempty" minimum:"0" maximum:"86400" doc:"How long the mark holds; idle.busyFor when absent."`
}

// Page is one page of a list, newest first. Next is empty on the last.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"`
}
