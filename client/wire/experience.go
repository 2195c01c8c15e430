package wire

import "time"

// Experience is one run of an agent. Only AgentType or AgentID is required.
type Experience struct {
	ID        string `json:"id,omitempty" doc:"Derived from the content when absent."`
	AgentID   string `json:"agentId,omitempty"`
	AgentType string `json:"agentType,omitempty"`
	TaskType  string `json:"taskType,omitempty"`
	// TaskID joins retries and paraphrases, which count as one piece of evidence.
	TaskID string `json:"taskId,omitempty"`
	// RecallID and RecallIDs name the advice that the run asked for, and so close its trials.
	RecallID  string     `json:"recallId,omitempty"`
	RecallIDs []string   `json:"recallIds,omitempty"`
	RouteID   string     `json:"routeId,omitempty"`
	Timestamp time.Time  `json:"timestamp,omitzero" required:"false"`
	Execution Execution  `json:"execution,omitzero" required:"false"`
	Context   RunContext `json:"context,omitzero" required:"false"`
	Steps     []Step     `json:"steps,omitempty"`
	Outcome   Outcome    `json:"outcome,omitzero" required:"false"`
}

// Agent is the name that the run's agent learns under: its type, else its id.
func (e *Experience) Agent() string {
	if e.AgentType != "" {
		return e.AgentType
	}
	return e.AgentID
}

// Execution is what a run was asked and what it gave back.
type Execution struct {
	// Input holds the task's text under "task". Its other short values are attributes that lessons may depend on.
	Input  map[string]any `json:"input,omitempty"`
	Output any            `json:"output,omitempty"`
	// Duration is in milliseconds.
	Duration *float64 `json:"duration,omitempty"`
	// Success is nil when the outcome is unknown.
	Success *bool `json:"success,omitempty"`
}

// RunContext holds a run's surroundings, and a summary for agents that do not record steps.
type RunContext struct {
	PatternsUsed      []string `json:"patterns_used,omitempty"`
	DecisionsMade     []string `json:"decisions_made,omitempty"`
	ErrorsEncountered []string `json:"errors_encountered,omitempty"`
	// Corrections are what the run's user said against it.
	Corrections []string `json:"corrections,omitempty"`
	// ConversationID joins the runs that an agent did in one context, one after another. A subagent has its own.
	ConversationID string `json:"conversation_id,omitempty"`
	// WorkingDir is the folder that the run worked in. Lessons name paths relative to it.
	WorkingDir string `json:"working_dir,omitempty"`
	// Remarks are what the user typed while the agent was at work on this run.
	Remarks []Remark `json:"remarks,omitempty" doc:"What the user typed while the agent was at work."`
	// Requests are the run's requests to its model, in order. A step's result is paid for in each later one, until the prompt shrinks.
	Requests []Request `json:"requests,omitempty" doc:"The run's requests to its model, in order."`
	// Rewound marks a turn that its user took back, by going on from an earlier point of the conversation.
	Rewound bool `json:"rewound,omitempty" doc:"The user took this turn back."`
	// Interrupted marks a turn that its user stopped before the agent had finished.
	Interrupted bool `json:"interrupted,omitempty" doc:"The user stopped this turn."`
	// Catches are the breaches of checks that the hooks found coming in this turn.
	Catches []Catch `json:"catches,omitempty" doc:"The breaches that the hooks found coming."`

	// RepositoryRoot is the top of the working tree that WorkingDir lies in, if that is known.
	RepositoryRoot string `json:"repository_root,omitempty"`
	// MainCheckout is the repository's lasting folder, if RepositoryRoot is another one, such as a worktree.
	MainCheckout string `json:"main_checkout,omitempty"`
	// StartedBy marks a run that Nightlearn itself started. It is "rehearsal:" or "pursuit:", and an id.
	StartedBy string `json:"started_by,omitempty"`
}

// Remark is something that a user typed in the middle of a run.
type Remark struct {
	Text string `json:"text"`
	// AfterSteps counts the run's steps that came before it.
	AfterSteps int `json:"after_steps"`
}

// Request is one request of a run to its model.
type Request struct {
	// AfterSteps counts the run's steps that came before it.
	AfterSteps int `json:"after_steps"`
	// PromptTokens is the size of all that the model was sent, cached or not.
	PromptTokens int64 `json:"prompt_tokens"`
}

// Step is one tool call. It failed if Error is set.
type Step struct {
	Action string `json:"action,omitempty"`
	// Input is a command line, or the tool's arguments as an object.
	Input any    `json:"input,omitempty"`
	Error string `json:"error,omitempty"`
	// Output is what a call without an Error printed. The server looks for a failure in it.
	Output any `json:"output,omitempty" doc:"A command keeps 600 bytes of its start, 1,000 of its end, and its lines of failure. A reader of files and any other tool keep only such lines."`
	// Result is for a recorder that knows more than Error and Output show.
	Result StepResult `json:"result_status,omitempty" enum:"worked,exit_zero,unknown,refused,stopped"`
	// Correction is what the user said when refusing or interrupting this call.
	Correction string `json:"correction,omitempty"`
	// WorkingDir is the folder that the call started in, if that is not the run's.
	WorkingDir string `json:"working_dir,omitempty"`
	// AddedLines are what an edit adds to each file, or would have added if it had worked.
	AddedLines []Addition `json:"added_lines,omitempty" doc:"What an edit adds. Up to 32 KiB are kept for each file, and nothing for a file of secrets."`
	// Duration is how long the call took, in milliseconds. A refused call and a question to the user have none.
	Duration float64 `json:"duration_ms,omitempty" doc:"How long the call took."`
	// MayIncludeWait says that Duration is only an upper bound: the call may have waited for approval, or ran in the background.
	MayIncludeWait bool `json:"may_include_wait,omitempty" doc:"The duration is only an upper bound."`
	// ResultBytes is the size of the whole text that the call returned.
	ResultBytes int64 `json:"result_bytes,omitempty" doc:"The size of the whole text that the call returned."`
}

// Addition is the lines that an edit adds to one file.
type Addition struct {
	// File is spelled as the agent spelled it, so it may be relative to the step's folder.
	File string `json:"file"`
	// Text holds whole lines, with a line feed between them.
	Text string `json:"text"`
	// Cut says that the edit added more lines than are kept.
	Cut bool `json:"cut,omitempty"`
}

// StepResult says how a step without an error ended.
type StepResult string

// The results. A step that has none is judged by its input and its output.
const (
	StepWorked     StepResult = "worked"    // it worked, although its exit code alone could not show that
	StepExitedZero StepResult = "exit_zero" // its exit code was 0, so its output can only show the failure of a command that was piped or chained
	StepUnknown    StepResult = "unknown"   // it is still running, or its result was never seen
	StepRefused    StepResult = "refused"   // the user, or a rule of theirs, did not let it run
	StepStopped    StepResult = "stopped"   // Nightlearn's own advice kept it from running
)

// Outcome grades a run.
type Outcome struct {
	QualityScore  *float64 `json:"quality_score,omitempty" doc:"From 0 to 1."`
	CoverageDelta *float64 `json:"coverage_delta,omitempty"`
	CostUSD       *float64 `json:"cost_usd,omitempty"`
	Tokens        *float64 `json:"tokens,omitempty" doc:"All the tokens that the run used."`
	UserFeedback  string   `json:"user_feedback,omitempty" doc:"positive, negative or neutral"`
	// TokensByModel splits the run's tokens by the model's name, and by kind.
	TokensByModel map[string]TokenCounts `json:"tokens_by_model,omitempty" doc:"The run's tokens by the model's name. No token is of two kinds."`
}

// TokenCounts are tokens by the kinds that have different prices. No token is of two kinds.
type TokenCounts struct {
	Input      int64 `json:"input" required:"false"`
	CacheWrite int64 `json:"cacheWrite" required:"false"`
	CacheRead  int64 `json:"cacheRead" required:"false"`
	// Output includes the model's reasoning.
	Output int64 `json:"output" required:"false"`
	// Requests counts the requests that used these tokens.
	Requests int64 `json:"requests,omitempty"`
}

// Total returns the tokens of all kinds.
func (c TokenCounts) Total() int64 { return c.Input + c.CacheWrite + c.CacheRead + c.Output }

// Plus returns the sum of two counts.
func (c TokenCounts) Plus(other TokenCounts) TokenCounts {
	c.Input += other.Input
	c.CacheWrite += other.CacheWrite
	c.CacheRead += other.CacheRead
	c.Output += other.Output
	c.Requests += other.Requests
	return c
}

// LateOutcome is a result that arrives after its run. Absent fields stay as they were.
type LateOutcome struct {
	Success      *bool    `json:"success,omitempty"`
	QualityScore *float64 `json:"quality_score,omitempty" minimum:"0" maximum:"1"`
	UserFeedback string   `json:"user_feedback,omitempty" enum:"positive,negative,neutral"`
}

// Receipt tells what became of the records sent. The accepted ones are committed.
type Receipt struct {
	Accepted   int         `json:"accepted"`
	Duplicates int         `json:"duplicates"`
	Rejected   []Rejection `json:"rejected"`
	// Skipped counts the runs that were not stored because they are forgotten, or excluded from capture.
	Skipped int `json:"skipped,omitempty"`
}

// Rejection is one record that was not stored.
type Rejection struct {
	// File is set by the import command.
	File string `json:"file,omitempty"`
	// Line counts lines, or array items, from 1.
	Line  int    `json:"line"`
	Error string `json:"error"`
	// Conflict marks a valid record whose id is stored with other content.
	Conflict bool `json:"conflict,omitempty"`
}

// SimilarRequest asks for runs whose tasks mean much the same as a text.
type SimilarRequest struct {
	Text      string `json:"text" minLength:"1"`
	AgentType string `json:"agentType,omitempty" maxLength:"256"`
	TaskType  string `json:"taskType,omitempty" maxLength:"256"`
	K         int    `json:"k,omitempty" minimum:"0" maximum:"100" doc:"How many at most; 5 when absent."`
}

// SimilarRun is the latest run with a task text, and that text's cosine similarity.
type SimilarRun struct {
	ID         string  `json:"id"`
	Task       string  `json:"task"`
	Similarity float64 `json:"similarity"`
}

// RunRef names a run, and optionally one content that was sent for it.
type RunRef struct {
	ID   string `json:"id"`
	Hash string `json:"hash,omitempty" doc:"The first 32 hex digits of the SHA-256 of the record, with sorted keys and no spacing."`
}

// MissingRequest asks which runs a project does not hold.
type MissingRequest struct {
	Runs []RunRef `json:"runs"`
}
