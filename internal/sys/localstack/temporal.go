package localstack

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/enclosure"
)

// Temporal is a private Temporal server on loopback, with its Web UI.
type Temporal struct {
	Server
	Address string
	UI      string
	Program string
}

// TemporalOptions says how a Temporal server is reached.
type TemporalOptions struct {
	// Port and UIPort are picked freely if they are 0.
	Port, UIPort int
	// Keeper, if set, keeps the machine's other accounts out.
	Keeper enclosure.Keeper
}

// StartTemporal runs the server on its database under home.
func StartTemporal(ctx context.Context, home string, options TemporalOptions, progress io.Writer) (*Temporal, error) {
	port, err := FreePort(options.Port)
	if err != nil {
		return nil, fmt.Errorf("the port for Temporal is taken; choose another with --temporal-port: %w", err)
	}
	uiPort, err := FreePort(options.UIPort)
	if err != nil {
		return nil, fmt.Errorf("the port for the Temporal Web UI is taken; choose another with --ui-port: %w", err)
	}

	program, err := temporalFor(ctx, home, progress)
	if err != nil {
		return nil, err
	}

	t := &Temporal{Address: loopback(port), UI: "http://" + loopback(uiPort), Program: program}
	t.Server = Server{
		Name:  "Temporal",
		files: filepath.Join(home, "temporal"),
		command: func() (*exec.Cmd, error) {
			// The file is named from within home, since the server puts its path into a URI unescaped.
			cmd := t.Command(context.WithoutCancel(ctx), "server", "start-dev", "--ip", "127.0.0.1", "--port", strconv.Itoa(port),
				"--ui-port", strconv.Itoa(uiPort), "--db-filename", "temporal.db", "--log-level", "error",
				"--sqlite-pragma", "journal_mode=WAL",
				// Otherwise the server reports its version and its cluster's id to its makers every day.
				"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
				// The default of 20 polls a second makes each activity wait about 100 ms.
				"--dynamic-config-value", "history.transferProcessorMaxPollRPS=500")
			cmd.Dir = home
			withPrivateFiles(cmd)
			if options.Keeper != nil {
				options.Keeper.Enclose(cmd, port, uiPort)
			}
			return cmd, nil
		},
		ready: func(ctx context.Context) error {
			// Setting the retention, 24 hours by default, doubles as the health check.
			output, err := t.Command(ctx, "operator", "namespace", "update", "--namespace", "default", "--retention", "90d").CombinedOutput()
			if err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		},
	}
	return t, t.Start(ctx)
}

// Command runs the Temporal CLI against this server, whatever the user's own Temporal settings say.
func (t *Temporal) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.Program, args...)
	cmd.Env = append(model.Filter(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "TEMPORAL_") }),
		"TEMPORAL_ADDRESS="+t.Address, "TEMPORAL_CONFIG_FILE="+os.DevNull)
	return cmd
}

// withPrivateFiles makes a command create its files for their owner alone. Go can set a umask only for the whole process, so a shell does it.
func withPrivateFiles(cmd *exec.Cmd) {
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", `umask 077 && exec "$@"`, "sh"}, cmd.Args...)
}
