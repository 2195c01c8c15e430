package transcript

import (
	"cmp"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
)

// StepOf makes a step of a tool call that was seen whole, and keeps as little of it as a step from a log has.
// The output of a call that failed is its error.
func StepOf(tool string, input any, output string, failed bool) client.Step {
	step := client.Step{Action: tool, Input: brief(tool, input)}
	if failed {
		step.Error = cmp.Or(strings.TrimSpace(output), "failed")
	} else {
		feature.Settle(&step, output)
	}

	step.Error = strings.Clone(Clip(capture.WithoutSource(tool, step.Error)))
	return step
}
