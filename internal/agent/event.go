package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// Moment is a point in a conversation at which a hook runs.
type Moment int

// The moments.
const (
	Unwanted Moment = iota
	// ContextStart begins a conversation or a subagent, or goes on with one after a resume or a compaction.
	ContextStart
	// Compaction is for agents that cannot be told anything at that moment.
	Compaction
	Prompt
	BeforeCall
	AfterCall
	TurnEnd
	ConversationEnd
)

// Event is what a hook is told, in terms that all agents share.
type Event struct {
	gate.Key
	Name   string
	Moment Moment
	// Conversation is the root of Session, and gets one draw of each lesson for all its subagents.
	Conversation string
	Transcript   string
	Payload      gjson.Result

	Prompt string
	Step   wire.Step
	// IsEmptied says that the agent has lost what it was told.
	IsEmptied bool
	// IsInterruption marks the end of a turn that the user stopped.
	IsInterruption bool
	// Compactions counts those of the conversation so far, for an agent that has no event for them.
	Compactions int
	// Watch lets the gate notice the next one.
	Watch gate.Watch
}

// IsSubagent reports whether the event is from a subagent.
func (e *Event) IsSubagent() bool { return e.Subagent != "" || e.Session != e.Conversation }

// IsUserLooking reports whether a notice would now be shown to the user.
func (e *Event) IsUserLooking() bool {
	return (e.Moment == ContextStart || e.Moment == Prompt) && !e.IsSubagent()
}

// Call returns the tool call that the event is about.
func (e *Event) Call() transcript.LiveCall {
	return transcript.LiveCall{Tool: e.Payload.Get("tool_name").Str, Input: e.Payload.Get("tool_input")}
}

// Reply is what a hook answers. It never changes a call, and never approves one.
type Reply struct {
	// Context is added for the model.
	Context string
	// Stop keeps a call from running, and is the reason that the model gets.
	Stop string
	// SendBack keeps a turn from ending, and is the reason that the model gets.
	SendBack string
	// Notice is shown to the user.
	Notice string
}

// HookOutput is a reply as Claude Code, Codex and Gemini CLI read it.
type HookOutput struct {
	Notice   string          `json:"systemMessage,omitempty"`
	Decision string          `json:"decision,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Specific *SpecificOutput `json:"hookSpecificOutput,omitempty"`
}

// SpecificOutput is the part of a HookOutput that depends on the event.
type SpecificOutput struct {
	Event    string `json:"hookEventName"`
	Context  string `json:"additionalContext,omitempty"`
	Decision string `json:"permissionDecision,omitempty"`
	Reason   string `json:"permissionDecisionReason,omitempty"`
}

// WriteReply words a reply as Claude Code does. Most agents read the same form.
func WriteReply(e *Event, r Reply) any {
	output := HookOutput{Notice: r.Notice}
	switch {
	case r.Stop != "":
		output.Specific = &SpecificOutput{Event: e.Name, Decision: "deny", Reason: r.Stop}
	case r.SendBack != "":
		output.Decision, output.Reason = "block", r.SendBack
	case r.Context != "":
		output.Specific = &SpecificOutput{Event: e.Name, Context: r.Context}
	}
	return output
}

// EventOf reads the fields that all agents share.
func (a *Agent) EventOf(payload []byte) (*Event, error) {
	e := &Event{Payload: gjson.ParseBytes(payload)}
	if err := json.Unmarshal(payload, &e.Key); err != nil {
		return nil, fmt.Errorf("read the event: %w", err)
	}

	// Cursor runs Claude Code's hooks with events of its own, which have other names and other fields.
	e.Name = e.Payload.Get("hook_event_name").Str
	e.Moment = a.Moments[e.Name]
	if e.Name != "" && e.Moment == Unwanted {
		return e, nil
	}
	if e.Session == "" {
		return nil, errors.New("the event has no session_id")
	}

	e.Conversation = e.Session
	e.Prompt = e.Payload.Get("prompt").Str
	e.IsEmptied = slices.Contains([]string{"clear", "compact"}, e.Payload.Get("source").Str)

	e.Transcript = e.Payload.Get("transcript_path").Str
	if e.Name == "SubagentStop" {
		e.Transcript = e.Payload.Get("agent_transcript_path").Str
	}
	if e.Moment == BeforeCall {
		e.Step = e.Call().Step()
	}
	return e, nil
}
