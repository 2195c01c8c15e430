package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/sys/autostart"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	startLimit = 3 * time.Minute
	stopLimit  = time.Minute
)

// inherited are the variables by which a service finds the same programs and caches as the shell that installed it.
var inherited = []string{
	"PATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
	"HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "MAMBA_EXE", "CONDA_EXE",
}

// Daemon is `up`, kept running for one user.
type Daemon struct {
	Program, Home, ConfigFile string
	Settings                  config.Config
	// URL is where it is to answer. Prepare takes it from the settings if it is empty.
	URL      string
	Progress io.Writer

	service autostart.Service
	// manager is nil on a machine that has none.
	manager *autostart.Manager
}

// Prepare works out the service, and finds its manager.
func (d *Daemon) Prepare(ctx context.Context, userHome string) error {
	// Free ports keep it out of the way of a Temporal that the user runs for other work.
	d.service.Command = []string{d.Program, "up", "--home", d.Home, "--temporal-port", "0", "--ui-port", "0"}
	d.service.Log = filepath.Join(d.Home, "up.log")
	if d.ConfigFile != "" {
		d.service.Command = append(d.service.Command, "--config", d.ConfigFile)
	}

	if d.URL != "" {
		address, err := url.Parse(d.URL)
		if err != nil {
			return fmt.Errorf("the server's URL: %w", err)
		}
		d.service.Command = append(d.service.Command, "--listen", address.Host)
	}
	d.URL = cmp.Or(d.URL, "http://"+d.Settings.Server.Listen)

	// Secrets stay out of the service's file. They belong in the settings file.
	ofAgents := slices.Concat(agents.Each(func(a *agent.Agent) []string { return a.Variables })...)
	for _, name := range slices.Concat(inherited, ofAgents, d.Settings.PlainVariables()) {
		if value := os.Getenv(name); value != "" {
			d.service.Env = append(d.service.Env, name+"="+value)
		}
	}

	if manager, found := autostart.Find(ctx, userHome); found {
		d.manager = manager
	}
	return nil
}

// IsElsewhere reports whether the URL names a server that this user does not run: on another machine, or on other data.
func (d *Daemon) IsElsewhere(ctx context.Context) bool {
	address, err := url.Parse(d.URL)
	isLocal := err == nil && slices.Contains([]string{"127.0.0.1", "localhost", "::1", "0.0.0.0", "::", ""}, address.Hostname())

	_, errOurs := localstack.ReadAddresses(d.Home)
	return !isLocal || errOurs != nil && d.isReady(ctx)
}

func (d *Daemon) isReady(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	return client.New(d.URL, "").Ready(ctx) == nil
}

// InstallPlan completes the sentence "It will …".
func (d *Daemon) InstallPlan() string {
	if d.manager == nil {
		return "start Nightlearn in the background until the next reboot, since this session has no systemd."
	}
	return fmt.Sprintf("start Nightlearn now and at each login, under %s (%s).", d.manager.Name, d.manager.File)
}

// Definition returns the file that Install would write. Without a manager it is systemd's, for a user who has one elsewhere.
func (d *Daemon) Definition() string {
	return cmp.Or(d.manager, autostart.Systemd("")).Describe(d.service)
}

// Install returns once the server is ready, and says how things now stand.
func (d *Daemon) Install(ctx context.Context) (string, error) {
	if d.IsElsewhere(ctx) {
		return "", fmt.Errorf("%s is another machine's, or a server with other data than %s answers there; name another with --url", d.URL, d.Home)
	}
	if err := errors.Join(os.MkdirAll(d.Home, 0o700), InstallPrograms(ctx, d.Settings, d.Progress)); err != nil {
		return "", err
	}
	if err := d.stopInBackground(ctx); err != nil {
		return "", err
	}

	inUse, err := localstack.IsInUse(d.Home)
	if err != nil {
		return "", err
	}
	isRunByHand := inUse && (d.manager == nil || !d.manager.IsRunning(ctx))

	switch {
	case d.manager == nil && isRunByHand:
		return "Your own `nightlearn up` is running, and this session has no systemd to take over from it.", nil
	case d.manager == nil:
		return fmt.Sprintf("Nightlearn is running at %s. This session has no systemd, so run `nightlearn service install` again after a reboot.", d.URL), d.startInBackground(ctx)
	case isRunByHand:
		return "Your own `nightlearn up` is running. The service takes over at the next login.", d.manager.Install(ctx, d.service, false)
	}

	if err := d.manager.Install(ctx, d.service, true); err != nil {
		return "", err
	}
	return fmt.Sprintf("Nightlearn is running at %s, and %s starts it at each login.", d.URL, d.manager.Name), d.awaitStart(ctx, nil)
}

func (d *Daemon) pidFile() string { return filepath.Join(d.Home, "background.pid") }

func (d *Daemon) startInBackground(ctx context.Context) error {
	pid, ended, err := autostart.StartInBackground(d.service)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(d.pidFile(), []byte(strconv.Itoa(pid)), 0o600), d.awaitStart(ctx, ended))
}

func (d *Daemon) awaitStart(ctx context.Context, ended <-chan error) error {
	for deadline := time.After(startLimit); ; {
		if _, err := localstack.ReadAddresses(d.Home); err == nil {
			return nil
		}

		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		case err := <-ended:
			return fmt.Errorf("the server ended as it started (%w); %s says why", err, d.logs())
		case <-deadline:
			return fmt.Errorf("the server is not ready after %s; %s says why", startLimit, d.logs())
		}
	}
}

func (d *Daemon) logs() string {
	if d.manager == nil {
		return d.service.Log
	}
	return cmp.Or(d.manager.Logs, d.service.Log)
}

// backgroundPID returns the process that Install started without a manager, or 0. After a reboot that number is someone else's.
func (d *Daemon) backgroundPID() int {
	noted, errNote := os.ReadFile(d.pidFile())
	running, errRunning := localstack.ReadAddresses(d.Home)
	if errNote != nil || errRunning != nil || strings.TrimSpace(string(noted)) != strconv.Itoa(running.PID) {
		return 0
	}
	return running.PID
}

func (d *Daemon) stopInBackground(ctx context.Context) error {
	if pid := d.backgroundPID(); pid != 0 {
		if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
			return fmt.Errorf("stop process %d: %w", pid, err)
		}
		if err := d.awaitStop(ctx); err != nil {
			return err
		}
	}
	return os.RemoveAll(d.pidFile())
}

func (d *Daemon) awaitStop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()

	for {
		if inUse, err := localstack.IsInUse(d.Home); err != nil || !inUse {
			return err
		}
		if err := throttle.Sleep(ctx, 100*time.Millisecond); err != nil {
			return fmt.Errorf("wait for the server to stop: %w", err)
		}
	}
}

func (d *Daemon) isInstalled() bool { return d.manager != nil && d.manager.IsInstalled() }

// UninstallPlan completes the sentence "It will …".
func (d *Daemon) UninstallPlan() string {
	switch {
	case d.isInstalled():
		return "stop the service, and delete " + d.manager.File + "."
	case d.backgroundPID() != 0:
		return "stop the server that runs in the background."
	default:
		return "stop no service, since none is installed."
	}
}

// Uninstall stops what Install started, and says how things now stand. An `up` that the user runs by hand is left alone.
func (d *Daemon) Uninstall(ctx context.Context) (string, error) {
	if !d.isInstalled() && d.backgroundPID() == 0 {
		return "No service is installed.", nil
	}

	if d.isInstalled() {
		wasRunning := d.manager.IsRunning(ctx)
		if err := d.manager.Uninstall(ctx); err != nil {
			return "", err
		}
		if wasRunning {
			if err := d.awaitStop(ctx); err != nil {
				return "", err
			}
		}
	}
	return "The service is stopped, and will not start again.", d.stopInBackground(ctx)
}

// DaemonStatus is what `service status` prints.
type DaemonStatus struct {
	Installed bool   `json:"installed"`
	Manager   string `json:"manager,omitempty"`
	File      string `json:"file,omitempty"`
	Ready     bool   `json:"ready"`
	URL       string `json:"url"`
	Logs      string `json:"logs"`
}

// Status says whether the service is installed, and whether a server is ready.
func (d *Daemon) Status(ctx context.Context) DaemonStatus {
	if running, err := localstack.ReadAddresses(d.Home); err == nil {
		d.URL = running.URL
	}

	status := DaemonStatus{Installed: d.isInstalled(), Ready: d.isReady(ctx), URL: d.URL, Logs: d.logs()}
	if status.Installed {
		status.Manager = d.manager.Name
		status.File = d.manager.File
	}
	return status
}
