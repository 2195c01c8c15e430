package wire

import (
	"strings"
	"time"
)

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

// Scope is something that a project's token allows. No scope includes another.
type Scope string

// The scopes.
const (
	ScopeCapture Scope = "capture-and-recall" // what an agent at work needs
	ScopeRead    Scope = "read"               // all that is stored
	ScopeCurate  Scope = "curate"             // changing patterns, starting cycles and deleting
	ScopePlans   Scope = "run-plans"          // whatever runs the operator's commands
)

// NewToken asks for a token.
type NewToken struct {
	// Name says who holds it, and stands in the audit log.
	Name   string  `json:"name"`
	Scopes []Scope `json:"scopes"`
}

// Token lets its holder work in one project.
type Token struct {
	ID        string     `json:"id"`
	Project   string     `json:"project"`
	Name      string     `json:"name"`
	Scopes    []Scope    `json:"scopes"`
	CreatedAt time.Time  `json:"createdAt"`
	RevokedAt *time.Time `json:"revokedAt,omitempty"`
	// Secret is the token itself. It is given once, when the token is made.
	Secret string `json:"secret,omitempty"`
}

// AuditEntry says who did what.
type AuditEntry struct {
	At time.Time `json:"at"`
	// Actor is "server" for the server's token, "local" on a server that has none, or a token's name and id.
	Actor   string `json:"actor"`
	Action  string `json:"action"`
	Subject string `json:"subject,omitempty"`
	// Status is that of the reply, or 0 while there is none.
	Status int `json:"status"`
}

// ForgetRequest names one thing to forget: a text in any case, a run, or every run of a task.
type ForgetRequest struct {
	Text string `json:"text,omitempty" maxLength:"4096"`
	Run  string `json:"run,omitempty" maxLength:"256"`
	Task string `json:"task,omitempty" maxLength:"256"`
	// Without Confirm nothing is deleted, and the reply says what would be.
	Confirm bool `json:"confirm,omitempty"`
}

// Trimmed drops the spaces that come along when a text or an id is copied.
func (r ForgetRequest) Trimmed() ForgetRequest {
	r.Text = strings.TrimSpace(r.Text)
	r.Run = strings.TrimSpace(r.Run)
	r.Task = strings.TrimSpace(r.Task)
	return r
}

// Forgotten says what was deleted, or would be.
type Forgotten struct {
	Deleted  bool     `json:"deleted"`
	Runs     []string `json:"runs"`
	Patterns []string `json:"patterns"`
	// Rows counts by table.
	Rows map[string]int `json:"rows"`
	// Remains lists the places that the server cannot reach.
	Remains []string `json:"remains"`
}

// Repository asks which project a git repository's work belongs in.
type Repository struct {
	// Former are the names that this copy of it has had, the latest first. One that is a project wins, so no data is left behind.
	Former []string `json:"former,omitempty" maxItems:"10"`
	// Key is a project name that every clone derives alike, from the remote or else from the first commit.
	Key string `json:"key"`
	// Name is for a new project.
	Name string `json:"name"`
	// Remember ties the key to the answer even if that project does not exist yet, for a caller that is about to write.
	Remember bool `json:"remember,omitempty"`
}

// Located names a repository's project.
type Located struct {
	Project string `json:"project"`
	// Others are further projects with this repository's data, which could be merged into it.
	Others []string `json:"others,omitempty"`
}

// Move names the project that another is renamed to, or merged into.
type Move struct {
	To string `json:"to"`
}

// Moved counts what a rename or a merge brought to a project.
type Moved struct {
	Project  string `json:"project"`
	Runs     int    `json:"runs"`
	Patterns int    `json:"patterns"`
	// Overlaps counts, by table, the rows that both projects had. Those of the project that remains were kept.
	Overlaps map[string]int `json:"overlaps"`
}

// RunMove lists the ids of runs by the project that they belong in.
type RunMove struct {
	Runs map[string][]string `json:"runs"`
}

// RunsMoved counts the runs that left a project, and the lessons that it lost with them.
type RunsMoved struct {
	Runs     int `json:"runs"`
	Patterns int `json:"patterns"`
}
