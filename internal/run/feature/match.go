package feature

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Did reports whether the run made the decision, or ran the command, at any point.
func Did(run *model.Run, action string) bool {
	return run.Did(action) || slices.ContainsFunc(run.Steps, func(step model.Step) bool { return Runs(step, action) })
}

// Followed reports whether the run did all of a lesson's actions, and none of what it avoids.
func Followed(run *model.Run, l *model.Lesson) bool {
	did := func(action string) bool { return Did(run, action) }
	return len(model.Filter(l.Actions, did)) == len(l.Actions) && !slices.ContainsFunc(l.Avoid, did)
}

// Runs reports whether a step carries out an action.
func Runs(step model.Step, action string) bool {
	return !step.Refused && !step.Stopped && slices.ContainsFunc(step.Calls, func(call model.Call) bool { return Does(&call, action) })
}

// FailsWith reports whether a step's error has one of the signatures.
func FailsWith(step model.Step, signatures []string) bool {
	return slices.ContainsFunc(step.Lines, func(line string) bool { return Mentions(Forms(line), signatures) })
}

// AllErrors returns every error of a run, in each of its forms.
func AllErrors(run *model.Run) []string {
	all := slices.Clone(run.Errors)
	for _, step := range run.Steps {
		for _, line := range step.Lines {
			all = append(all, Forms(line)...)
		}
	}
	return model.Set(all...)
}

var withoutQuotes = strings.NewReplacer(`"`, "", "'", "", "`", "")

// Mentions reports whether a line of an error has a known signature in it. Quotes and case vary between versions of a tool.
func Mentions(lines, signatures []string) bool {
	// A short signature could be part of anything.
	const minPart = 12
	plain := func(text string) string { return " " + strings.ToLower(withoutQuotes.Replace(text)) + " " }

	for _, signature := range signatures {
		part := plain(signature)
		for _, line := range lines {
			if line == signature || len(signature) >= minPart && len(line) >= len(part)-2 && strings.Contains(plain(line), part) {
				return true
			}
		}
	}
	return false
}

// MetMistake reports whether a run hit a lesson's error, or made a call that it warns of. One without steps may have.
func MetMistake(run *model.Run, l *model.Lesson) bool {
	meets := func(step model.Step) bool { return FailsWith(step, l.When.Errors) || Triggered(&step, l.When.Triggers) }
	did := func(action string) bool { return Did(run, action) }

	return len(run.Steps) == 0 || slices.ContainsFunc(run.Steps, meets) || slices.ContainsFunc(l.Avoid, did)
}
