// Package subprocess runs a program that the worker's operator declared, within limits.
package subprocess

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/nightlearn/nightlearn/internal/model"
)

// maxOutput is how much of the end of each stream is kept.
const maxOutput = 1 << 20

// Command is an argv. No shell reads it.
type Command struct {
	Argv    []string
	Dir     string
	Env     []string
	Stdin   string
	Timeout time.Duration
}

// Result is how a command that could be started ended.
type Result struct {
	ExitCode       int
	TimedOut       bool
	Stdout, Stderr string
}

// OK reports whether the command exited with 0.
func (r Result) OK() bool { return r.ExitCode == 0 && !r.TimedOut }

// Run waits for the command, and then kills whatever is left of its process group.
// The error is for a command that could not start, or a context that ended.
func (c Command) Run(ctx context.Context) (Result, error) {
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var stdout, stderr tail
	cmd := exec.CommandContext(limited, c.Argv[0], c.Argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, &stdout, &stderr, 500*time.Millisecond
	// The worker's own credentials are not the command's business.
	cmd.Env = append(model.Filter(os.Environ(), func(v string) bool {
		return !strings.HasPrefix(v, "NIGHTLEARN_") && !strings.HasPrefix(v, "TEMPORAL_")
	}), c.Env...)
	cmd.Stdin = strings.NewReader(c.Stdin)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
			return err
		}
		return nil
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Result{}, fmt.Errorf("start %s: %w", c.Argv[0], err)
	}
	result := Result{ExitCode: cmd.ProcessState.ExitCode(), TimedOut: limited.Err() != nil, Stdout: string(stdout), Stderr: string(stderr)}
	return result, errors.Join(cmd.Cancel(), ctx.Err())
}

type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxOutput):]
	return len(p), nil
}
