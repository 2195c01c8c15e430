package importer

import (
	"cmp"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
)

// atifOutputEdge is how much is held of each end of an action's output.
const atifOutputEdge = 4000

// atifAction is a tool call of ATIF's version 2, with its result.
type atifAction struct {
	ID        string `json:"action_id"`
	Type      string
	Name      string
	Arguments any
	Output    *atifText
	Errored   *bool
	Detached  bool `json:"task_detached"`
	Approval  *struct{ Decision, Authority, Reason string }
	Canonical struct {
		Shell struct {
			ExitCode *int64 `json:"exit_code"`
		} `json:"shell_command"`
	}
	Start atifTime `json:"start_time"`
	End   atifTime `json:"end_time"`

	added       []wire.Addition
	outputBytes int
}

// update takes in what a row says of the action. An events document tells of its call and of its result apart.
func (a *atifAction) update(next atifAction) {
	a.Type = cmp.Or(next.Type, a.Type)
	a.Name = cmp.Or(next.Name, a.Name)
	a.Errored = cmp.Or(next.Errored, a.Errored)
	a.Detached = cmp.Or(next.Detached, a.Detached)
	a.Approval = cmp.Or(next.Approval, a.Approval)
	a.Canonical.Shell.ExitCode = cmp.Or(next.Canonical.Shell.ExitCode, a.Canonical.Shell.ExitCode)
	a.Start = cmp.Or(a.Start, next.Start)
	a.End = cmp.Or(next.End, a.End)

	if next.Arguments != nil {
		a.added = capture.AddedLines(a.Name, next.Arguments)
		a.Arguments = atifArguments(next.Arguments)
	}
	if next.Output != nil {
		a.outputBytes += len(next.output())
		output := a.output() + next.output()
		if len(output) > 2*atifOutputEdge {
			output = redact.Shorten(output, atifOutputEdge) + "\n" + redact.Tail(output, atifOutputEdge)
		}
		a.Output = new(atifText(output))
	}
}

func (a *atifAction) output() string {
	if a.Output == nil {
		return ""
	}
	return string(*a.Output)
}

func (a *atifAction) step() wire.Step {
	step := wire.Step{Action: a.Name, Input: a.Arguments, AddedLines: a.added}

	result := resultIn(a.output())
	result.failed = a.Errored
	result.exitCode = cmp.Or(a.Canonical.Shell.ExitCode, result.exitCode)
	isSeen := a.Output != nil || result.failed != nil || result.exitCode != nil

	switch {
	case a.Approval != nil && a.Approval.Decision != "approved":
		step.Result = wire.StepRefused
		if a.Approval.Authority == "user" {
			step.Correction = redact.Shorten(a.Approval.Reason, maxATIFArgument)
		}
	case !isSeen, a.Detached && (a.Errored == nil || !*a.Errored):
		step.Result = wire.StepUnknown
	default:
		result.settle(&step)
		step.ResultBytes = int64(a.outputBytes)

		if !a.Start.IsZero() && a.End.After(a.Start.Time) {
			step.Duration = float64(a.End.Sub(a.Start.Time).Milliseconds())
			step.MayIncludeWait = a.Approval != nil && a.Approval.Authority == "user"
		}
	}

	return step
}
