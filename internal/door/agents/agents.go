// Package agents is the door for coding agents: it connects them, and answers their hook events.
// A hook only asks for advice and hands in runs; it never starts a cycle.
//
// All agents share one core. Each has a file that says how it words events and replies, and where it keeps its settings and logs.
package agents

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/agents/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// Agent is one of the coding agents.
type Agent struct {
	// Name is its agent type, Title is for people, and Program is its command.
	Name, Title, Program string
	// AfterConnect is what the user must still do, if anything.
	AfterConnect string

	// moments lists the events that the hook wants.
	moments map[string]moment
	// briefsWithPrompt holds the briefing of a new context back until its first prompt.
	briefsWithPrompt bool
	// showsErrors marks an agent that shows a hook's standard error to the user, unless the hook has printed an answer.
	showsErrors bool
	// read completes an event from the fields that are this agent's own.
	read  func(e *event, payload gjson.Result) error
	write func(e *event, r reply) any
	// turns reads the conversation from about an offset in its transcript on.
	turns func(e *event, offset int64) ([]*transcript.Turn, error)

	// instructionFiles name the files that it loads by itself from each folder.
	instructionFiles []string
	// folder holds its settings, and history lists the places of its logs.
	folder  func(home string) string
	history func(home string) []string
	edits   func(s Setup) []edit
	// distrust says why the agent would not run the hooks that are connected, or returns "".
	distrust func(ctx context.Context, s Setup) (string, error)
}

// All lists the agents.
var All = []*Agent{claudeCode, codex, gemini, opencode}

// IsInstalled reports whether a user has the agent.
func (a *Agent) IsInstalled(userHome string) bool {
	_, errProgram := exec.LookPath(a.Program)
	return errProgram == nil || exists(a.folder(userHome))
}

// History lists the files and folders that hold the agent's past conversations.
func (a *Agent) History(userHome string) []string {
	var found []string
	for _, path := range a.history(userHome) {
		if exists(path) {
			found = append(found, path)
		}
	}
	return found
}

// moment is a point in a conversation at which a hook runs.
type moment int

const (
	unwanted moment = iota
	// contextStart begins a conversation or a subagent, or goes on with one after a resume or a compaction.
	contextStart
	// compaction is for agents that cannot be told anything at that moment.
	compaction
	prompt
	beforeCall
	afterCall
	turnEnd
	conversationEnd
)

// event is what a hook is told, in terms that all agents share.
type event struct {
	gate.Key
	name   string
	moment moment
	// conversation is the root of Session, and gets one draw of each lesson for all its subagents.
	conversation string
	transcript   string
	payload      gjson.Result

	prompt string
	step   client.Step
	// isEmptied says that the agent has lost what it was told.
	isEmptied bool
	// compactions counts those of the conversation so far, for an agent that has no event for them.
	compactions int
	// watch lets the gate notice the next one.
	watch gate.Watch
}

func (e *event) isSubagent() bool { return e.Subagent != "" || e.Session != e.conversation }

func (e *event) isUserLooking() bool {
	return (e.moment == contextStart || e.moment == prompt) && !e.isSubagent()
}

func (e *event) call() transcript.LiveCall {
	return transcript.LiveCall{Tool: e.payload.Get("tool_name").Str, Input: e.payload.Get("tool_input")}
}

// reply is what a hook answers. It never changes a call, and never approves one.
type reply struct {
	// context is added for the model.
	context string
	// stop keeps a call from running, and is the reason that the model gets.
	stop string
	// notice is shown to the user.
	notice string
}

// hookOutput is a reply as Claude Code, Codex and Gemini CLI read it.
type hookOutput struct {
	Notice   string          `json:"systemMessage,omitempty"`
	Decision string          `json:"decision,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Specific *specificOutput `json:"hookSpecificOutput,omitempty"`
}

type specificOutput struct {
	Event    string `json:"hookEventName"`
	Context  string `json:"additionalContext,omitempty"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
}

// folderOf returns the folder that a variable names, else the usual one.
func folderOf(variable string, usual ...string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(usual...))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
