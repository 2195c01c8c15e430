package model

import (
	"slices"
	"strings"
)

// Step is one step of a run, reduced to what learning needs.
type Step struct {
	// Calls are the commands of a script in order, or the one call of any other tool.
	Calls []Call `json:"calls,omitempty"`
	// Wrote lists the files that the step changed, where it names them.
	Wrote []string `json:"wrote,omitempty"`

	Failed bool `json:"failed,omitempty"`
	// Error is the signature of the failure, if its output had a telling line.
	Error string `json:"error,omitempty"`
	// Lines are the most telling lines, best first. Unlike Error, they keep the last part of a path.
	Lines []string `json:"lines,omitempty"`
	// Finding marks a failure that reports on the code: a red test, a compiler's or a linter's message.
	Finding bool `json:"finding,omitempty"`
	// Unexplained marks a failed command whose output has no line that is worded as an error. Its Lines are then only its last words.
	Unexplained bool `json:"unexplained,omitempty"`
	// Absent is the program, tool, flag or other word of the failed call that the error rejects.
	Absent string `json:"absent,omitempty"`
	// MissingFile is the file of the failed call that the error says is not there.
	MissingFile string `json:"missingFile,omitempty"`
	// Remedy is what the error itself suggests, such as "run `go mod tidy`".
	Remedy string `json:"remedy,omitempty"`

	// Blocked marks a step that failed because a rule of the user's did not let it run. Only the rule's own Remedy may get past it.
	Blocked bool `json:"blocked,omitempty"`
	// Stopped marks a step that advice kept from running. It is neither a failure nor the user's objection.
	Stopped bool `json:"stopped,omitempty"`
	Refused bool `json:"refused,omitempty"`
	// Correction is what the user said against the step.
	Correction string `json:"correction,omitempty"`
}

// Culprit returns the call that a failed step's error is about, or nil.
func (m *Step) Culprit() *Call {
	i := slices.IndexFunc(m.Calls, func(c Call) bool { return c.Result == CallFailed })
	if i < 0 {
		return nil
	}
	return &m.Calls[i]
}

// Call is one shell command, or one call of another tool. Its paths are relative to its own folder where they can be.
type Call struct {
	// Words are a command's program and arguments as they were written, or a tool's name alone.
	Words []string `json:"words"`
	// Variables are the assignments made for a command, such as CI=1.
	Variables []string `json:"variables,omitempty"`
	// Wrappers name the programs that a command was started through, such as timeout.
	Wrappers []string `json:"wrappers,omitempty"`
	// Dir is the folder that a command ran in, from the top of the repository, or else from the run's folder. That folder itself is empty.
	Dir string `json:"dir,omitempty"`

	Tool bool `json:"tool,omitempty"`
	// Arguments are a tool's, as short texts.
	Arguments map[string]string `json:"arguments,omitempty"`
	// Forms are those of the arguments that were not plain text.
	Forms map[string]Form `json:"forms,omitempty"`

	// Head names what the call does, without what it does it to: `git diff`, `npm run lint`, `grep`.
	Head   string     `json:"head"`
	Role   Role       `json:"role,omitempty"`
	Job    Job        `json:"job,omitempty"`
	Result CallResult `json:"result,omitempty"`
}

// String spells a command as it could be typed, or names a tool.
func (c *Call) String() string { return strings.Join(slices.Concat(c.Variables, c.Words), " ") }

// Elided stands for a word that was too long to keep.
const Elided = "…"

// Form is the type of a tool's argument. Plain text has none.
type Form string

// The forms.
const (
	ListForm         Form = "a list"
	ObjectForm       Form = "an object"
	NumberForm       Form = "a number"
	AbsolutePathForm Form = "an absolute path"
)

// Role says what part a call plays in a run.
type Role string

// The roles.
const (
	Acting   Role = ""       // it does something that a lesson could advise
	Looking  Role = "look"   // it reads, searches or prints
	Editing  Role = "edit"   // it changes the files that the task is about
	Planning Role = "plan"   // it thinks, keeps notes, delegates or hands in
	Trying   Role = "try"    // it runs code that was written for the moment
	Setting  Role = "set-up" // it changes the shell that later commands run in
)

// Job is an everyday job in a repository.
type Job string

// The jobs.
const (
	TestJob      Job = "test"
	LintJob      Job = "lint"
	FormatJob    Job = "format"
	BuildJob     Job = "build"
	TypeCheckJob Job = "type-check"
	InstallJob   Job = "install"
	// CheckJob is that of a repository's own script which checks several things, or something that no other job names.
	CheckJob Job = "check"
	// FormatCheckJob only reports what formatting would change.
	FormatCheckJob Job = "format-check"
)

// CallResult says how a call ended. Only one that is known to have worked can be a fix.
type CallResult string

// The results.
const (
	CallWorked  CallResult = ""
	CallFailed  CallResult = "failed"
	CallUnknown CallResult = "unknown"
)
