package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"
)

// The server takes a run of 8 MiB. Once a run has roomyBytes, its steps keep less text, so that a long one still fits.
const (
	roomyBytes = 500_000
	usualText  = 8000
	tightText  = 600
)

// TaskOptions is what may be said of a task besides its text.
type TaskOptions struct {
	// AgentType is the name that the agent learns under. With Candidates, it is the choice when the server is away.
	AgentType string
	// Candidates are agent types for the router to choose from. Task.AgentType has its choice.
	Candidates []string
	TaskType   string
	// TaskID joins the retries of one task, which get the same draw and count as one piece of evidence.
	TaskID  string
	AgentID string
	// ConversationID joins the tasks of an agent that remembers its earlier advice.
	ConversationID string
	// Attributes are short facts that a lesson may depend on, such as the framework.
	Attributes map[string]any
	// Traced says that the run reaches the server as a trace, and is not to be sent. Put Task.SpanAttributes on its span.
	Traced bool
}

// Task is one run of an agent, from its advice to its outcome. Its methods are safe for concurrent use.
type Task struct {
	// ID is the run's id on the server.
	ID        string
	AgentType string
	// Advice is the text for the prompt. It is empty if there is no advice, or no answer in time.
	Advice string
	// Patterns are the lessons that the advice is made of.
	Patterns []Pattern

	recorder *Recorder
	traced   bool
	question RecallRequest

	mu        sync.Mutex
	run       Experience
	stepBytes int
	ended     bool
}

// Do gets advice on a task, given as its user worded it, does the work, and records the run.
// It returns the work's own error, which marks the run as failed. So does a panic, which goes on its way.
func (r *Recorder) Do(ctx context.Context, text string, options TaskOptions, work func(*Task) error) (err error) {
	task := r.Start(ctx, text, options)

	// This stands unless the work returns.
	err = errors.New("the agent panicked")
	defer func() { task.End(err) }()

	return work(task)
}

// Start begins a task that outlives a function. Call its End.
func (r *Recorder) Start(ctx context.Context, text string, options TaskOptions) *Task {
	ctx, cancel := r.withDeadline(ctx)
	defer cancel()

	input := map[string]any{"task": text}
	maps.Copy(input, options.Attributes)
	input, _ = snapshot(input, usualText).(map[string]any)

	var route Route
	if len(options.Candidates) > 0 {
		route = ask[Route](ctx, r, "route", RouteRequest{TaskType: options.TaskType, Input: input, Candidates: options.Candidates})
		options.AgentType = cmp.Or(route.AgentType, options.AgentType, options.Candidates[0])
	}

	t := &Task{ID: strings.ToLower(rand.Text()), AgentType: cmp.Or(options.AgentType, "agent"), recorder: r, traced: options.Traced}
	// All of a task's recalls must share one draw, so it always has an id.
	taskID := cmp.Or(options.TaskID, t.ID)
	t.question = RecallRequest{
		AgentID: options.AgentID, AgentType: t.AgentType, TaskType: options.TaskType, TaskID: taskID,
		ConversationID: options.ConversationID, Input: input,
	}

	t.run = Experience{
		ID: t.ID, AgentID: options.AgentID, AgentType: t.AgentType, TaskType: options.TaskType, TaskID: taskID, RouteID: route.RouteID,
		Execution: Execution{Input: input}, Context: RunContext{ConversationID: options.ConversationID},
	}

	advice := t.recall(ctx, t.question)
	t.Advice = advice.Text
	t.Patterns = advice.Patterns
	t.run.Timestamp = time.Now()
	return t
}

// WithAdvice returns an agent's instructions, followed by the advice if there is any.
func (t *Task) WithAdvice(instructions string) string {
	if instructions == "" || t.Advice == "" {
		return instructions + t.Advice
	}
	return instructions + "\n\n" + t.Advice
}

// AdviceFor returns the warnings about a step that is about to be taken or, if it has an Error, how that was mended.
func (t *Task) AdviceFor(ctx context.Context, step Step) string {
	ctx, cancel := t.recorder.withDeadline(ctx)
	defer cancel()

	question := t.question
	question.Step = &Step{Action: step.Action, Input: snapshot(step.Input, usualText)}
	question.Error = clip(step.Error, usualText)
	question.ErrorOnly = step.Error != ""
	return t.recall(ctx, question).Text
}

// Step records a tool call. It failed if it has an Error, or if the server finds a failure in its Output.
func (t *Task) Step(step Step) {
	t.mu.Lock()
	defer t.mu.Unlock()

	limit := usualText
	if t.stepBytes >= roomyBytes {
		limit = tightText
	}
	step.Input = snapshot(step.Input, limit)
	step.Output = snapshot(step.Output, limit)
	step.Error = clip(step.Error, limit)

	t.run.Steps = append(t.run.Steps, step)
	t.stepBytes += len(fmt.Sprint(step))
}

// Usage adds to what the run has used. A zero leaves that measure unknown.
func (t *Task) Usage(tokens int, costUSD float64) {
	t.mu.Lock()
	defer t.mu.Unlock()

	t.run.Outcome.Tokens = plus(t.run.Outcome.Tokens, float64(tokens))
	t.run.Outcome.CostUSD = plus(t.run.Outcome.CostUSD, costUSD)
}

// Outcome says how the task went, during it or afterwards. Without this it is unknown.
func (t *Task) Outcome(outcome LateOutcome) {
	t.mu.Lock()
	defer t.mu.Unlock()

	t.run.Execution.Success = cmp.Or(outcome.Success, t.run.Execution.Success)
	t.run.Outcome.QualityScore = cmp.Or(outcome.QualityScore, t.run.Outcome.QualityScore)
	t.run.Outcome.UserFeedback = cmp.Or(outcome.UserFeedback, t.run.Outcome.UserFeedback)
	if t.ended {
		t.send(item(runsRoute, t.ID)+"/outcome", outcome)
	}
}

// SpanAttributes returns what ties an OpenTelemetry trace to this task's advice and route.
func (t *Task) SpanAttributes() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()

	text, _ := t.run.Execution.Input["task"].(string)
	attributes := map[string]string{
		"nightlearn.task":       text,
		"nightlearn.agent_type": t.run.AgentType,
		"nightlearn.task_type":  t.run.TaskType,
		"nightlearn.task_id":    t.run.TaskID,
		"nightlearn.recall_id":  strings.Join(t.run.RecallIDs, " "),
		"nightlearn.route_id":   t.run.RouteID,
	}
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	return attributes
}

// End records the run, as failed if it ended in an error. Only the first call counts.
func (t *Task) End(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	t.ended = true

	// A cancellation says nothing of how the agent did.
	if err != nil && !errors.Is(err, context.Canceled) {
		t.run.Execution.Success = cmp.Or(t.run.Execution.Success, new(false))
		t.run.Context.ErrorsEncountered = []string{clip(err.Error(), usualText)}
	}
	t.run.Execution.Duration = new(float64(time.Since(t.run.Timestamp).Milliseconds()))
	t.send(runsRoute, t.run)
}

func (t *Task) recall(ctx context.Context, question RecallRequest) Advice {
	advice := ask[Advice](ctx, t.recorder, "recall", question)

	t.mu.Lock()
	defer t.mu.Unlock()
	if advice.RecallID != "" {
		t.run.RecallIDs = append(t.run.RecallIDs, advice.RecallID)
	}
	return advice
}

func (t *Task) send(route string, record any) {
	if t.traced {
		return
	}

	body, err := json.Marshal(record)
	if err != nil {
		t.recorder.options.Logger.Error("nightlearn: a run is lost", "id", t.ID, "error", err)
		return
	}
	t.recorder.put(route, body)
}

func plus(sum *float64, amount float64) *float64 {
	switch {
	case !(amount > 0): // NaN fails this too.
		return sum
	case sum == nil:
		return &amount
	default:
		return new(*sum + amount)
	}
}

// clip keeps both ends, since a failure is told at the start or at the end of an output.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+"\n…\n"+text[len(text)-limit/2:], "")
}

// snapshot returns a copy that JSON can hold, with its texts clipped. A later change to the value changes no record.
func snapshot(value any, limit int) any {
	switch v := value.(type) {
	case string:
		return clip(v, limit)
	case []byte:
		return clip(string(v), limit)
	}

	var copied any
	encoded, err := json.Marshal(value)
	if err == nil {
		decoder := json.NewDecoder(strings.NewReader(string(encoded)))
		decoder.UseNumber()
		err = decoder.Decode(&copied)
	}
	if err != nil {
		return fmt.Sprintf("unreadable: %v", err)
	}
	return shortened(copied, limit)
}

// shortened clips the texts of decoded JSON, and keeps of a list as many items as would fit in such a text.
func shortened(value any, limit int) any {
	const bytesPerItem = 40

	switch v := value.(type) {
	case string:
		return clip(v, limit)
	case []any:
		v = v[:min(len(v), limit/bytesPerItem)]
		for i := range v {
			v[i] = shortened(v[i], limit)
		}
		return v
	case map[string]any:
		for key := range v {
			v[key] = shortened(v[key], limit)
		}
	}

	return value
}
