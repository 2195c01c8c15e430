// Package feature derives from an experience what learning works on: actions, error signatures and task attributes.
package feature

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// openingSteps is how far into a run its steps count as choices. What comes later depends on how the run is going.
	openingSteps = 10

	// maxSteps is how much of a run is learned from. Some miners take time that grows with its square.
	maxSteps = 2000

	maxText           = 500
	maxAttributes     = 24
	maxAttributeBytes = 64
	maxActionBytes    = 200
	// A longer prompt sets a task, whatever it begins with.
	maxRemarkPrompt = 300
)

// textKeys are the input fields that may hold the task's text, in order of preference.
var textKeys = []string{"task", "prompt", "description", "question", "query"}

// Version rises when Derive gives another result for the same experience, so that stored runs are derived again.
const Version = 4

// Derive reduces an experience to a run.
func Derive(e *model.Record) *model.Run {
	run := &model.Run{
		ID: e.ID, Time: e.Timestamp.UTC(), Agent: e.Agent(), TaskType: e.TaskType, Task: cmp.Or(e.TaskID, "run:"+e.ID),
		Conversation: e.Context.ConversationID, Dir: e.Context.WorkingDir, RouteID: e.RouteID,
		Root: e.Context.RepositoryRoot, Checkout: e.Context.MainCheckout, Rewound: e.Context.Rewound,
		Score: score(e), Duration: e.Execution.Duration, Cost: e.Outcome.CostUSD, Tokens: e.Outcome.Tokens, Coverage: e.Outcome.CoverageDelta,
	}
	run.Text, run.Attributes = Input(e.Execution.Input)

	for _, step := range e.Steps[:min(len(e.Steps), maxSteps)] {
		step.WorkingDir = cmp.Or(step.WorkingDir, run.Dir)
		run.Steps = append(run.Steps, ReadStep(step, cmp.Or(run.Root, run.Dir)))
	}
	markScratchWork(run.Steps)

	for _, correction := range e.Context.Corrections {
		run.Corrections = append(run.Corrections, model.Shorten(OwnText(correction), maxCorrectionBytes))
	}
	run.Remarks = remarksOf(e, len(run.Steps))

	decisions := decisionsOf(e)
	if n := len(decisions); n > 1 && !slices.Contains(decisions[:n-1], decisions[n-1]) {
		run.Closing = decisions[n-1]
	}

	// The last step is left out, since it follows from how the run ended.
	opening := run.Steps[:min(len(run.Steps), openingSteps, max(1, len(run.Steps)-1))]
	run.Opening = model.Without(choicesOf(opening), decisions...)
	run.Actions = model.Set(slices.Concat(decisions, run.Opening)...)
	run.Errors = earlyErrors(e, opening)
	run.Length = len(decisions) + len(opening)
	return run
}

// remarksOf returns a user's own words in a short prompt of a conversation, and in what they typed during the run.
func remarksOf(e *model.Record, steps int) []model.Remark {
	var remarks []model.Remark
	prompt, _ := e.Execution.Input["task"].(string)
	if own := OwnText(prompt); e.Context.ConversationID != "" && own != "" && len(own) <= maxRemarkPrompt {
		remarks = append(remarks, model.Remark{Text: own, IsPrompt: true})
	}

	for _, typed := range e.Context.Remarks {
		if own := OwnText(typed.Text); own != "" {
			remarks = append(remarks, model.Remark{Text: model.Shorten(own, maxCorrectionBytes), AfterSteps: min(max(0, typed.AfterSteps), steps)})
		}
	}
	return remarks
}

func decisionsOf(e *model.Record) []string {
	var decisions []string
	for _, decision := range e.Context.DecisionsMade {
		decision = strings.TrimSpace(decision)
		if decision != "" && len(decision) <= maxActionBytes {
			decisions = append(decisions, decision)
		}
	}
	return decisions
}

// choicesOf returns the heads of the calls that an agent chose to make. Reading, editing and planning only show how big its task was.
func choicesOf(steps []model.Step) []string {
	var heads []string
	for _, step := range steps {
		for _, call := range step.Calls {
			if call.Role == model.Acting && !step.Refused {
				heads = append(heads, call.Head)
			}
		}
	}
	return model.Set(heads...)
}

func earlyErrors(e *model.Record, opening []model.Step) []string {
	var signatures []string
	for _, output := range e.Context.ErrorsEncountered {
		signatures = append(signatures, General(Signature(output)))
	}
	for _, step := range opening {
		signatures = append(signatures, General(step.Error))
	}
	return model.Without(model.Set(signatures...), "")
}

// markScratchWork finds the calls that run a script which the run itself wrote.
func markScratchWork(steps []model.Step) {
	written := map[string]bool{}
	for _, step := range steps {
		for _, file := range step.Wrote {
			written[path.Base(file)] = true
		}

		for i := range step.Calls {
			call := &step.Calls[i]
			if script := Plain(call.Words)[0]; call.Role == model.Acting && isScript(script) && written[path.Base(script)] {
				call.Role = model.Trying
				call.Job = ""
			}
		}
	}
}

func score(e *model.Record) *float64 {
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
			text = model.Shorten(strings.Join(strings.Fields(model.Shorten(value, 4*maxText)), " "), maxText)
			textKey = key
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
