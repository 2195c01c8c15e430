package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/app"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/httpapi"
	"github.com/nightlearn/nightlearn/internal/sys/enclosure"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

const (
	homeHelp   = "where the data lasts (default $NIGHTLEARN_HOME, else ~/.nightlearn)"
	listenHelp = "the API's HOST:PORT (default server.listen, 127.0.0.1:7420)"
)

// role is a command that runs on the settings until it is stopped, which is no failure.
func (c *cli) role(use, summary string, run func(context.Context, config.Config) error) *cobra.Command {
	cmd := command(use, summary, cobra.NoArgs, func(ctx context.Context, _ []string) error {
		settings, err := c.settings()
		if err != nil {
			return err
		}
		if settings.Log.Format == "json" {
			slog.SetDefault(slog.New(slog.NewJSONHandler(c.notice, &slog.HandlerOptions{ReplaceAttr: redactLog})))
		}
		if err := run(ctx, settings); ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
			return err
		}
		return nil
	})
	cmd.Annotations = map[string]string{"role": use}
	return cmd
}

func upCommand(c *cli) *cobra.Command {
	var stack app.Stack
	var listen string
	cmd := c.role("up", "Run PostgreSQL, Temporal, a worker and the API in the foreground", func(ctx context.Context, settings config.Config) error {
		settings.Server.Listen = cmp.Or(listen, settings.Server.Listen)
		stack.Settings = settings
		stack.Progress = c.notice
		return runStack(ctx, stack, c.stayUp)
	})

	cmd.Flags().StringVar(&stack.Home, "home", "", homeHelp)
	cmd.Flags().StringVar(&listen, "listen", "", listenHelp)
	cmd.Flags().IntVar(&stack.TemporalPort, "temporal-port", 7233, "Temporal's port; 0 picks a free one")
	cmd.Flags().IntVar(&stack.UIPort, "ui-port", 8233, "the port of Temporal's Web UI; 0 picks a free one")
	return cmd
}

// runStack runs a stack with this program as the keeper of its Temporal.
func runStack(ctx context.Context, stack app.Stack, use func(context.Context, app.Running) error) error {
	program, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program's own file: %w", err)
	}

	stack.Keeper = enclosure.Keeper{program, "enclose"}
	return stack.Run(ctx, use)
}

// enclose is hidden, since only a stack calls it.
func enclose() *cobra.Command {
	var ports []int
	cmd := command("enclose -- COMMAND...", "Run a server that only this account can reach", cobra.MinimumNArgs(1), func(ctx context.Context, args []string) error {
		return enclosure.Keep(ctx, ports, args)
	})

	cmd.Hidden = true
	cmd.Flags().IntSliceVar(&ports, "port", nil, "a loopback port to pass on")
	return cmd
}

func (c *cli) stayUp(ctx context.Context, running app.Running) error {
	c.notef("Nightlearn is up. Ctrl-C stops it.\n  Dashboard    %s\n  Temporal UI  %s\n  Data         %s",
		running.URL, cmp.Or(running.UI, "that of your own Temporal"), running.Home)
	<-ctx.Done()
	return nil
}

func envCommand(c *cli) *cobra.Command {
	var home string
	cmd := command("env", "Print the export lines for a running `up`", cobra.NoArgs, func(context.Context, []string) error {
		addresses, err := localstack.ReadAddresses(home)
		if err != nil {
			return err
		}

		for _, variable := range [][2]string{
			{"NIGHTLEARN_URL", addresses.URL}, {"NIGHTLEARN_DATABASE_URL", addresses.DatabaseURL}, {"TEMPORAL_ADDRESS", addresses.TemporalAddress},
			{"PATH", strings.Join(append(addresses.Path, os.Getenv("PATH")), string(os.PathListSeparator))},
		} {
			quoted, err := syntax.Quote(variable[1], syntax.LangPOSIX)
			if err != nil {
				return fmt.Errorf("quote %s: %w", variable[0], err)
			}
			if variable[1] != "" {
				fmt.Fprintf(c.out, "export %s=%s\n", variable[0], quoted)
			}
		}

		return nil
	})

	cmd.Example = `  eval "$(nightlearn env)"`
	cmd.Flags().StringVar(&home, "home", "", homeHelp)
	return cmd
}

func serveCommand(c *cli) *cobra.Command {
	var listen string
	cmd := c.role("serve", "Run the API alone, on NIGHTLEARN_DATABASE_URL and TEMPORAL_*", func(ctx context.Context, settings config.Config) error {
		settings.Server.Listen = cmp.Or(listen, settings.Server.Listen)
		listener, err := httpapi.Listen(settings.Server)
		if err != nil {
			return err
		}
		slog.Info("starting the API", "url", app.URL(listener))
		return (&app.App{Settings: settings, Listener: listener, Progress: c.notice}).Run(ctx)
	})
	cmd.Flags().StringVar(&listen, "listen", "", listenHelp)
	return cmd
}

func workerCommand(c *cli) *cobra.Command {
	return c.role("worker", "Run a worker alone, on NIGHTLEARN_DATABASE_URL and TEMPORAL_*", func(ctx context.Context, settings config.Config) error {
		slog.Info("starting a worker", "taskQueue", settings.Temporal.TaskQueue)
		return (&app.App{Settings: settings, Worker: true, Progress: c.notice}).Run(ctx)
	})
}

func configCommand(c *cli) *cobra.Command {
	return group("config", "Settings", command("show", "Print the settings in force", cobra.NoArgs, func(context.Context, []string) error {
		settings, err := c.settings()
		return show(c, tabulate("", "KEY VALUE VARIABLE", func(v config.Value) []any { return row(v.Key, v.Value, v.Env) }))(settings.Values(), err)
	}))
}

func doctorCommand(c *cli) *cobra.Command {
	cmd := c.remote("doctor", "Check each service and each coding agent, and say how to mend it", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		home, err := localstack.HomeDir(c.home)
		if err != nil {
			return err
		}

		links := (&app.Doctor{ConfigFile: c.configFile, Home: home, API: api, Progress: c.notice}).Examine(ctx)
		ofAgents, err := c.examineAgents(ctx)
		links = append(links, ofAgents...)
		links = append(links, c.examineHistory(ctx, api)...)

		return cmp.Or(c.print(client.Page[client.Link]{Items: links}, func(p *page) { viewLinks(p, links) }), err, brokenLinks("broken", links))
	})
	cmd.Flags().StringVar(&c.home, "home", "", homeHelp)
	return cmd
}
