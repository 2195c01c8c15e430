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

// thread is one context of an agent: a conversation, or a subagent's part of it. Each reader reports its events to one.
type thread struct {
	log *logReader
	// task is the root conversation, and conversation is this one.
	task, conversation string
	dir, remote        string
	side               bool

	// open is the present turn. It is nil before the first.
	open *Turn
	// calls holds the calls of all turns by id, since a result may come in a later turn.
	calls map[string]*call
	// background holds commands by the handle under which they are polled.
	background map[string]*call
	// objection is set while the user has stopped the agent and has not yet said why.
	objection *objection
	// earlyAdvice was shown before the first prompt.
	earlyAdvice []string
	// remarks were typed during the open turn, and the agent has not yet gone on after them.
	remarks []string
}

// objection is a refusal or an interruption. Its call is nil if the agent was between calls.
type objection struct {
	turn *Turn
	call *call
}

func newThread(log *logReader) *thread {
	return &thread{log: log, calls: map[string]*call{}, background: map[string]*call{}}
}

// begin opens a turn.
func (t *thread) begin(id, task string, at time.Time) *Turn {
	// Words that the agent never got to may come again as this prompt.
	t.remarks = slices.DeleteFunc(t.remarks, func(words string) bool { return strings.Contains(task, words) })
	if t.keepRemarks() {
		t.open.Amended = true
	}

	capture.LearnFromEnds(&t.log.secrets, task)
	turn := &Turn{Line: t.log.line, Side: t.side, Prompted: true, Remote: t.remote, end: at}
	turn.ID = t.log.agent + ":" + id
	turn.AgentType = t.log.agent
	turn.TaskID = t.task
	turn.Timestamp = at
	turn.Execution.Input = map[string]any{"task": shorten(task, maxPrompt)}
	turn.Context = wire.RunContext{ConversationID: t.conversation, WorkingDir: t.dir, PatternsUsed: t.earlyAdvice}

	t.earlyAdvice = nil
	t.open = turn
	t.log.turns = append(t.log.turns, turn)
	return turn
}

// resume opens a turn whose prompt is not in the log.
func (t *thread) resume(id string, at time.Time) {
	t.begin(id, "", at).Prompted = false
}

// answer notes that the agent was at work on the open turn.
func (t *thread) answer(at time.Time) {
	t.keepRemarks()
	t.open.answered = true
	if at.After(t.open.end) {
		t.open.end = at
	}
}

// say notes something that the agent wrote to the user. The last of it is the turn's reply.
func (t *thread) say(text string) {
	if text = strings.TrimSpace(text); text != "" {
		t.open.reply = text
		capture.LearnFromEnds(&t.log.secrets, text)
	}
}

// remark notes words that the user typed while the agent was at work.
func (t *thread) remark(words string) {
	if t.open != nil && words != "" && !slices.Contains(t.remarks, words) {
		t.remarks = append(t.remarks, words)
		capture.LearnFromEnds(&t.log.secrets, words)
	}
}

// keepRemarks adds the waiting remarks to the open turn, and reports whether there were any.
func (t *thread) keepRemarks() bool {
	waiting := t.remarks
	t.remarks = nil

	for _, words := range waiting {
		remark := wire.Remark{Text: shorten(words, maxPrompt), AfterSteps: len(t.open.calls)}
		t.open.Context.Remarks = append(t.open.Context.Remarks, remark)
	}
	return len(waiting) > 0
}

// show notes the advice in something that the agent was shown.
func (t *thread) show(text string) {
	ids := patternsIn(text)
	if t.open == nil {
		t.earlyAdvice = append(t.earlyAdvice, ids...)
		return
	}
	t.open.Context.PatternsUsed = append(t.open.Context.PatternsUsed, ids...)
}

// call adds a step to the open turn, unless the log repeats one. The id may be empty.
func (t *thread) call(id, tool string, input any) *call {
	step := wire.Step{Action: strings.Clone(tool), Input: brief(tool, input), Result: wire.StepUnknown}

	known := t.calls[id]
	if known != nil && known.turn == t.open && known.step.Action == tool && reflect.DeepEqual(known.step.Input, step.Input) {
		return known
	}

	capture.LearnFromCall(&t.log.secrets, input)
	step.AddedLines = capture.AddedLines(tool, input)
	if t.dir != t.open.Context.WorkingDir {
		step.WorkingDir = strings.Clone(t.dir)
	}

	c := t.track(id, step)
	t.open.calls = append(t.open.calls, c)
	return c
}

// poll notes a call that only asks after the command with a handle, and so is no step.
func (t *thread) poll(id, handle string) *call {
	c := t.track(id, wire.Step{})
	c.isPoll = true
	c.polled = t.background[handle]
	return c
}

func (t *thread) track(id string, step wire.Step) *call {
	c := &call{thread: t, turn: t.open, step: step, began: t.log.at, mayAsk: !t.log.neverAsks, despite: t.objection}
	if id != "" {
		t.calls[strings.Clone(id)] = c
	}
	return c
}

// interrupt notes that the user stopped the open turn, and with it the calls that the agent was waiting for.
func (t *thread) interrupt() {
	if t.open == nil || !t.open.answered {
		return
	}

	for _, c := range t.open.calls {
		if !c.inBackground {
			c.refuse("")
		}
	}
	if t.objection == nil {
		t.objection = &objection{turn: t.open}
	}
}

// hear takes what the user said next as the reason for their objection, if one is waiting for it.
func (t *thread) hear(words string) {
	waiting := t.objection
	t.objection = nil
	if waiting == nil || words == "" {
		return
	}

	waiting.turn.Amended = true
	if waiting.call != nil {
		waiting.call.correct(words)
		return
	}
	waiting.turn.addCorrection(shorten(words, maxCorrection))
}

// shorten copies the text, so that a run does not hold on to the long line that it came from.
func shorten(text string, limit int) string {
	return strings.Clone(redact.Shorten(text, limit))
}
