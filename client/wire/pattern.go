package wire

import "time"

// Pattern is a lesson: what to do or avoid, when, and the evidence for it.
type Pattern struct {
	ID      string      `json:"id"`
	Version int         `json:"version"`
	Type    PatternType `json:"type"`
	Status  Status      `json:"status"`
	Source  Source      `json:"source"`
	// Reason says why the latest version was made.
	Reason      string `json:"reason"`
	Description string `json:"description"`
	// PlainDescription is set when a language model worded Description.
	PlainDescription string `json:"plainDescription,omitempty"`
	// Conditions are short labels, such as "error: …" and "folder: …". WhenTold says the same in plain words.
	Conditions []string `json:"conditions"`
	WhenTold   []string `json:"whenTold,omitempty"`
	// AgentTypes and TaskTypes mean any when empty.
	AgentTypes []string `json:"agentTypes"`
	TaskTypes  []string `json:"taskTypes"`
	Actions    []string `json:"actions"`
	Avoid      []string `json:"avoid"`
	// Confidence is the probability that the advice helps. It is not a success rate.
	Confidence float64 `json:"confidence"`
	// Effectiveness is the improvement as a share: points of success, or the part of the time or cost saved.
	// For a recovery it is the share of tasks in which the fix worked.
	Effectiveness float64 `json:"effectiveness"`
	// SupportingExperiences is a sample of at most 20.
	SupportingExperiences []string `json:"supportingExperiences"`
	Evidence              Evidence `json:"evidence"`
	// Rollout is the share of tasks that a stepped rollout has reached; it is absent without one.
	Rollout float64 `json:"rollout,omitempty"`
	Origin  *Origin `json:"origin,omitempty"`
	// Pinned is set if it is served wherever it applies, and never withheld.
	Pinned bool `json:"pinned,omitempty"`
	// OnRequest is set if the agent would get it right by itself. A recall answers with it, but the hooks do not volunteer it.
	OnRequest bool `json:"onRequest,omitempty"`
	// Said lists the user's own words behind it.
	Said []Quotation `json:"said,omitempty"`
	// Personal marks a preference that is about its user, and not about the repository.
	Personal bool `json:"personal,omitempty"`
	// Skill is set if it is a procedure. That is never served, and `rules propose` offers it as a file.
	Skill *Skill `json:"skill,omitempty"`
	// ServedAt is when a user's wish was first served.
	ServedAt *time.Time `json:"servedAt,omitempty"`
	// Checks are what a program can judge of it. Enforcement says what the hooks do about them, and EnforcedAt since when.
	Checks      []Check     `json:"checks,omitempty"`
	ChecksFrom  CheckOrigin `json:"checksFrom,omitempty"`
	Enforcement Enforcement `json:"enforcement,omitempty"`
	EnforcedAt  *time.Time  `json:"enforcedAt,omitempty"`
	// Shared is set for a lesson that came from the repository's file.
	Shared *SharedClaim `json:"shared,omitempty"`
	// File is set for a rule that was imported from one.
	File      *RuleFile `json:"file,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// ToldSince returns when agents were first told a rule or a preference.
func (p *Pattern) ToldSince() time.Time {
	switch {
	case p.ServedAt != nil:
		return *p.ServedAt
	case p.File != nil && p.File.WrittenAt != nil:
		return *p.File.WrittenAt
	default:
		return p.CreatedAt
	}
}

// Quotation is something that a user typed in a run.
type Quotation struct {
	RunID string `json:"runId"`
	Text  string `json:"text"`
	// TaskID names the conversation, and At is when the run began.
	TaskID string    `json:"taskId,omitempty"`
	At     time.Time `json:"at,omitzero"`
}

// PatternType says what kind of good a pattern does.
type PatternType string

// The pattern types.
const (
	SuccessStrategy        PatternType = "success_strategy"
	FailureAvoidance       PatternType = "failure_avoidance"
	EfficiencyOptimization PatternType = "efficiency_optimization"
	// Practice says how a thing is done here. Its actions have the command.
	Practice PatternType = "practice"
	// Rule is free text.
	Rule PatternType = "rule"
)

// Status is a pattern's place in its life cycle.
type Status string

// The statuses. Only Trial and Proven patterns are served.
const (
	Candidate Status = "candidate"
	Held      Status = "held"
	Trial     Status = "trial"
	Proven    Status = "proven"
	Retired   Status = "retired"
)

// Served reports whether recall may return a pattern with this status.
func (s Status) Served() bool { return s == Trial || s == Proven }

// Source says where a pattern came from.
type Source string

// The sources.
const (
	FromExperience Source = "experience"
	FromDream      Source = "dream"
	FromTransfer   Source = "transfer"
	FromImport     Source = "import"
	FromPerson     Source = "person"
)

// Metric is what an effect is measured in.
type Metric string

// The metrics.
const (
	Success     Metric = "success"      // share of tasks
	Duration    Metric = "duration"     // milliseconds
	Cost        Metric = "cost"         // US dollars
	StepsLost   Metric = "steps_lost"   // steps between an error and its fix
	ErrorRate   Metric = "error_rate"   // share of steps that fail
	Steps       Metric = "steps"        // all of a task's steps
	FailedSteps Metric = "failed_steps" // those of them that failed
	Tokens      Metric = "tokens"       // all that a task used
	Corrections Metric = "corrections"  // times that the user objected
)

// Evidence is everything that is known for and against a pattern.
type Evidence struct {
	Metric  Metric    `json:"metric"`
	History *Estimate `json:"history"`
	Trial   *Estimate `json:"trial"`
	// Backtest is set for a lesson that was learned from steps or from a user's words.
	Backtest *TrackRecord `json:"backtest,omitempty"`
	// Recent is the part of the trial since outcomes changed, while that change is being checked.
	Recent   *Estimate `json:"recent,omitempty"`
	Sandbox  *Estimate `json:"sandbox,omitempty"`
	Feedback *Votes    `json:"feedback,omitempty"`
	// Rehearsed is offline evidence, which is kept apart from the live trial.
	Rehearsed *Rehearsed `json:"rehearsed,omitempty"`
	// Others are the trial's other measures. Trial has the one that decides.
	Others   []Estimate `json:"others,omitempty"`
	Progress *Progress  `json:"progress,omitempty"`
}

// TrackRecord says how a lesson's advice fared in the stored runs. A conversation counts once, together with its subagents.
type TrackRecord struct {
	// Occasions counts the conversations that hit its error, did its job, or in which the user said it.
	Occasions int `json:"occasions"`
	// Worked counts those of them in which the advice worked, and OtherWays those that got past the error without it.
	Worked    int `json:"worked"`
	OtherWays int `json:"otherWays,omitempty"`
	// Calls counts the latest calls that it would have stopped, and FailedCalls those of them that did fail.
	Calls       int `json:"calls,omitempty"`
	FailedCalls int `json:"failedCalls,omitempty"`
}

// Progress says how far a trial is.
type Progress struct {
	// Tasks counts those that were drawn for and have come back.
	Tasks int `json:"tasks"`
	// MoreTasks is roughly how many more would decide it, if the effect is what it now seems. It is 0 for a decided trial.
	MoreTasks int `json:"moreTasks"`
	// Days is how long those would take at the pace so far.
	Days float64 `json:"days"`
}

// Estimate is an effect with its interval, signed so that above 0 is better.
type Estimate struct {
	// Metric is set only where it differs from the evidence's metric.
	Metric Metric  `json:"metric,omitempty"`
	Tasks  int     `json:"tasks"`
	Effect float64 `json:"effect"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	// Withheld counts the tasks of a trial that went without the pattern.
	Withheld int `json:"withheld,omitempty"`
}

// Votes counts feedback on a pattern.
type Votes struct {
	AgentsFor     int `json:"agentsFor"`
	AgentsAgainst int `json:"agentsAgainst"`
	PeopleFor     int `json:"peopleFor"`
	PeopleAgainst int `json:"peopleAgainst"`
}

// Origin names the pattern that a transfer was copied from.
type Origin struct {
	PatternID string `json:"patternId"`
	AgentType string `json:"agentType"`
	// Project is set if the pattern came from another of the user's repositories.
	Project       string  `json:"project,omitempty"`
	Compatibility float64 `json:"compatibility"`
}

// NewPattern is advice written by a person. A description alone makes a rule. Unless it is pinned, it goes on trial like any other.
type NewPattern struct {
	Description string   `json:"description,omitempty" maxLength:"2000"`
	Actions     []string `json:"actions,omitempty" maxItems:"10"`
	Avoid       []string `json:"avoid,omitempty" maxItems:"10"`
	AgentTypes  []string `json:"agentTypes,omitempty" maxItems:"100"`
	TaskTypes   []string `json:"taskTypes,omitempty" maxItems:"100"`
	Error       string   `json:"error,omitempty" doc:"Serve it only after this error."`
	Pinned      bool     `json:"pinned,omitempty" doc:"Never withhold it."`
	Checks      []Check  `json:"checks,omitempty" maxItems:"10" doc:"They are enforced at once."`
}

// PatternEdit changes a pattern. Absent fields stay as they are.
type PatternEdit struct {
	Description *string   `json:"description,omitempty" maxLength:"2000"`
	Actions     *[]string `json:"actions,omitempty" maxItems:"10"`
	Avoid       *[]string `json:"avoid,omitempty" maxItems:"10"`
	AgentTypes  *[]string `json:"agentTypes,omitempty" maxItems:"100"`
	TaskTypes   *[]string `json:"taskTypes,omitempty" maxItems:"100"`
	Error       *string   `json:"error,omitempty"`
	Checks      *[]Check  `json:"checks,omitempty" maxItems:"10" doc:"They are enforced at once. A rule of a file takes no other change."`
	Reason      string    `json:"reason,omitempty" maxLength:"2000"`
	// IfVersion is as for a Decision.
	IfVersion int `json:"ifVersion,omitempty" minimum:"0" doc:"The version that was edited. The edit is refused if the lesson has changed since."`
}

// Decision carries a person's reason for a change.
type Decision struct {
	Reason string `json:"reason,omitempty" maxLength:"2000"`
	// Version is the version to roll back to; 0 means the one before the present.
	Version int `json:"version,omitempty" minimum:"0"`
	// IfVersion, if set, is the version that the decision was made on. Sending such a decision twice is no error.
	IfVersion int `json:"ifVersion,omitempty" minimum:"0" doc:"The version that was decided on. The decision is refused if the lesson has changed since."`
}

// Feedback is one opinion of a pattern. A later one from the same voter on the same task replaces it.
type Feedback struct {
	Helpful bool `json:"helpful"`
	// Exactly one of AgentID and Person names the voter.
	AgentID string `json:"agentId,omitempty" maxLength:"256"`
	Person  string `json:"person,omitempty" maxLength:"256"`
	TaskID  string `json:"taskId,omitempty" maxLength:"256"`
	Comment string `json:"comment,omitempty" maxLength:"2000"`
}

// RecallRequest describes the situation that advice is wanted for.
type RecallRequest struct {
	AgentID        string         `json:"agentId,omitempty" maxLength:"256" doc:"Stands in for an absent agentType."`
	AgentType      string         `json:"agentType,omitempty" maxLength:"256"`
	TaskType       string         `json:"taskType,omitempty" maxLength:"256"`
	TaskID         string         `json:"taskId,omitempty" maxLength:"256" doc:"Calls with one taskId get the same draw, until a cycle has taken in a run of it."`
	ConversationID string         `json:"conversationId,omitempty" maxLength:"256" doc:"In place of taskId, for an agent that remembers its advice: the draw stays for good."`
	Input          map[string]any `json:"input,omitempty"`
	Error          string         `json:"error,omitempty" doc:"The output of the step that just failed."`
	Step           *Step          `json:"step,omitempty" doc:"A call that is about to be made, which gets only warnings about itself. With an error, the call that failed."`
	ErrorOnly      bool           `json:"errorOnly,omitempty" doc:"Only lessons about that error."`
	Briefing       int            `json:"briefing,omitempty" minimum:"0" maximum:"10000" doc:"Asks, in place of all else, for what a new conversation should know, in at most this many tokens."`
	WorkingDir     string         `json:"workingDir,omitempty" maxLength:"4096" doc:"The folder that the agent is in. Lessons for other folders are left out."`
	RepositoryRoot string         `json:"repositoryRoot,omitempty" maxLength:"4096" doc:"The top of the repository around workingDir."`
	Unasked        bool           `json:"unasked,omitempty" doc:"The agent did not ask, so only what it is likely to get wrong is told."`
	Except         []string       `json:"except,omitempty" maxItems:"10000" doc:"The ids of lessons to leave out, such as those that the agent's instruction files have."`
	K              int            `json:"k,omitempty" minimum:"0" maximum:"100" doc:"How many lessons at most; 5 when absent."`
	Preview        bool           `json:"preview,omitempty" doc:"Withhold nothing and record nothing."`
}

// Advice answers a recall. Quote RecallID in the run's experience to close the comparison.
type Advice struct {
	RecallID string    `json:"recallId"`
	Patterns []Pattern `json:"patterns"`
	// Text says the patterns in a form that is ready for a prompt. It is empty if there are none.
	Text string `json:"text"`
}

// NearMiss is a recurring error or a likely lesson that the runs did not quite teach.
type NearMiss struct {
	// Tasks counts the tasks, or conversations, that it came up in.
	Tasks int `json:"tasks"`
	// Error is the telling line, if it is about an error.
	Error string `json:"error,omitempty"`
	// Message says what came close, and why it is no lesson.
	Message string `json:"message"`
	// Remedy is a command that would add the lesson by hand.
	Remedy string `json:"remedy,omitempty"`
}

// Review lists the served patterns that apply to a run.
type Review struct {
	Patterns []ReviewedPattern `json:"patterns"`
}

// ReviewedPattern says whether a run did all of a pattern's actions and none of what it avoids.
type ReviewedPattern struct {
	Pattern
	Followed bool `json:"followed"`
}

// Ruling is something that a person decides about a pattern.
type Ruling string

// The rulings.
const (
	Retire   Ruling = "retire"
	Restore  Ruling = "restore"
	Approve  Ruling = "approve"
	Rollback Ruling = "rollback"
	Pin      Ruling = "pin"
	Unpin    Ruling = "unpin"
)

// ImportedPattern is another tool's advice. It is served only once runs support it or a person approves it.
type ImportedPattern struct {
	NewPattern
	// SourceID is its id in that tool.
	SourceID string `json:"sourceId" maxLength:"512"`
}
