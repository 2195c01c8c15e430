package transcript

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
)

// Thread is one context of an agent: a conversation, or a subagent's part of it. Each reader reports its events to one.
type Thread struct {
	Log *LogReader
	// Task is the root conversation, and conversation is this one.
	Task, Conversation string
	Dir, Remote        string
	Side               bool

	// Open is the present turn. It is nil before the first.
	Open *Turn
	// Calls holds the calls of all turns by id, since a result may come in a later turn.
	Calls map[string]*Call
	// Background holds commands by the handle under which they are polled.
	Background map[string]*Call
	// Objection is set while the user has stopped the agent and has not yet said why.
	Objection *objection
	// earlyAdvice was shown before the first prompt.
	earlyAdvice []string
	// remarks were typed during the open turn, and the agent has not yet gone on after them.
	remarks []string
}

// objection is a refusal or an interruption. Its call is nil if the agent was between calls.
type objection struct {
	turn *Turn
	call *Call
}

// NewThread returns a thread that has no turn yet.
func NewThread(log *LogReader) *Thread {
	return &Thread{Log: log, Calls: map[string]*Call{}, Background: map[string]*Call{}}
}

// Begin opens a turn.
func (t *Thread) Begin(id, task string, at time.Time) *Turn {
	// Words that the agent never got to may come again as this prompt.
	t.remarks = slices.DeleteFunc(t.remarks, func(words string) bool { return strings.Contains(task, words) })
	if t.keepRemarks() {
		t.Open.Amended = true
	}

	capture.LearnFromEnds(&t.Log.secrets, task)
	turn := &Turn{Line: t.Log.Line, Side: t.Side, Prompted: true, Remote: t.Remote, end: at}
	turn.ID = t.Log.Agent + ":" + id
	turn.AgentType = t.Log.Agent
	turn.TaskID = t.Task
	turn.Timestamp = at
	turn.Execution.Input = map[string]any{"task": shorten(task, maxPrompt)}
	turn.Context = wire.RunContext{ConversationID: t.Conversation, WorkingDir: t.Dir, PatternsUsed: t.earlyAdvice}

	t.earlyAdvice = nil
	t.Open = turn
	t.Log.Turns = append(t.Log.Turns, turn)
	return turn
}

// Resume opens a turn whose prompt is not in the log.
func (t *Thread) Resume(id string, at time.Time) {
	t.Begin(id, "", at).Prompted = false
}

// Answer notes that the agent was at work on the open turn.
func (t *Thread) Answer(at time.Time) {
	t.keepRemarks()
	t.Open.Answered = true
	if at.After(t.Open.end) {
		t.Open.end = at
	}
}

// Say notes something that the agent wrote to the user. The last of it is the turn's reply.
func (t *Thread) Say(text string) {
	if text = strings.TrimSpace(text); text != "" {
		t.Open.reply = text
		capture.LearnFromEnds(&t.Log.secrets, text)
	}
}

// Remark notes words that the user typed while the agent was at work.
func (t *Thread) Remark(words string) {
	if t.Open != nil && words != "" && !slices.Contains(t.remarks, words) {
		t.remarks = append(t.remarks, words)
		capture.LearnFromEnds(&t.Log.secrets, words)
	}
}

// keepRemarks adds the waiting remarks to the open turn, and reports whether there were any.
func (t *Thread) keepRemarks() bool {
	waiting := t.remarks
	t.remarks = nil

	for _, words := range waiting {
		remark := wire.Remark{Text: shorten(words, maxPrompt), AfterSteps: len(t.Open.Calls)}
		t.Open.Context.Remarks = append(t.Open.Context.Remarks, remark)
	}
	return len(waiting) > 0
}

// Show notes the advice in something that the agent was shown.
func (t *Thread) Show(text string) {
	ids := patternsIn(text)
	if t.Open == nil {
		t.earlyAdvice = append(t.earlyAdvice, ids...)
		return
	}
	t.Open.Context.PatternsUsed = append(t.Open.Context.PatternsUsed, ids...)
}

// Call adds a step to the open turn, unless the log repeats one. The id may be empty.
func (t *Thread) Call(id, tool string, input any) *Call {
	step := wire.Step{Action: strings.Clone(tool), Input: Brief(tool, input), Result: wire.StepUnknown}

	known := t.Calls[id]
	if known != nil && known.turn == t.Open && known.Step.Action == tool && reflect.DeepEqual(known.Step.Input, step.Input) {
		return known
	}

	capture.LearnFromCall(&t.Log.secrets, input)
	step.AddedLines = capture.AddedLines(tool, input)
	if t.Dir != t.Open.Context.WorkingDir {
		step.WorkingDir = strings.Clone(t.Dir)
	}

	c := t.track(id, step)
	t.Open.Calls = append(t.Open.Calls, c)
	return c
}

// Poll notes a call that only asks after the command with a handle, and so is no step.
func (t *Thread) Poll(id, handle string) *Call {
	c := t.track(id, wire.Step{})
	c.IsPoll = true
	c.Polled = t.Background[handle]
	return c
}

func (t *Thread) track(id string, step wire.Step) *Call {
	c := &Call{thread: t, turn: t.Open, Step: step, Began: t.Log.At, mayAsk: !t.Log.NeverAsks, despite: t.Objection}
	if id != "" {
		t.Calls[strings.Clone(id)] = c
	}
	return c
}

// Interrupt notes that the user stopped the open turn, and with it the calls that the agent was waiting for.
func (t *Thread) Interrupt() {
	if t.Open == nil || !t.Open.Answered {
		return
	}

	t.Open.Context.Interrupted = true
	for _, c := range t.Open.Calls {
		if !c.InBackground {
			c.Refuse("")
		}
	}
	if t.Objection == nil {
		t.Objection = &objection{turn: t.Open}
	}
}

// Hear takes what the user said next as the reason for their objection, if one is waiting for it.
func (t *Thread) Hear(words string) {
	waiting := t.Objection
	t.Objection = nil
	if waiting == nil || words == "" {
		return
	}

	waiting.turn.Amended = true
	if waiting.call != nil {
		waiting.call.Correct(words)
		return
	}
	waiting.turn.addCorrection(shorten(words, maxCorrection))
}

// shorten copies the text, so that a run does not hold on to the long line that it came from.
func shorten(text string, limit int) string {
	return strings.Clone(redact.Shorten(text, limit))
}
