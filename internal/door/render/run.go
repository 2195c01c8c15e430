package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/conduct"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/outline"
)

// Example is a run as evidence for a pattern.
type Example struct {
	ID, Agent, Outcome, Task string
	// Steps has the pattern's error, and the first use of its advice after that.
	Steps []string
}

// ExampleOf picks out of a run what bears on a pattern.
func ExampleOf(pattern wire.Pattern, example *wire.Experience) Example {
	const width = 90

	run := feature.Derive(example)
	e := Example{ID: run.ID, Agent: run.Agent, Outcome: string(outline.Result(run)), Task: model.Shorten(run.Text, width)}
	if run.Score == nil {
		e.Outcome = "outcome unknown"
	}

	errorStep, actionStep := conduct.Example(run, &model.Lesson{Pattern: pattern, When: model.Conditions{Errors: ErrorsOf(pattern)}})
	describe := func(number int) string {
		return fmt.Sprintf("step %d: %s", number, model.Shorten(Calls(run.Steps[number-1]), width))
	}
	if errorStep > 0 {
		e.Steps = append(e.Steps, describe(errorStep)+": "+run.Steps[errorStep-1].Error)
	}
	if errorStep > 0 && actionStep > 0 {
		e.Steps = append(e.Steps, describe(actionStep))
	}
	return e
}

// ErrorsOf returns the signatures of the errors that a pattern answers.
func ErrorsOf(pattern wire.Pattern) (signatures []string) {
	for _, condition := range pattern.Conditions {
		if signature, found := strings.CutPrefix(condition, "error: "); found {
			signatures = append(signatures, signature)
		}
	}
	return signatures
}

// Calls spells a step's calls on one line.
func Calls(step model.Step) string {
	var calls []string
	for _, call := range step.Calls {
		words := []string{call.String()}
		for _, name := range model.SortedKeys(call.Arguments) {
			words = append(words, call.Arguments[name])
		}
		calls = append(calls, strings.Join(words, " "))
	}
	return strings.Join(calls, "; ")
}

// Ending says how a cycle ended.
func Ending(cycle wire.Cycle) string {
	text := string(cycle.Status)
	if cycle.EndedAt != nil {
		text += " after " + cycle.EndedAt.Sub(cycle.CreatedAt).Round(100*time.Millisecond).String()
	}
	if wake := cycle.WokenBy; wake != nil {
		text += strings.TrimSuffix(" by "+wake.AgentID, " by ") + strings.TrimSuffix(": "+wake.Reason, ": ")
	}
	return text + strings.TrimSuffix(": "+cycle.Error, ": ")
}
