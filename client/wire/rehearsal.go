package wire

import "time"

// ScenarioSource says where a rehearsal's scenarios come from.
type ScenarioSource string

// The sources of scenarios.
const (
	// FromHistory makes a scenario of each commit that changed code and tests.
	FromHistory ScenarioSource = "history"
	// FromSandbox takes the operator's own scenario folders.
	FromSandbox ScenarioSource = "sandbox"
)

// RehearsalRequest names what to rehearse: a pattern, or a whole file of rules.
type RehearsalRequest struct {
	PatternID string `json:"patternId,omitempty" maxLength:"256"`
	// File is a file of rules such as AGENTS.md, relative to the project's repository.
	File string         `json:"file,omitempty" maxLength:"1000"`
	On   ScenarioSource `json:"on,omitempty" enum:"history,sandbox" doc:"When absent: history if the worker has a runner and the project's repository, else sandbox."`
	// MaxPairs can only lower the worker's limit.
	MaxPairs int `json:"maxPairs,omitempty" minimum:"0" maximum:"10000"`
	// Anew starts from nothing, where an unfinished rehearsal of the same subject would go on.
	Anew bool `json:"anew,omitempty"`
}

// RehearsalStatus says whether a rehearsal is over.
type RehearsalStatus string

// The statuses of a rehearsal. One that stopped or failed goes on from its pairs when it is asked for again.
const (
	RehearsalRunning   RehearsalStatus = "running"
	RehearsalCompleted RehearsalStatus = "completed"
	// RehearsalStopped was woken, was cancelled, or ran out of budget.
	RehearsalStopped RehearsalStatus = "stopped"
	RehearsalFailed  RehearsalStatus = "failed"
)

// Rehearsal is a paired offline trial: an agent does each scenario once with the advice and once without it.
type Rehearsal struct {
	ID      string           `json:"id"`
	Request RehearsalRequest `json:"request"`
	// Subject is the lesson's description, or the file's name.
	Subject string         `json:"subject"`
	On      ScenarioSource `json:"on,omitempty" enum:"history,sandbox"`
	// Agent is the agent type of its runs.
	Agent  string          `json:"agent,omitempty"`
	Status RehearsalStatus `json:"status" enum:"running,completed,stopped,failed"`
	// Reason says why it ended.
	Reason string `json:"reason,omitempty"`
	RehearsalResult
	// Taught lists the scenarios that were left out because the lesson was learned from them.
	Taught []string `json:"taught,omitempty"`
	// Results has each pair, in order. Lists leave it out.
	Results   []Pair     `json:"results,omitempty"`
	CreatedAt time.Time  `json:"createdAt"`
	EndedAt   *time.Time `json:"endedAt,omitempty"`
}

// RehearsalResult is what a rehearsal's pairs show so far. Its 95% intervals hold however often they are looked at.
type RehearsalResult struct {
	Verdict Verdict `json:"verdict" enum:"helps,harms,no_effect,undecided"`
	// Metric is the measure that gave the verdict: success, or tokens.
	Metric Metric `json:"metric,omitempty"`
	// Pairs counts those that are evidence, and Scenarios the distinct scenarios among them.
	Pairs     int `json:"pairs"`
	Scenarios int `json:"scenarios"`
	// Errors counts the pairs that were left out, because the harness broke or both runs timed out.
	Errors  int `json:"errors"`
	With    Arm `json:"with"`
	Without Arm `json:"without"`
	// Effect is the pass rate with the advice, less that without it.
	Effect *Estimate `json:"effect,omitempty"`
	// TokensSaved is the share of tokens that the advice saved, in the pairs where both runs passed.
	// A pair counts as no more than doubling or halving them, so the figures lie between -1 and 0.5.
	TokensSaved *Estimate `json:"tokensSaved,omitempty"`
	// Tokens and CostUSD are what all the runs used. The cost is absent if neither the agent nor the settings give a price.
	Tokens  int64    `json:"tokens"`
	CostUSD *float64 `json:"costUsd,omitempty"`
}

// Arm sums up the runs with the advice, or those without it.
type Arm struct {
	Passed   int     `json:"passed"`
	PassRate float64 `json:"passRate"`
	// Tokens is the mean of a run.
	Tokens float64 `json:"tokens"`
}

// Pair is one scenario, done with the advice and without it.
type Pair struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Scenario is a commit's hash, or a folder's name.
	Scenario string `json:"scenario"`
	// WithFirst says which run was drawn to go first.
	WithFirst bool    `json:"withFirst"`
	With      Attempt `json:"with"`
	Without   Attempt `json:"without"`
	// Error says why the pair is no evidence.
	Error string `json:"error,omitempty"`
}

// Attempt is one run of a pair.
type Attempt struct {
	// RunID names the experience that the run was captured as, if it was.
	RunID  string `json:"runId,omitempty"`
	Passed bool   `json:"passed"`
	// TimedOut marks a run that was ended at its limit on time or on tokens.
	TimedOut bool     `json:"timedOut,omitempty"`
	Tokens   int64    `json:"tokens,omitempty"`
	CostUSD  *float64 `json:"costUsd,omitempty"`
	// Duration is in milliseconds.
	Duration float64 `json:"duration,omitempty"`
	// Ignored lists the tests and test settings that the agent changed. It was judged without those changes.
	Ignored []string `json:"ignored,omitempty"`
	// Error is set if the harness broke, so that the run neither passed nor failed.
	Error string `json:"error,omitempty"`
}

// Rehearsed is a pattern's latest finished rehearsal. It moves confidence, and never proves a pattern.
type Rehearsed struct {
	RehearsalID string `json:"rehearsalId"`
	RehearsalResult
}

// Scenario is a commit that changed code and tests, and whether it makes a task.
type Scenario struct {
	Commit string `json:"commit"`
	// Task is the commit's message.
	Task string `json:"task"`
	// Tests and Code are the files that it changed.
	Tests []string  `json:"tests"`
	Code  []string  `json:"code"`
	Time  time.Time `json:"time"`
	// Kept is set if its tests fail before it and pass after it. Otherwise Reason says what they did.
	Kept   bool   `json:"kept"`
	Reason string `json:"reason,omitempty"`
}

// ScenarioYield is what a look through a repository's history gave.
type ScenarioYield struct {
	// Commits counts those that were read, Tried those of them that changed code and tests, and Kept those that make a task.
	Commits   int        `json:"commits"`
	Tried     int        `json:"tried"`
	Kept      int        `json:"kept"`
	Scenarios []Scenario `json:"scenarios"`
}
