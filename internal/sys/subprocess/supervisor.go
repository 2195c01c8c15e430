package subprocess

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// A supervisor is this program, started again under another name. It runs one command, and reads a pipe that only its parent
// can write to. That pipe closes when the parent cancels the command or dies, and the supervisor then ends all its descendants.
const (
	supervisorName = "nightlearn-supervisor"
	lifelineFD     = 3
	holdFD         = 4

	// grace lets a wrapper such as a container's client take down what it started elsewhere.
	grace = 2 * time.Second
	// The exit statuses that shells use for a command that could not start, and for one that a signal ended.
	cannotStart, signalled = 127, 128
)

// The check is in init so that any program that imports this package, a test too, can be its own supervisor.
func init() {
	if len(os.Args) > 1 && os.Args[0] == supervisorName {
		os.Exit(runSupervisor(os.Args[1:]))
	}
}

// supervise changes a command to run under a supervisor. Call release when it has ended.
func supervise(cmd *exec.Cmd, hold *os.File) (release func(), err error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	program := cmd.Path
	if !filepath.IsAbs(program) {
		program = filepath.Join(cmd.Dir, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		return nil, err
	}

	cmd.Path, err = ownProgram()
	if err != nil {
		return nil, err
	}
	listening, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}

	cmd.Args = append([]string{supervisorName}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{listening, hold}
	cmd.Cancel = lifeline.Close
	cmd.WaitDelay = 5 * grace

	return func() {
		// Nothing was written, so closing has nothing to report.
		_ = listening.Close()
		_ = lifeline.Close()
	}, nil
}

func runSupervisor(argv []string) (status int) {
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(holdFD)

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	// A complaint to a parent that has died must not end the supervisor.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		// Any end of the pipe, clean or not, means the same.
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		stop <- syscall.SIGHUP
	}()

	child := exec.Command(argv[0], argv[1:]...) //nolint:noctx // The lifeline ends it.
	child.Stdin = os.Stdin
	child.Stdout = os.Stdout
	child.Stderr = os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(adoptOrphans(), child.Start()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return cannotStart
	}

	statuses, allEnded := reap(child.Process.Pid)
	select {
	case status = <-statuses:
	case <-stop:
		status = signalled + int(syscall.SIGTERM)
	}

	if err := endDescendants(child.Process.Pid, allEnded); err != nil {
		fmt.Fprintln(os.Stderr, "some processes could not be ended:", err)
	}
	return status
}

// reap collects the supervisor's children. It sends the exit status of the given one, and closes allEnded when none is left.
func reap(pid int) (statuses <-chan int, allEnded <-chan struct{}) {
	status := make(chan int, 1)
	none := make(chan struct{})

	go func() {
		defer close(none)
		for {
			var ending syscall.WaitStatus
			ended, err := syscall.Wait4(-1, &ending, 0, nil)
			switch {
			case errors.Is(err, syscall.EINTR):
			case err != nil:
				return
			case ended == pid && ending.Signaled():
				status <- signalled + int(ending.Signal())
			case ended == pid:
				status <- ending.ExitStatus()
			}
		}
	}()
	return status, none
}

// endDescendants asks once, and then kills again and again, since a process may start another just before it is killed.
func endDescendants(group int, allEnded <-chan struct{}) error {
	const pause, rounds = 50 * time.Millisecond, 100

	err := signalDescendants(group, syscall.SIGTERM)
	wait := grace
	for range rounds {
		select {
		case <-allEnded:
			return kill(-group, syscall.SIGKILL)
		case <-time.After(wait):
		}

		err = signalDescendants(group, syscall.SIGKILL)
		wait = pause
	}

	return errors.Join(errors.New("they outlived SIGKILL"), err)
}

func signalDescendants(group int, signal syscall.Signal) error {
	pids, err := descendants(os.Getpid())
	for _, pid := range append(pids, -group) {
		err = errors.Join(err, kill(pid, signal))
	}
	return err
}
