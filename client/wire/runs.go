package wire

import "time"

// RunOutline is a run as a list shows it.
type RunOutline struct {
	ID             string    `json:"id"`
	Timestamp      time.Time `json:"timestamp"`
	AgentType      string    `json:"agentType"`
	TaskType       string    `json:"taskType,omitempty"`
	TaskID         string    `json:"taskId,omitempty"`
	ConversationID string    `json:"conversationId,omitempty"`
	// Task is the start of the task's text.
	Task        string    `json:"task"`
	Outcome     RunResult `json:"outcome" enum:"succeeded,failed,unknown"`
	Steps       int       `json:"steps"`
	FailedSteps int       `json:"failedSteps"`
	// Corrections counts the times that its user objected, or refused a step.
	Corrections int      `json:"corrections"`
	Tokens      *float64 `json:"tokens,omitempty"`
	// Match is set in the results of a search.
	Match *RunMatch `json:"match,omitempty"`
}

// RunResult says how a run ended.
type RunResult string

// The results. A graded run succeeded if its score is at least a half.
const (
	RunSucceeded RunResult = "succeeded"
	RunFailed    RunResult = "failed"
	RunUnknown   RunResult = "unknown"
)

// RunFilter narrows a list of runs. Empty fields match all.
type RunFilter struct {
	AgentType, TaskType, TaskID, ConversationID string
	Outcome                                     RunResult
	// With is "errors" for runs with a failed step, or "corrections" for those that their user objected to.
	With string
	// Search has words, a command or an error, which is looked for in a run's ids, prompts, commands, errors and final reply.
	Search string
	// File is a path from the repository's root. Runs that edited it come before those that read it.
	File string
	// ErrorID names a RecurringError that the runs hit.
	ErrorID string
	// Given and Withheld name a pattern whose trial has the runs in that arm.
	Given, Withheld string
	// From and Until bound the runs' own times. Until is not included.
	From, Until time.Time
}

// RunList is a page of runs, the latest first by their own times or, for a search, the best match first.
type RunList struct {
	Items []RunOutline `json:"items"`
	Next  string       `json:"next,omitempty"`
	// Unlisted counts the runs that no list has until a cycle takes them in. The latest to arrive need not wait for that.
	Unlisted int `json:"unlisted"`
}
