package llm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

// command is a program that reads a prompt on its standard input and prints the reply, such as the user's own coding agent.
type command struct {
	argv    []string
	timeout time.Duration
}

func (c command) complete(ctx context.Context, q question) (reply answer, err error) {
	// An empty folder gives an agent no project to read or change.
	dir, err := os.MkdirTemp("", "nightlearn-model-")
	if err != nil {
		return reply, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	// The variable silences the agent's hooks, and the mark keeps its transcript from being imported as work.
	result, err := subprocess.Command{
		Argv: c.argv, Dir: dir, Timeout: c.timeout,
		Env:   []string{model.OwnRunVariable + "=1"},
		Stdin: model.OwnRunMark + " Use no tools.\n" + q.instruction + "\n\nThe user's message:\n" + q.data,
	}.Run(ctx)

	switch {
	case err != nil:
		return reply, err
	case result.TimedOut:
		return reply, fmt.Errorf("%s did not answer within %v", c.argv[0], c.timeout)
	case !result.OK():
		return reply, fmt.Errorf("%s exited with %d: %q", c.argv[0], result.ExitCode, model.Shorten(strings.TrimSpace(result.Stderr), 200))
	default:
		return answer{text: result.Stdout}, nil
	}
}
