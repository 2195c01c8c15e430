package autostart

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// StartInBackground runs a service until the machine restarts. It outlives this process and its terminal.
// The channel tells of its end, if that comes while this process lasts.
func StartInBackground(s Service) (pid int, ended <-chan error, err error) {
	log, err := os.OpenFile(s.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return 0, nil, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	cmd := exec.Command(s.Command[0], s.Command[1:]...) //nolint:noctx // Nothing here may end it.
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), s.Env...)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}

	end := make(chan error, 1)
	go func() { end <- cmd.Wait() }()
	return cmd.Process.Pid, end, nil
}
