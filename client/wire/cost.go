package wire

import "time"

// Costs says where the tokens and the time of some runs went.
type Costs struct {
	Runs          int `json:"runs"`
	Conversations int `json:"conversations"`
	Spending
	// Untyped counts the tokens of runs that did not say of which kind or model they were. They are in no other figure.
	Untyped int64 `json:"untyped,omitempty"`
	// PricesOf is the date of the built-in price table.
	PricesOf string `json:"pricesOf"`

	ByModel []CostRow `json:"byModel"`
	ByAgent []CostRow `json:"byAgent"`
	// ByWeek names each week by its Monday, in UTC.
	ByWeek []CostRow `json:"byWeek"`
	// ByConversation has the dearest twenty.
	ByConversation []CostRow `json:"byConversation"`

	// Findings are about tokens, the largest saving first, and then about time.
	Findings []CostFinding `json:"findings"`
}

// Spending is tokens, and what they cost at list prices.
type Spending struct {
	Tokens TokenCounts `json:"tokens"`
	// USD leaves out the Unpriced tokens, which are those of models that the price table lacks. It is nil if all are.
	USD      *float64 `json:"usd"`
	Unpriced int64    `json:"unpriced,omitempty"`
}

// CostRow is the spending of one model, agent, week or conversation.
type CostRow struct {
	Name string `json:"name"`
	// Title and At are a conversation's.
	Title string     `json:"title,omitempty"`
	At    *time.Time `json:"at,omitempty"`
	Spending
}

// CostFinding is one place where tokens or time could be saved.
type CostFinding struct {
	Kind FindingKind `json:"kind" enum:"prefix,file,too_large,verbose,slow,overlap,compaction"`
	// Subject is the file or the command.
	Subject string `json:"subject,omitempty"`
	Count   int    `json:"count"`
	Message string `json:"message"`
	Advice  string `json:"advice"`
	// Tokens and Milliseconds are the most that following the advice could have saved.
	Tokens       int64 `json:"tokens,omitempty"`
	Milliseconds int64 `json:"milliseconds,omitempty"`
	// RunID is an example.
	RunID string `json:"runId,omitempty"`
}

// FindingKind says what a CostFinding is about.
type FindingKind string

// The kinds.
const (
	FixedPrefix    FindingKind = "prefix"
	MuchReadFile   FindingKind = "file"
	TooLargeFile   FindingKind = "too_large"
	VerboseCommand FindingKind = "verbose"
	SlowCommand    FindingKind = "slow"
	SubagentsAgain FindingKind = "overlap"
	Compactions    FindingKind = "compaction"
)

// RunMatch says why a search found a run.
type RunMatch struct {
	// Title is that of its conversation.
	Title string `json:"title"`
	// In is prompt, command, error, reply, edit, read or meaning. Step counts from 1, and is 0 for a match outside the steps.
	In   string `json:"in"`
	Step int    `json:"step,omitempty"`
	Text string `json:"text"`
	// Fix is set for an error that the run got past.
	Fix *MatchFix `json:"fix,omitempty"`
	// Resume is the command that goes on with the conversation.
	Resume string `json:"resume,omitempty"`
}

// MatchFix is what a run did between an error and the call that then worked.
type MatchFix struct {
	// Step is that call's, from 1.
	Step    int    `json:"step"`
	Command string `json:"command"`
	// Edited and Ran are what came in between.
	Edited []string `json:"edited,omitempty"`
	Ran    []string `json:"ran,omitempty"`
}
