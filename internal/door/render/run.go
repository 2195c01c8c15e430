package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Example is a run as evidence for a pattern.
type Example struct {
	ID, Agent, Outcome, Task string
	// Steps has the pattern's error, and the first use of its advice after that.
	Steps []string
}

// ExampleOf picks out of a run what bears on a pattern.
func ExampleOf(pattern client.Pattern, example *client.Experience) Example {
	const width = 90
	run, outcome := feature.Derive(example), "outcome unknown"
	if run.Score != nil {
		outcome = map[bool]string{true: "succeeded", false: "failed"}[*run.Score >= 0.5]
	}
	e := Example{ID: run.ID, Agent: run.Agent, Outcome: outcome, Task: model.Shorten(run.Text, width)}
	var signatures []string
	for _, condition := range pattern.Conditions {
		if signature, found := strings.CutPrefix(condition, "error: "); found {
			signatures = append(signatures, signature)
		}
	}
	failed := slices.IndexFunc(run.Steps, func(step model.Move) bool { return feature.FailsWith(step, signatures) })
	for i := max(0, failed); failed >= 0 && i < len(run.Steps); i++ {
		var commands []string
		for _, call := range run.Steps[i].Calls {
			commands = append(commands, call.String())
		}
		input := model.Shorten(strings.Join(commands, "; "), width)
		if i == failed {
			e.Steps = append(e.Steps, fmt.Sprintf("step %d: %s: %s", i+1, input, run.Steps[i].Error))
		} else if slices.ContainsFunc(pattern.Actions, func(action string) bool { return feature.Runs(run.Steps[i], action) }) {
			e.Steps = append(e.Steps, fmt.Sprintf("step %d: %s", i+1, input))
			break
		}
	}
	return e
}

// Ending says how a cycle ended.
func Ending(cycle client.Cycle) string {
	text := string(cycle.Status)
	if cycle.EndedAt != nil {
		text += " after " + cycle.EndedAt.Sub(cycle.CreatedAt).Round(100*time.Millisecond).String()
	}
	if wake := cycle.WokenBy; wake != nil {
		text += strings.TrimSuffix(" by "+wake.AgentID, " by ") + strings.TrimSuffix(": "+wake.Reason, ": ")
	}
	return text + strings.TrimSuffix(": "+cycle.Error, ": ")
}
