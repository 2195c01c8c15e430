// Package runtest writes runs briefly, for the tests of the learning algorithms.
package runtest

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Step reads a step from one line. It is a shell command, or a tool's name followed by a JSON object, and then perhaps
// " !! " and its error, " => " and its output, or " ?? " and what the user said when refusing it.
func Step(line string) wire.Step {
	var step wire.Step
	if call, failure, found := strings.Cut(line, " !! "); found {
		line, step.Error = call, failure
	}
	if call, output, found := strings.Cut(line, " => "); found {
		line, step.Output = call, output
	}
	if call, remark, found := strings.Cut(line, " ?? "); found {
		line = call
		step.Result = wire.StepRefused
		step.Correction = remark
	}

	var arguments map[string]any
	if tool, rest, _ := strings.Cut(line, " "); json.Unmarshal([]byte(rest), &arguments) == nil {
		step.Action = tool
		step.Input = arguments
	} else {
		step.Action = "shell"
		step.Input = line
	}
	return step
}

// Experience is the nth run of an agent in /home/dev/app.
func Experience(n int, lines ...string) *model.Record {
	e := &model.Record{ID: fmt.Sprint("run-", n), AgentType: "coder", Timestamp: time.Unix(int64(n), 0)}
	e.Context.WorkingDir = "/home/dev/app"
	for _, line := range lines {
		e.Steps = append(e.Steps, Step(line))
	}
	return e
}

// History derives a run from each list of steps, the oldest first.
func History(runs ...[]string) mining.History {
	var derived []*model.Run
	for n, lines := range runs {
		derived = append(derived, feature.Derive(Experience(n, lines...)))
	}
	return mining.NewHistory(derived)
}

// Repeat returns the steps of n runs. In each, # stands for the run's number, and § for a letter of its own.
func Repeat(n int, lines ...string) [][]string {
	runs := make([][]string, n)
	for i := range runs {
		own := strings.NewReplacer("#", fmt.Sprint(i), "§", string(rune('a'+i%26)))
		for _, line := range lines {
			runs[i] = append(runs[i], own.Replace(line))
		}
	}
	return runs
}
