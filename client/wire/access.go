package wire

import "time"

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
