// Package headless runs a headless coding agent on a prompt, within limits, and reads what it did.
package headless

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

// Job is one run.
type Job struct {
	Folder *scratch.Folder
	// Dir is where in the folder the agent starts; empty means its Work.
	Dir    string
	Prompt string
	// Variables are added to the environment.
	Variables []string
	// Progress, if set, is told how many tokens the run has used whenever that grows.
	Progress func(tokens int64)
}

// Ending says why a run was over.
type Ending string

// The endings.
const (
	// Finished is an agent that stopped by itself, whether or not it did the task.
	Finished    Ending = "finished"
	OutOfTime   Ending = "out of time"
	OutOfTokens Ending = "out of tokens"
	// Broken is an agent that could not work, as when it is not logged in. That says nothing about the task.
	Broken Ending = "broken"
)

// Result is what a run did.
type Result struct {
	Ending   Ending `json:"ending"`
	ExitCode int    `json:"exitCode"`
	// Problem says what was wrong with a broken run.
	Problem string `json:"problem,omitempty"`
	// Reply is the agent's last word.
	Reply string      `json:"reply,omitempty"`
	Steps []wire.Step `json:"steps,omitempty"`

	// Tokens is 0 if nothing is known of them. Estimated marks a count that the agent did not give itself.
	Tokens    int64         `json:"tokens"`
	Estimated bool          `json:"estimated,omitempty"`
	CostUSD   *float64      `json:"costUsd,omitempty"`
	Duration  time.Duration `json:"duration"`
}

// WasCutOff reports whether the run was ended at one of its limits.
func (r Result) WasCutOff() bool { return r.Ending == OutOfTime || r.Ending == OutOfTokens }

// Agent is a program to run, with its limits.
type Agent struct {
	// Type is the agent type of its runs.
	Type    string
	Argv    []string
	Timeout time.Duration
	// MaxTokens is 0 for no limit.
	MaxTokens int64
	// Price is in dollars for a million tokens, or 0.
	Price float64

	preset *Preset
	// program is the start of a preset's Argv.
	program []string
}

// New returns the agent that the settings describe. The preset is nil for a command that is no known coding agent.
func New(settings config.Runner, preset *Preset) Agent {
	agent := Agent{
		Type: cmp.Or(settings.Agent, "runner"), Argv: settings.Command,
		Timeout: settings.Timeout, MaxTokens: settings.TokenLimit(), Price: settings.Price,
		preset: preset,
	}
	if agent.preset != nil {
		agent.program = settings.Command
		if len(agent.program) == 0 {
			agent.program = []string{agent.preset.Program}
		}
		agent.Argv = agent.preset.argv(agent.program, settings)
	}

	agent.Argv = slices.Concat(agent.Argv, settings.Args)
	return agent
}

// IsPreset reports whether the agent is one of the known ones, whose tokens can be estimated when it does not count them.
func (a Agent) IsPreset() bool { return a.preset != nil }

var errOutOfTokens = errors.New("out of tokens")

// Run runs the agent to its end, or to a limit. The error is for a context that ended; the result then has the tokens used so far.
func (a Agent) Run(ctx context.Context, job Job) (Result, error) {
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	events := newStream(a.preset, len(job.Prompt), func(tokens int64) {
		if job.Progress != nil {
			job.Progress(tokens)
		}
		if a.MaxTokens > 0 && tokens > a.MaxTokens {
			stop(errOutOfTokens)
		}
	})

	command := a.command(job, events)
	if err := a.withoutServers(ctx, job, &command); err != nil {
		return Result{Ending: Broken, Problem: err.Error()}, ctx.Err()
	}

	began := time.Now()
	exit, err := job.Folder.Run(limited, command)
	result := events.result()
	result.ExitCode = exit.ExitCode
	result.Duration = time.Since(began)
	if result.CostUSD == nil && a.Price > 0 && result.Tokens > 0 {
		result.CostUSD = new(a.Price * float64(result.Tokens) / 1e6)
	}

	switch {
	case ctx.Err() != nil:
		return result, ctx.Err()
	case errors.Is(context.Cause(limited), errOutOfTokens):
		result.Ending = OutOfTokens
	case err != nil:
		result.Ending = Broken
		result.Problem = err.Error()
	case exit.TimedOut:
		result.Ending = OutOfTime
	case a.isBrokenBy(exit.ExitCode):
		result.Ending = Broken
		result.Problem = a.problem(exit, result)
	default:
		result.Ending = Finished
		result.Problem = ""
	}

	return result, nil
}

// command marks the run as Nightlearn's own. The variable silences the agent's hooks, and the mark keeps its transcript from
// being imported, so that the run is captured once.
func (a Agent) command(job Job, events *Stream) subprocess.Command {
	prompt := model.OwnRunMark + "\n" + job.Prompt

	argv := slices.Clone(a.Argv)
	for i, word := range argv {
		if word == "{prompt}" {
			argv[i] = prompt
		}
	}

	// Some agents believe PWD sooner than the folder that they were started in.
	dir := cmp.Or(job.Dir, job.Folder.Work)
	return subprocess.Command{
		Argv: argv, Dir: dir, Stdin: prompt, Timeout: a.Timeout, Watch: events,
		Env: append([]string{model.OwnRunVariable + "=1", "PWD=" + dir, "TMPDIR=" + job.Folder.Temp}, job.Variables...),
	}
}

// isBrokenBy reads an exit status. The known agents exit with 0 even when they give up, and any other command may then exit with 1.
func (a Agent) isBrokenBy(status int) bool {
	return status != 0 && (a.IsPreset() || status != 1)
}

func (a Agent) problem(exit subprocess.Result, result Result) string {
	problem := fmt.Sprintf("%s exited with %d", a.Argv[0], exit.ExitCode)
	if cause := cmp.Or(result.Problem, strings.TrimSpace(exit.Stderr), result.Reply); cause != "" {
		problem += ": " + transcript.Abridge(cause)
	}
	return problem
}
