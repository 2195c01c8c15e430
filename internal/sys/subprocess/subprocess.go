// Package subprocess runs a program that the worker's operator declared, within limits.
package subprocess

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	// Watch, if set, is also given the standard output as it comes.
	Watch io.Writer
	// Supervised ends all the processes that the command starts, even those that leave its group, and even if this process is killed.
	Supervised bool
	// Hold is kept open by a supervised command's supervisor until those processes have ended.
	Hold *os.File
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
	cmd.Dir = c.Dir
	cmd.Env = append(inheritedVariables(), c.Env...)
	cmd.Stdin = strings.NewReader(c.Stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if c.Watch != nil {
		cmd.Stdout = io.MultiWriter(&stdout, c.Watch)
	}

	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = 500 * time.Millisecond
	cmd.Cancel = func() error { return kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if c.Supervised {
		release, err := supervise(cmd, c.Hold)
		if err != nil {
			return Result{}, fmt.Errorf("start %s: %w", c.Argv[0], err)
		}
		defer release()
	}

	if err := cmd.Run(); cmd.ProcessState == nil {
		return Result{}, fmt.Errorf("start %s: %w", c.Argv[0], err)
	}
	result := Result{ExitCode: cmd.ProcessState.ExitCode(), TimedOut: limited.Err() != nil, Stdout: string(stdout), Stderr: string(stderr)}
	return result, errors.Join(kill(-cmd.Process.Pid, syscall.SIGKILL), ctx.Err())
}

// inheritedVariables leaves out the worker's own credentials, which are not a command's business.
func inheritedVariables() []string {
	return model.Filter(os.Environ(), func(variable string) bool {
		return !strings.HasPrefix(variable, "NIGHTLEARN_") && !strings.HasPrefix(variable, "TEMPORAL_")
	})
}

// kill signals a process or, given a negative id, a group. It is no error if that has ended.
func kill(pid int, signal syscall.Signal) error {
	if err := syscall.Kill(pid, signal); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxOutput):]
	return len(p), nil
}
