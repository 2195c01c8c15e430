// Package outline reduces a run to what lists show: its task, its result, and the errors that it met.
package outline

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

const (
	maxTaskBytes = 240
	// maxStepsLost keeps a run that went on to other work from being charged to its last error.
	maxStepsLost = 10
)

// Of reduces runs to what lists need.
func Of(runs ...*model.Run) []model.Outline {
	outlines := make([]model.Outline, len(runs))
	for i, run := range runs {
		outlines[i] = outline(run)
	}
	return outlines
}

func outline(run *model.Run) model.Outline {
	o := model.Outline{Ordinal: run.Ordinal, Errors: errorsOf(run)}
	o.RunOutline = wire.RunOutline{
		ID: run.ID, Timestamp: run.Time, AgentType: run.Agent, TaskType: run.TaskType, ConversationID: run.Conversation,
		Task: model.Shorten(run.Text, maxTaskBytes), Outcome: Result(run), Steps: len(run.Steps), Tokens: run.Tokens,
	}
	if run.Task != "run:"+run.ID {
		o.TaskID = run.Task
	}

	refused := 0
	for _, step := range run.Steps {
		if step.Failed {
			o.FailedSteps++
		}
		if step.Refused {
			refused++
		}
	}
	o.Corrections = max(refused, len(run.Corrections))
	return o
}

// Result says how a run ended.
func Result(run *model.Run) wire.RunResult {
	switch {
	case run.Score == nil:
		return wire.RunUnknown
	case *run.Score >= 0.5:
		return wire.RunSucceeded
	default:
		return wire.RunFailed
	}
}

// ownFolder is where a tool adds the name of the folder that it ran in, which differs in each worktree, and a guess at the right file.
var ownFolder = lazyregexp.New(`(?:(directory is <path>)/\S*[^\s.]\.?)?(?: Did you mean .*\?)?$`)

// SignatureOf returns the line that a failed step's error is known by, or "" if none says what failed.
func SignatureOf(step model.Step) string {
	if len(step.Lines) == 0 || !step.Finding && step.Unexplained {
		return ""
	}
	return ownFolder.ReplaceAllString(step.Lines[0], "$1")
}

// isFinding reports whether a failure is about the code. So is that of a test or a linter whose output names no other cause.
func isFinding(step model.Step) bool {
	culprit := step.Culprit()
	checking := []model.Job{model.TestJob, model.LintJob, model.TypeCheckJob, model.FormatCheckJob, model.CheckJob}
	return step.Finding || culprit != nil && slices.Contains(checking, culprit.Job) && step.Absent == "" && !feature.NamesCause(step.Lines[0]) && !strings.Contains(step.Lines[0], "Error:")
}

func errorsOf(run *model.Run) []model.ErrorHit {
	if run.IsOwn() {
		return nil
	}

	var hits []model.ErrorHit
	for i, step := range run.Steps {
		signature := SignatureOf(step)
		if signature == "" {
			continue
		}

		at := slices.IndexFunc(hits, func(hit model.ErrorHit) bool { return hit.Signature == signature })
		if at < 0 {
			at = len(hits)
			hits = append(hits, model.ErrorHit{Ordinal: run.Ordinal, Signature: signature, FirstStep: i + 1, Finding: isFinding(step)})
			if culprit := step.Culprit(); culprit != nil {
				hits[at].Command = culprit.Head
			}
		}
		hits[at].Times++
		hits[at].StepsLost += stepsLost(run.Steps[i:])
	}

	// A run that only names its errors is taken to have lost a step to each.
	if len(run.Steps) == 0 {
		for _, signature := range run.Errors {
			hits = append(hits, model.ErrorHit{Ordinal: run.Ordinal, Signature: signature, Times: 1, StepsLost: 1})
		}
	}
	return hits
}

// stepsLost counts the first of the steps, which failed, and those after it until work goes on.
// It stops at the next failure, so that no step is charged to two errors.
func stepsLost(steps []model.Step) int {
	failed := steps[0].Culprit()
	goesOn := func(call model.Call) bool {
		return call.Result == model.CallWorked && (call.Role == model.Acting || failed == nil || call.Role == failed.Role)
	}

	lost := 1
	for _, step := range steps[1:min(len(steps), maxStepsLost)] {
		if step.Failed || slices.ContainsFunc(step.Calls, goesOn) {
			break
		}
		lost++
	}
	return lost
}
