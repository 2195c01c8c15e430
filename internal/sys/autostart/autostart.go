// Package autostart keeps a program running for one user: under systemd, under launchd, or failing both in the background.
package autostart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// unloadLimit is longer than the minute after which launchd kills the service.
	unloadLimit = 90 * time.Second
	unloadPoll  = 100 * time.Millisecond
)

// Service is the program to keep running.
type Service struct {
	Command []string
	// Env holds NAME=value pairs.
	Env []string
	// Log gets its output where the manager keeps no log of its own.
	Log string
}

// Manager is a system's way of starting a user's services.
type Manager struct {
	Name string
	// File describes the service to the manager.
	File string
	// Logs tells the user where to find the service's output.
	Logs string

	describe func(Service) string
	// The commands are run in order. Start also replaces a service that is running.
	enable, start, stop, forget [][]string
	isLoaded, isRunning         func(ctx context.Context) bool
}

// Find returns the manager that this user has, if any. A container or a remote shell may have none.
func Find(ctx context.Context, userHome string) (*Manager, bool) {
	if runtime.GOOS == "darwin" {
		return Launchd(userHome, os.Getuid()), true
	}
	return Systemd(userHome), succeeds(ctx, "systemctl", "--user", "show-environment")
}

// Describe returns the content of the manager's file.
func (m *Manager) Describe(s Service) string { return m.describe(s) }

// Install makes the service start at each login, and also now if asked.
func (m *Manager) Install(ctx context.Context, s Service, startNow bool) error {
	if err := os.MkdirAll(filepath.Dir(m.File), 0o755); err != nil {
		return err
	}
	if err := atomicfile.Write(m.File, 0o600, []byte(m.describe(s))); err != nil {
		return err
	}

	if err := runAll(ctx, m.enable); err != nil || !startNow {
		return err
	}
	if m.isLoaded != nil && m.isLoaded(ctx) {
		if err := m.unload(ctx); err != nil {
			return err
		}
	}
	return runAll(ctx, m.start)
}

// unload waits until the service has ended. Launchd answers before that, and refuses to load a service that is still ending.
func (m *Manager) unload(ctx context.Context) error {
	if err := runAll(ctx, m.stop); err != nil {
		return err
	}

	for deadline := time.Now().Add(unloadLimit); m.isLoaded(ctx); {
		if time.Now().After(deadline) {
			return fmt.Errorf("%s has not stopped the service after %s", m.Name, unloadLimit)
		}
		if err := throttle.Sleep(ctx, unloadPoll); err != nil {
			return fmt.Errorf("wait for %s to stop the service: %w", m.Name, err)
		}
	}
	return nil
}

// IsInstalled reports whether the manager has a file for the service.
func (m *Manager) IsInstalled() bool {
	_, err := os.Stat(m.File)
	return err == nil
}

// IsRunning asks the manager.
func (m *Manager) IsRunning(ctx context.Context) bool { return m.isRunning(ctx) }

// Uninstall stops the service and removes its file.
func (m *Manager) Uninstall(ctx context.Context) error {
	if m.isLoaded == nil || m.isLoaded(ctx) {
		if err := runAll(ctx, m.stop); err != nil {
			return err
		}
	}

	if err := os.Remove(m.File); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return runAll(ctx, m.forget)
}

func runAll(ctx context.Context, commands [][]string) error {
	for _, command := range commands {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, strings.TrimSpace(string(output)))
		}
	}
	return nil
}

func succeeds(ctx context.Context, command ...string) bool {
	return runAll(ctx, [][]string{command}) == nil
}
