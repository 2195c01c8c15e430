// Package feature derives from an experience what learning works on: actions, error signatures and task attributes.
package feature

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// openingSteps is how far into a run its steps count as choices. What comes later depends on how the run is going.
	openingSteps = 10

	maxText           = 500
	maxAttributes     = 24
	maxAttributeBytes = 64
	maxActionBytes    = 200
)

// textKeys are the input fields that may hold the task's text, in order of preference.
var textKeys = []string{"task", "prompt", "description", "question", "query"}

// Derive reduces an experience to a run.
func Derive(e *model.Experience) *model.Run {
	run := &model.Run{
		ID: e.ID, Time: e.Timestamp.UTC(), Agent: e.Agent(), TaskType: e.TaskType, Task: cmp.Or(e.TaskID, "run:"+e.ID),
		Score: score(e), Duration: e.Execution.Duration, Cost: e.Outcome.CostUSD, Coverage: e.Outcome.CoverageDelta, RouteID: e.RouteID,
	}
	run.Text, run.Attributes = Input(e.Execution.Input)

	var actions, signatures []string
	for _, decision := range e.Context.DecisionsMade {
		if decision = strings.TrimSpace(decision); decision != "" && len(decision) <= maxActionBytes {
			actions = append(actions, decision)
		}
	}
	run.Length = len(actions)
	if n := len(actions); n > 1 && !slices.Contains(actions[:n-1], actions[n-1]) {
		run.Closing = actions[n-1]
	}
	for _, output := range e.Context.ErrorsEncountered {
		signatures = append(signatures, General(Signature(output)))
	}
	for i, step := range e.Steps {
		move := model.Move{Commands: Commands(step), Failed: step.Error != "", Error: Signature(step.Error)}
		run.Steps = append(run.Steps, move)
		if i < min(openingSteps, max(1, len(e.Steps)-1)) {
			run.Length++
			signatures = append(signatures, General(move.Error))
			for _, command := range move.Commands {
				actions = append(actions, Head(command))
			}
		}
	}
	run.Actions, run.Errors = model.Without(model.Set(actions...), ""), model.Without(model.Set(signatures...), "")
	return run
}

func score(e *model.Experience) *float64 {
	switch success := e.Execution.Success; {
	case success != nil && *success:
		return new(1.0)
	case success != nil:
		return new(0.0)
	case e.Outcome.QualityScore != nil:
		return e.Outcome.QualityScore
	case e.Outcome.UserFeedback == "positive":
		return new(1.0)
	case e.Outcome.UserFeedback == "negative":
		return new(0.0)
	default:
		return nil
	}
}

// Input splits a task's input into its text and its attributes, which are the other short, plain values.
func Input(input map[string]any) (text string, attributes map[string]string) {
	textKey := ""
	for _, key := range textKeys {
		if value, ok := input[key].(string); ok {
			text, textKey = model.Shorten(strings.Join(strings.Fields(model.Shorten(value, 4*maxText)), " "), maxText), key
			break
		}
	}
	for _, key := range model.SortedKeys(input) {
		value := ""
		switch v := input[key].(type) {
		case string, bool, float64:
			value = fmt.Sprint(v)
		case json.Number:
			// Spelled as a float64 is, so that a recall and a stored run agree.
			if number, err := v.Float64(); err == nil {
				value = fmt.Sprint(number)
			}
		}
		if key != textKey && key != "" && value != "" && max(len(key), len(value)) <= maxAttributeBytes && len(attributes) < maxAttributes {
			if attributes == nil {
				attributes = map[string]string{}
			}
			attributes[key] = value
		}
	}
	return text, attributes
}

// Did reports whether the run made the decision, or ran the command, at any point.
func Did(run *model.Run, action string) bool {
	return run.Did(action) || slices.ContainsFunc(run.Steps, func(step model.Move) bool { return Runs(step, action) })
}

// Followed reports whether the run did all of a lesson's actions, and none of what it avoids.
func Followed(run *model.Run, l *model.Lesson) bool {
	did := func(action string) bool { return Did(run, action) }
	return len(model.Filter(l.Actions, did)) == len(l.Actions) && !slices.ContainsFunc(l.Avoid, did)
}

// Runs reports whether a step has a command that starts with the action's words.
func Runs(step model.Move, action string) bool {
	return slices.ContainsFunc(step.Commands, func(c model.Command) bool { return StartsWith(c, action) || Head(c) == action })
}

// FailsWith reports whether a step's error has one of the signatures, exactly or in general.
func FailsWith(step model.Move, signatures []string) bool {
	return step.Error != "" && (slices.Contains(signatures, step.Error) || slices.Contains(signatures, General(step.Error)))
}

// AllErrors returns the exact and general signatures of every error in a run.
func AllErrors(run *model.Run) []string {
	all := slices.Clone(run.Errors)
	for _, step := range run.Steps {
		if step.Error != "" {
			all = append(all, step.Error, General(step.Error))
		}
	}
	return model.Set(all...)
}

// StepsLost counts the steps from a recovery's error until the job is done: by its fix, or by the command that had failed.
// It is 0 for a run that never hit the error.
func StepsLost(run *model.Run, lesson *model.Lesson) int {
	const most = 10 // so that one run that wanders off cannot decide a trial
	first := slices.IndexFunc(run.Steps, func(step model.Move) bool { return FailsWith(step, lesson.When.Errors) })
	if first < 0 {
		return 0
	}
	ways := slices.Clone(lesson.Actions)
	for _, command := range run.Steps[first].Commands {
		if !Looks(command) {
			ways = append(ways, Head(command))
		}
	}
	for lost, step := range run.Steps[first:min(first+most, len(run.Steps))] {
		if !FailsWith(step, lesson.When.Errors) && slices.ContainsFunc(ways, func(way string) bool { return Runs(step, way) }) {
			return lost
		}
	}
	return most
}
