package wire

import "time"

// RecurringError is an error that came up in more than one task.
type RecurringError struct {
	ID string `json:"id"`
	// Signature is its telling line, with paths and numbers masked.
	Signature string `json:"signature"`
	// Commands are those that failed with it most often.
	Commands  []string `json:"commands"`
	TaskTypes []string `json:"taskTypes"`
	// Finding marks a report on the code, such as a red test. Mending it is the agent's work, and no mistake.
	Finding bool `json:"finding,omitempty"`

	// Tasks counts tasks, or conversations where runs name them. Times counts failed steps.
	Tasks int `json:"tasks"`
	// InConversations is set if Tasks counts conversations.
	InConversations bool `json:"inConversations,omitempty"`
	Runs            int  `json:"runs"`
	Times           int  `json:"times"`
	// StepsLost counts the failed steps, and those after each until something worked again.
	StepsLost int `json:"stepsLost"`
	// TokensLost is those steps' share of their runs' tokens. It is absent if no such run recorded any.
	TokensLost *float64  `json:"tokensLost,omitempty"`
	LastSeen   time.Time `json:"lastSeen"`

	// Patterns are the lessons about it, the served ones first.
	Patterns []Pattern    `json:"patterns"`
	History  ErrorHistory `json:"history"`
}

// ErrorHistory says how often an error came up, among the runs of the task types that have had it.
// It is before and after, not a trial: whatever else changed is in it too.
type ErrorHistory struct {
	// LessonSince is when a lesson about it was first served. Without one, all runs count as before.
	LessonSince *time.Time `json:"lessonSince,omitempty"`
	Before      Incidence  `json:"before"`
	After       Incidence  `json:"after"`
	// Stretches has those runs in order, in groups of about the same size.
	Stretches []Stretch `json:"stretches"`
}

// Incidence counts runs, and those of them that hit an error.
type Incidence struct {
	Runs int `json:"runs"`
	Hit  int `json:"hit"`
}

// Stretch is some consecutive runs.
type Stretch struct {
	Incidence
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// After is set if they came after the lesson.
	After bool `json:"after,omitempty"`
}

// ErrorFilter narrows a list of recurring errors.
type ErrorFilter struct {
	// Period, such as "7d", counts only the runs dated within it. Empty means all. A history always has all.
	Period string
	// Findings lists red tests and the like, in place of the other errors.
	Findings bool
}
