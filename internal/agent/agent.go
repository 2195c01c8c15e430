// Package agent says what Nightlearn needs to know of a coding agent, and has the parts that the agents share:
// the form of a hook's event and reply, and the editing of settings files. Each agent has a package in this folder.
package agent

import (
	"cmp"
	"context"
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// Agent is one of the coding agents.
type Agent struct {
	// Name is its agent type, Title is for people, and Program is its command.
	Name, Title, Program string
	// Resume stands between its command and a conversation's id, to go on with that.
	Resume []string
	// AfterConnect is what the user must still do, if anything.
	AfterConnect string

	// Log is the format of its transcripts. SideFiles is a regular expression for the paths beside them that an import must not open, if there are any.
	Log       transcript.Format
	SideFiles string
	// ReadDatabase is set for an agent that keeps its conversations in SQLite. It reports whether the database is this agent's.
	ReadDatabase func(ctx context.Context, db *sql.DB) (turns []*transcript.Turn, isOwn bool, err error)
	// Preset starts it headless.
	Preset *headless.Preset
	// Variables name the environment variables that move its folders. The background service inherits them.
	Variables []string

	// HasPlugin marks an agent whose hooks are all one plugin, and not an entry for each event.
	HasPlugin bool
	// Gated names the events around a tool call that the quick gate may pass over.
	Gated gate.Events
	// Moments lists the events that the hook wants.
	Moments map[string]Moment
	// BriefsWithPrompt holds the briefing of a new context back until its first prompt.
	BriefsWithPrompt bool
	// EndsUnasked marks an agent whose hooks cannot keep a turn from ending.
	EndsUnasked bool
	// ShowsErrors marks an agent that shows a hook's standard error to the user, unless the hook has printed an answer.
	ShowsErrors bool
	// Read completes an event from the fields that are this agent's own.
	Read  func(e *Event, payload gjson.Result) error
	Write func(e *Event, r Reply) any
	// Turns reads the conversation from about an offset in its transcript on.
	Turns func(e *Event, offset int64) ([]*transcript.Turn, error)

	// InstructionFiles name the files that it loads by itself from each folder.
	InstructionFiles []string
	// Folder holds its settings, and History lists the places of its logs.
	Folder  func(home string) string
	History func(home string) []string
	Edits   func(s Setup) []Edit
	// Distrust says why the agent would not run the hooks that are connected, or returns "".
	Distrust func(ctx context.Context, s Setup) (string, error)
}

// IsInstalled reports whether a user has the agent.
func (a *Agent) IsInstalled(userHome string) bool {
	return a.IsOnPath() || Exists(a.Folder(userHome))
}

// IsOnPath reports whether its program can be started.
func (a *Agent) IsOnPath() bool {
	_, err := exec.LookPath(a.Program)
	return err == nil
}

// Logs lists the files and folders that hold the agent's past conversations.
func (a *Agent) Logs(userHome string) []string {
	var found []string
	for _, path := range a.History(userHome) {
		if Exists(path) {
			found = append(found, path)
		}
	}
	return found
}

// FolderOf returns the folder that a variable names, else the usual one.
func FolderOf(variable string, usual ...string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(usual...))
}

// Exists reports whether there is a file or a folder at a path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
