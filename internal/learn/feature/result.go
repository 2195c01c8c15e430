package feature

import (
	"strings"

	"github.com/nightlearn/nightlearn/client"
)

// Settle reads the output of a call that was reported as a success, and notes in the step what really happened.
// It sets Error if the output shows a failure, and Result if the call's exit code says nothing. It keeps no other output.
func Settle(step *client.Step, output string) {
	if _, isScript := mainArgument(step.Input); !isScript && !shellTool.MatchString(step.Action) {
		return
	}

	if excerpt := Excerpt(output); excerpt != "" {
		step.Error = excerpt
	}
}

// Excerpt returns the lines of an output that Settle needs, which for most outputs is none.
func Excerpt(output string) string {
	var kept []string
	for _, line := range tellingLines(output) {
		if thrown.MatchString(line) {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}
