// Package usage works out where tokens and time went. A tool's result is charged for every request that carried it.
package usage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/run/typed"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// bytesPerToken is about right for source code and logs.
const bytesPerToken = 4

// Usage is one run, reduced to what it cost.
type Usage struct {
	RunID string `json:"-"`
	// Context is the conversation or the subagent whose requests carry its results. Task is shared by both.
	Task    string    `json:"task"`
	Context string    `json:"context,omitempty"`
	Agent   string    `json:"agent"`
	At      time.Time `json:"at"`
	Title   string    `json:"title,omitempty"`

	ByModel map[string]wire.TokenCounts `json:"byModel,omitempty"`
	Untyped int64                       `json:"untyped,omitempty"`
	// Requests are each a count of the steps before it, and the size of its prompt.
	Requests [][2]int64 `json:"requests,omitempty"`
	Results  []Result   `json:"results,omitempty"`
}

// Result is what one read of a file, or one command, gave back.
type Result struct {
	// Step counts from 0.
	Step   int   `json:"s,omitempty"`
	Tokens int64 `json:"t,omitempty"`
	// One of File and Command is set. A command is named by its program and subcommands.
	File    string `json:"f,omitempty"`
	Command string `json:"c,omitempty"`
	// Quiet is the flag with which the command printed less, and IsCut is set if its output was piped.
	Quiet string `json:"q,omitempty"`
	IsCut bool   `json:"p,omitempty"`
	// MayTakeValue is set if the word after a short Quiet flag may be its value.
	MayTakeValue bool `json:"v,omitempty"`
	// Milliseconds is 0 unless the call is known not to have waited for a person.
	Milliseconds int64 `json:"m,omitempty"`
	Failed       bool  `json:"x,omitempty"`
	TooLarge     bool  `json:"l,omitempty"`
}

var tooLarge = lazyregexp.New(`(?i)exceeds (?:the )?maximum allowed (?:tokens|size)|file (?:size exceeds|is too (?:large|big))`)

// Of returns a run's usage.
func Of(record *model.Record, t *trail.Trail) *Usage {
	u := &Usage{RunID: record.ID, Task: t.Task, Context: t.Conversation, Agent: record.Agent(), At: record.Timestamp, ByModel: record.Outcome.TokensByModel}
	if prompt, _ := record.Execution.Input["task"].(string); t.Conversation == t.Task || t.Conversation == "" {
		u.Title = typed.Title(prompt)
	}
	if len(u.ByModel) == 0 {
		u.Untyped = int64(*cmp.Or(record.Outcome.Tokens, new(0.0)))
	}
	for _, r := range record.Context.Requests {
		u.Requests = append(u.Requests, [2]int64{int64(r.AfterSteps), r.PromptTokens})
	}

	for i, step := range record.Steps {
		if step.ResultBytes == 0 && step.Duration == 0 || step.Result == wire.StepRefused || step.Result == wire.StepStopped {
			continue
		}

		result := resultOf(step, t)
		if result.Step = i; result.File != "" || result.Command != "" {
			u.Results = append(u.Results, result)
		}
	}
	return u
}

func resultOf(step wire.Step, t *trail.Trail) Result {
	r := Result{Tokens: step.ResultBytes / bytesPerToken, Failed: step.Error != ""}
	commands := feature.ScriptCommands(step)
	acting := model.Filter(commands, func(c feature.ScriptCommand) bool {
		program := toolchain.Of(c.Words[0])
		return program.Purpose != toolchain.Look && program.Purpose != toolchain.SetUp
	})

	// A script that does several things cannot be charged to any one of them.
	switch files := trail.FilesRead(step, commands, t.Dir); {
	case len(acting) == 1:
		words := acting[0].Words
		r.Command, r.IsCut = acting[0].Head, acting[0].Masked
		if at := slices.IndexFunc(words, func(word string) bool { return isQuietFlag(words[0], word) }); at >= 0 {
			r.Quiet = words[at]
			r.MayTakeValue = !strings.HasPrefix(r.Quiet, "--") && at+1 < len(words) && !strings.HasPrefix(words[at+1], "-")
		}
		if !step.MayIncludeWait && !slices.ContainsFunc(commands, waits) {
			r.Milliseconds = int64(step.Duration)
		}

	case len(acting) == 0 && len(files) == 1:
		if name, isInside := t.Name(files[0]); isInside {
			r.File, r.TooLarge = name, tooLarge.MatchString(step.Error)
		}
	}
	return r
}

// waits holds for a command whose time is that of something else.
func waits(c feature.ScriptCommand) bool {
	return c.Words[0] == "sleep" || slices.Contains(c.Words, "watch") || slices.Contains(c.Words, "--watch")
}

var quietens = lazyregexp.New(`^(?:-q+|--quiet|--silent|--reporter=(?:dot|line)|--tb=(?:short|line|no))$`)

func isQuietFlag(program, word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return quietens.MatchString(word) && (toolchain.Of(program).QuietFlags[name] || strings.HasPrefix(word, "--"))
}
