package transcript

import (
	"cmp"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// StepOf makes a step of a tool call that was seen whole, and keeps as little of it as a step from a log has.
// The output of a call that failed is its error.
func StepOf(tool string, input any, output string, failed bool) wire.Step {
	step := wire.Step{Action: tool, Input: Brief(tool, input), AddedLines: capture.AddedLines(tool, input), ResultBytes: int64(len(output))}
	if failed {
		step.Error = strings.Clone(Clip(capture.WithoutSource(tool, cmp.Or(strings.TrimSpace(output), "failed"))))
	} else {
		Succeed(&step, output)
	}
	return step
}

// Succeed notes in a step that its call was reported as a success, and keeps what is stored of the output.
// That output may still show a failure, as it does behind a pipe. feature.Judged reads it when the step is used.
func Succeed(step *wire.Step, output string) {
	kept := capture.KeptOutput(*step, output)

	if _, isCommand := capture.CommandOf(*step); isCommand {
		step.Result = wire.StepExitedZero
		step.Output = kept
	} else if kept != "" {
		step.Output = kept
	}
}
