package localstack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	startLimit = 2 * time.Minute
	stopLimit  = 15 * time.Second
	pollEvery  = 25 * time.Millisecond
)

// Server is a child process that can be started again on the same data and port.
type Server struct {
	Name string
	// files is the path, less its extension, of the log and the pid file.
	files   string
	command func() (*exec.Cmd, error)
	ready   func(context.Context) error

	pid    int
	exited chan struct{}
}

// Start runs the server and waits until it answers.
func (s *Server) Start(ctx context.Context) error {
	if err := s.stopOrphan(ctx); err != nil {
		return fmt.Errorf("stop the %s left by an earlier run: %w", s.Name, err)
	}
	if err := s.spawn(ctx); err != nil {
		return fmt.Errorf("start %s: %w", s.Name, err)
	}

	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for {
		err := s.ready(ctx)
		if err == nil {
			return nil
		}

		select {
		case <-s.exited:
			// After a crash, PostgreSQL refuses to start until the last of its old processes has noticed.
			if log := s.logTail(); !strings.Contains(log[max(0, len(log)-500):], "is still in use") {
				return fmt.Errorf("%s exited while starting; the end of %s.log:\n%s", s.Name, s.files, log)
			}
			if err := errors.Join(throttle.Sleep(ctx, 10*pollEvery), s.spawn(ctx)); err != nil {
				return fmt.Errorf("start %s: %w", s.Name, err)
			}
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("%s did not become ready: %w", s.Name, err), s.Stop())
		case <-time.After(pollEvery):
		}
	}
}

func (s *Server) spawn(ctx context.Context) error {
	cmd, err := s.command()
	if err != nil {
		return err
	}

	log, err := os.OpenFile(s.files+".log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}

	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}

	// In its own group the child misses the terminal's Ctrl-C, and is stopped in order instead.
	cmd.SysProcAttr.Setpgid = true
	dieWithParent(cmd.SysProcAttr)

	started := make(chan error)
	exited := make(chan struct{})
	go func() {
		// The parent-death signal is tied to the thread that forked.
		runtime.LockOSThread()
		defer close(exited)
		defer log.Close()
		err := cmd.Start()
		started <- err
		if err == nil {
			fmt.Fprintln(log, s.Name, "ended; error:", cmd.Wait())
		}
	}()

	if err := <-started; err != nil {
		return err
	}
	s.pid = cmd.Process.Pid
	s.exited = exited
	return os.WriteFile(s.files+".pid", fmt.Appendf(nil, "%d %s", s.pid, birth(ctx, s.pid)), 0o600)
}

// Exited is closed when the process has ended.
func (s *Server) Exited() <-chan struct{} { return s.exited }

// Stop shuts the server down, by force if it takes too long.
func (s *Server) Stop() error {
	if err := s.interrupt(); err != nil {
		return err
	}
	select {
	case <-s.exited:
		return nil
	case <-time.After(stopLimit):
		return s.Kill()
	}
}

// Kill ends the server and its children as a crash would.
func (s *Server) Kill() error {
	// PostgreSQL's children leave its process group, so they are found one by one.
	pids := []int{-s.pid}
	all, err := process.Processes()
	for _, p := range all {
		if parent, err := p.Ppid(); err == nil && int(parent) == s.pid {
			pids = append(pids, int(p.Pid))
		}
	}

	for _, pid := range pids {
		err = errors.Join(err, ignoreGone(syscall.Kill(pid, syscall.SIGKILL)))
	}
	<-s.exited
	return err
}

func (s *Server) interrupt() error {
	select {
	case <-s.exited:
		return nil
	default:
		return ignoreGone(syscall.Kill(s.pid, syscall.SIGINT))
	}
}

func ignoreGone(err error) error {
	if errors.Is(err, syscall.ESRCH) {
		return nil
	}
	return err
}

// stopOrphan ends the server that a killed parent left behind. The birth time guards against a reused pid.
func (s *Server) stopOrphan(ctx context.Context) error {
	record, err := os.ReadFile(s.files + ".pid")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}

	number, born, _ := strings.Cut(string(record), " ")
	pid, err := strconv.Atoi(number)
	if err != nil || born == "" {
		return nil //nolint:nilerr // A record cut off by a crash names no process.
	}

	for start := time.Now(); birth(ctx, pid) == born; {
		signal := syscall.SIGINT
		if time.Since(start) > stopLimit {
			signal = syscall.SIGKILL
		}
		if err := errors.Join(ignoreGone(syscall.Kill(pid, signal)), throttle.Sleep(ctx, 10*pollEvery)); err != nil {
			return err
		}
	}

	return nil
}

// birth returns when a live process started, and "" for one that is gone or a zombie.
func birth(ctx context.Context, pid int) string {
	p := process.Process{Pid: int32(pid)}
	status, errStatus := p.StatusWithContext(ctx)
	created, errCreated := p.CreateTimeWithContext(ctx)
	if errStatus != nil || errCreated != nil || slices.Contains(status, process.Zombie) {
		return ""
	}
	return strconv.FormatInt(created, 10)
}

func (s *Server) logTail() string {
	log, err := os.ReadFile(s.files + ".log")
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-1500):])
}

// FreePort returns the loopback port if it is free, or any free one for 0.
func FreePort(port int) (int, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", loopback(port))
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
